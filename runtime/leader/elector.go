package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// DefaultDuration is the default of Options.Duration.
const DefaultDuration = 15 * time.Second

// maxRequestTime keeps a long lease from making a hung request hold up a shutdown.
const maxRequestTime = 10 * time.Second

// releasedDuration is the duration that a holder leaves in a Lease that it releases, as client-go's does.
const releasedDuration = time.Second

// evictionPause is the time that a holder gets to see that somebody else has cleared its name, and to stop.
const evictionPause = time.Second

// Options configure an Elector.
type Options struct {
	// Namespace and Name say which Lease to compete for. Both are required.
	Namespace, Name string
	// Duration is how long others wait for a holder that has gone silent. The holder
	// renews about seven times in that span, and gives up after two thirds of it.
	// Default: 15 seconds.
	Duration time.Duration
	// IdentitySuffix follows the elector's identity after a space, for other candidates to read. Default: none.
	IdentitySuffix string

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Elector competes for a Lease.
type Elector struct {
	leases   leases
	identity string
	duration time.Duration

	mu      sync.Mutex
	problem error
}

// New returns an elector. Its requests are exempt from cfg's rate limit, so that a
// busy process cannot starve its own renewals.
func New(cfg *rest.Config, o Options) (*Elector, error) {
	if faults := validation.IsDNS1123Subdomain(o.Name); faults != nil {
		return nil, fmt.Errorf("lease name %q: %s", o.Name, strings.Join(faults, "; "))
	}
	if faults := validation.IsDNS1123Label(o.Namespace); faults != nil {
		return nil, fmt.Errorf("lease namespace %q: %s", o.Namespace, strings.Join(faults, "; "))
	}
	duration := cmp.Or(o.Duration, DefaultDuration)
	if duration < time.Second {
		return nil, fmt.Errorf("lease duration %v: must be at least 1s", duration)
	}
	client, err := kube.NewUnthrottledClient(cfg)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // It only helps people to find the holder.
	key := kube.Key{Namespace: o.Namespace, Name: o.Name}
	return &Elector{
		leases:   leases{client: client, key: key, timeout: min(duration/3, maxRequestTime)},
		identity: strings.TrimSpace(host + "_" + rand.String(12) + " " + o.IdentitySuffix),
		duration: duration,
	}, nil
}

// Identity is the unique name under which the elector holds the Lease.
func (e *Elector) Identity() string { return e.identity }

// Err says why the server refuses to let the elector compete, such as a missing
// permission or namespace. It is nil otherwise, also while the server is unreachable.
func (e *Elector) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if apierrors.IsForbidden(e.problem) || apierrors.IsNotFound(e.problem) || errors.Is(e.problem, kube.ErrNotServed) {
		return fmt.Errorf("lease %s: %w", e.leases, e.problem)
	}
	return nil
}

// period is the time between renewals: 2 seconds for the default duration.
func (e *Elector) period() time.Duration { return e.duration * 2 / 15 }

// pollPeriod is the pause after a request or a watch has failed.
func (e *Elector) pollPeriod() time.Duration { return min(e.period(), time.Second) }

// Acquire waits until the elector holds the Lease, retrying every error, or until
// ctx ends. The term outlives ctx: end it with Release or Abandon before calling
// Acquire again.
func (e *Elector) Acquire(ctx context.Context) (*Term, error) {
	log := klog.FromContext(ctx).WithValues("lease", e.leases.String())
	ctx = klog.NewContext(ctx, log)
	log.Info("Waiting for the lease", "identity", e.identity)
	var seen sighting
	for ctx.Err() == nil {
		term, err := e.try(ctx, &seen)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			continue // Another candidate was quicker.
		}
		e.report(ctx, err)
		if term != nil {
			log.Info("Acquired the lease")
			return term, nil
		}
		if err != nil || !e.follow(ctx, &seen) {
			await.Receive(ctx, time.After(e.pollPeriod()))
		}
	}
	return nil, context.Cause(ctx)
}

// A sighting is what a candidate last saw of the Lease. It runs out by the
// candidate's own clock, never by the times that the Lease records.
type sighting struct {
	version string
	freeAt  time.Time
}

func (e *Elector) observe(seen *sighting, lease *coordinationv1.Lease) {
	if lease.ResourceVersion == seen.version {
		return
	}
	*seen = sighting{version: lease.ResourceVersion}
	switch holder := holderOf(lease); {
	case holder == e.identity: // The reply to our claim was lost, and we may claim again at once.
	case holder != "":
		seen.freeAt = time.Now().Add(e.durationOf(lease))
	case e.durationOf(lease) != releasedDuration:
		seen.freeAt = time.Now().Add(evictionPause)
	}
}

func (e *Elector) durationOf(lease *coordinationv1.Lease) time.Duration {
	if lease.Spec.LeaseDurationSeconds == nil {
		return e.duration
	}
	return time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
}

// try claims the Lease if it is free. A Lease that was deleted under its holder is
// not free until that holder's time is up.
func (e *Elector) try(ctx context.Context, seen *sighting) (*Term, error) {
	lease, err := e.leases.get(ctx)
	if err != nil {
		return nil, err
	}
	if lease.ResourceVersion != "" {
		e.observe(seen, lease)
	}
	if time.Now().Before(seen.freeAt) {
		return nil, nil
	}
	// A claim that was cancelled in flight could succeed with nobody to release it.
	ctx = context.WithoutCancel(ctx)
	sent := time.Now()
	lease, err = e.leases.put(ctx, e.claim(lease))
	if err != nil {
		return nil, err
	}
	return e.begin(ctx, lease, sent), nil
}

// follow watches the Lease until it may be free, and reports false if the watch
// failed first.
func (e *Elector) follow(ctx context.Context, seen *sighting) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	expiry := time.AfterFunc(time.Until(seen.freeAt), cancel)
	defer expiry.Stop()
	err := e.leases.watch(ctx, func(lease *coordinationv1.Lease) {
		if lease.ResourceVersion != "" {
			e.observe(seen, lease)
			expiry.Reset(time.Until(seen.freeAt))
		}
	})
	if ctx.Err() == nil {
		klog.FromContext(ctx).V(1).Info("Cannot watch the lease; polling it", "err", err)
		return false
	}
	return true
}

// claim returns a copy of lease that is ours as of now.
func (e *Elector) claim(lease *coordinationv1.Lease) *coordinationv1.Lease {
	lease = lease.DeepCopy()
	spec, now := &lease.Spec, metav1.NowMicro()
	if holderOf(lease) != e.identity {
		var transitions int32
		if spec.LeaseTransitions != nil {
			transitions = *spec.LeaseTransitions + 1
		}
		spec.HolderIdentity, spec.AcquireTime, spec.LeaseTransitions = &e.identity, &now, &transitions
	}
	spec.RenewTime = &now
	spec.LeaseDurationSeconds = ptr.To(int32((e.duration + time.Second - 1) / time.Second)) // rounded up
	return lease
}

// report keeps the outcome of an attempt, and logs an error unless it repeats the one before.
func (e *Elector) report(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil && (e.problem == nil || e.problem.Error() != err.Error()) {
		klog.FromContext(ctx).Error(err, "Cannot read or write the lease; retrying")
	}
	e.problem = err
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}
