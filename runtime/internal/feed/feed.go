// Package feed keeps a store in step with the server, by a list and a watch or
// from an informer that somebody else runs.
//
// It does not use client-go's informers for its own watches. Those fail a whole
// list on one bad object, gather all pages before they transform any, and change
// their store before handlers hear of it, which leaves no moment at which a reply
// and an event can be matched.
package feed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Config says where a feed gets its objects.
type Config struct {
	Client *kube.Client
	// Informer, if set, is followed in place of a watch.
	Informer toolscache.SharedInformer
	PageSize int
	// Optional makes a resource that is not served read as empty.
	Optional bool
	// Dispensable is set for one of several namespaces, whose readers are turned away while Health is not ready.
	Dispensable bool
}

// Feed fills one store. Its Config and Periods may change until it runs.
type Feed struct {
	Config
	Periods Periods
	Health  *Health
	store   *store.Store
	// parted tells the watcher that only a snapshot brings the store back into step.
	parted chan struct{}
	// sighted is set once discovery no longer says that a missing resource is missing.
	sighted atomic.Bool

	refreshing sync.Mutex
	refreshed  time.Time
}

// New returns a feed for the resource and scope of s.
func New(s *store.Store, config Config) *Feed {
	return &Feed{
		Config:  config,
		Periods: defaultPeriods,
		Health:  newHealth(s.Form.Resource, s.Logger),
		store:   s,
		parted:  make(chan struct{}, 1),
	}
}

// Run keeps the store current until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	f.store.SetLogger(klog.FromContext(ctx))
	var helpers compat.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { f.settleContests(ctx) })
	if f.Informer != nil {
		follower{informer: f.Informer, store: f.store, health: f.Health}.run(ctx)
		return
	}
	(&watcher{Feed: f}).run(ctx)
}

// Fill lists once, in place of Run.
func (f *Feed) Fill(ctx context.Context) error {
	f.store.SetLogger(klog.FromContext(ctx))
	err := f.snapshot(ctx)
	switch {
	case err == nil:
		f.Health.connected()
		return nil
	case f.Optional && (apierrors.IsNotFound(err) || f.NotServed(ctx, err)):
		f.detach()
	default:
		f.Health.failed(err, 0)
	}
	return f.Health.Ready()
}

// Refresh shows readers everything that happened on the server before since,
// however far the watch lags. A watch cannot say that it is current: on a
// quiet resource it stands still while the server's version moves on. So this
// lists, and decodes only what differs. If the list shows that the store has parted
// from the server, Refresh has the watcher replace it, and fails until that is done.
func (f *Feed) Refresh(ctx context.Context, since time.Time) error {
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	if f.refreshed.After(since) {
		return nil
	}
	start, belief := time.Now(), f.store.BeliefOfAll()
	items, err := f.check(ctx, belief, f.store.Scope.Scope)
	if err != nil && !f.Explains(err) {
		return err
	}
	for _, item := range items {
		f.store.LearnListed(belief.Request, item)
	}
	for item := range belief.Absent(items) {
		f.store.Forget(item.Key, item.UID)
	}
	f.refreshed = start
	return nil
}

// CatchUp is Refresh for a new leader. It tries until it succeeds or ctx ends. A dispensable feed gives up once it is
// not ready, and then lists anew before it is ready again.
func (f *Feed) CatchUp(ctx context.Context, since time.Time) {
	var retry pace
	for {
		err := f.Refresh(ctx, since)
		if err == nil || ctx.Err() != nil {
			return
		}
		if down := f.Health.Ready() != nil; f.Dispensable && (down || kube.Denied(err)) {
			f.askForSnapshot() // which also ends a watch that has outlived its permission
			if down {
				return
			}
		}
		klog.FromContext(ctx).Error(err, "Cannot catch up with the previous leader yet",
			"resource", f.store.Form.Resource.String())
		pause := retry.slow
		if errors.Is(err, errParted) || turnedAway(err) {
			pause = retry.quick
		}
		if !await.Receive(ctx, time.After(pause())) {
			return
		}
	}
}

func (f *Feed) askForSnapshot() {
	select {
	case f.parted <- struct{}{}:
	default:
	}
}

// CaughtUp reports whether subscribers have heard of the server's present state.
func (f *Feed) CaughtUp(ctx context.Context) (bool, error) {
	ids, _, err := list(ctx, f, f.store.Scope.Scope, kube.Raw.Identity)
	switch {
	case err == nil && f.Health.missing.Load():
		return false, nil // the feed has yet to find that the CRD has come
	case err == nil || f.Explains(err):
	case apierrors.IsNotFound(err) && f.Optional:
		return false, nil // the watch has yet to find that the CRD is gone
	default:
		return false, err
	}
	live := make(map[kube.Key]kube.Identity, len(ids))
	for _, id := range ids {
		live[id.Key] = id
	}
	return f.store.InStep(live) && f.Health.IsSynced(), nil
}
