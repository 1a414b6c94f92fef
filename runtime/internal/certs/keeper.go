package certs

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Timing is that of a [Keeper].
type Timing struct {
	// Lifetime is that of a new certificate.
	Lifetime time.Duration
	// Settle is how long the API servers get to see a bundle before a replica relies on it.
	Settle time.Duration
	// Overlap is how long the replicas get to move to a new certificate before the old one leaves the bundles.
	Overlap time.Duration
	// Resync is how often all is checked when no watch tells of a change.
	Resync time.Duration
}

// DefaultTiming is what docs/webhooks.md states.
func DefaultTiming() Timing {
	return Timing{Lifetime: 365 * 24 * time.Hour, Settle: 3 * time.Second, Overlap: 10 * time.Minute, Resync: time.Minute}
}

const (
	retryPeriod = time.Second
	syncTimeout = 30 * time.Second
)

// Keeper runs on every replica, and needs no leader. The Secret says which certificate all are to serve. Each replica adds
// that to the bundles, waits for them to settle, and only then serves it. Its predecessor is trusted for a while longer.
// So a new certificate is a rotation, whatever its cause: age, other hosts, or a Secret that was deleted.
type Keeper struct {
	holder
	Client *kube.Client
	// Name is that of the Secret.
	Name    string
	Callers []Caller
	// Service is ours, as NAME.NAMESPACE. If it is set, a CRD that names another is that installation's to keep.
	Service string
	// Namespace is the Secret's, unless the callers name a Service. Then it lies beside that.
	Namespace string
	Timing    Timing

	// next is the shared certificate, and trustedSince when it was first seen in every bundle.
	next         *x509.Certificate
	trustedSince time.Time
	// lackedAt is when a bundle was last found without it.
	lackedAt time.Time
	// injectorErr says who else writes a bundle. It is reported until the bundles have settled, since ours holds only between its writes.
	injectorErr error

	behindService atomic.Bool
}

// BehindService is false if the configurations name only URLs.
func (k *Keeper) BehindService() bool { return k.behindService.Load() }

// Run keeps the certificate until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	changes := newWatches(ctx, k.Client)
	defer changes.stop()
	for _, caller := range k.Callers {
		changes.follow(caller.Resource, kube.Key{Name: caller.Name})
	}
	for {
		wait, err := k.sync(ctx, changes)
		if !apierrors.IsConflict(err) { // another replica was first
			k.report(ctx, err)
		}
		select {
		case <-ctx.Done():
			return
		case <-changes.seen:
		case <-time.After(wait):
		}
		// Another writer may answer each patch with one of its own, and each change of a CRD ends all watches of its kind.
		if !await.Receive(ctx, time.After(retryPeriod-time.Since(k.lackedAt))) {
			return
		}
	}
}

// sync takes the steps that are due, and returns when to look again.
func (k *Keeper) sync(ctx context.Context, changes *watches) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	all, gone, err := k.readCallers(ctx)
	if err != nil {
		return retryPeriod, err
	}
	hosts, namespace := hostsOf(all)
	k.behindService.Store(namespace != "")

	secret := kube.Key{Namespace: cmp.Or(namespace, k.Namespace), Name: k.Name}
	changes.follow(secrets, secret)
	shared, err := k.shared(ctx, secret, hosts)
	if err == nil {
		err = k.trustAll(ctx, all, shared.Leaf)
	}
	if err != nil {
		return retryPeriod, errors.Join(gone, err)
	}

	if !shared.Leaf.Equal(k.next) {
		k.next, k.trustedSince = shared.Leaf, time.Now()
	}
	if unsettled := k.Timing.Settle - time.Since(k.trustedSince); unsettled > 0 {
		if k.current() == nil { // a call that comes before this replica is ready has a chance with it
			k.serve(ctx, shared, false)
		}
		return unsettled, errors.Join(gone, k.injectorErr)
	}
	k.injectorErr = nil
	k.serve(ctx, shared, true)
	return k.Timing.Resync, gone
}

// trustAll puts the shared certificate into every bundle. If one has lacked it, the time to settle starts again.
func (k *Keeper) trustAll(ctx context.Context, all []*configuration, shared *x509.Certificate) error {
	if !slices.ContainsFunc(all, (*configuration).isInjected) {
		k.injectorErr = nil
	}
	for _, c := range all {
		lacked, err := k.trust(ctx, c, shared)
		if lacked {
			k.next, k.lackedAt = nil, time.Now()
		}
		if lacked && c.isInjected() {
			k.injectorErr = fmt.Errorf("cert-manager writes the bundles of the %s too: remove the annotation %s",
				c.caller, c.injectAnnotation())
		}
		if apierrors.IsConflict(err) && k.injectorErr != nil {
			return k.injectorErr
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isObsolete reports whether no replica can still need another certificate than the shared one. A later one is kept, for
// this replica may have read the Secret just before it changed. So is another's, whose injector would only put it back.
func (k *Keeper) isObsolete(other, shared *x509.Certificate) bool {
	isReplaced := other.NotBefore.Before(shared.NotBefore) && time.Since(issuedAt(shared)) > k.Timing.Overlap
	return isOurs(other) && (isReplaced || time.Now().After(other.NotAfter))
}
