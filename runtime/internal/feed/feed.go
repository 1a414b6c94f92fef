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
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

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
}

// Feed fills one store. Its Config may change until it runs.
type Feed struct {
	Config
	Health *Health
	store  *store.Store

	refreshing sync.Mutex
	refreshed  time.Time
}

// New returns a feed for the resource and scope of s.
func New(s *store.Store, config Config) *Feed {
	return &Feed{Config: config, Health: newHealth(s.Form.Resource, s.Logger), store: s}
}

// Run keeps the store current until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	f.store.SetLogger(klog.FromContext(ctx))
	if f.Informer != nil {
		follower{informer: f.Informer, store: f.store, health: f.Health}.run(ctx)
		return
	}
	f.watcher().run(ctx)
}

// Fill lists once, in place of Run.
func (f *Feed) Fill(ctx context.Context) error {
	f.store.SetLogger(klog.FromContext(ctx))
	w := f.watcher()
	if err := w.list(ctx); err != nil {
		w.report(err)
		return f.Health.Ready()
	}
	f.Health.connected()
	return nil
}

func (f *Feed) watcher() *watcher {
	return &watcher{Config: f.Config, store: f.store, health: f.Health}
}

// Uninstalled reports whether the feed has found an optional resource to be
// missing. An informer does not tell, so there an empty store has to do.
func (f *Feed) Uninstalled() bool {
	return f.Health.missing.Load() || f.Optional && f.Informer != nil && f.store.Table.Len() == 0
}

// Refresh shows readers everything that happened on the server before since,
// however far the watch lags. A watch cannot say that it is current: on a
// quiet resource it stands still while the server's version moves on. So this
// lists, and decodes only what differs.
func (f *Feed) Refresh(ctx context.Context, since time.Time) error {
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	if f.refreshed.After(since) {
		return nil
	}
	start, req := time.Now(), f.store.Begin()
	absent := map[kube.Key]types.UID{}
	for _, item := range f.store.Table.Items() {
		absent[item.Key] = item.UID
	}
	err := f.each(ctx, func(raw kube.Raw) {
		item := f.store.Decode(raw)
		delete(absent, item.Key)
		f.store.LearnListed(req, item)
	})
	if err != nil {
		return err
	}
	for key, uid := range absent {
		f.store.Forget(key, uid, store.Proof)
	}
	f.refreshed = start
	return nil
}

// CaughtUp reports whether subscribers have heard of the server's present state.
func (f *Feed) CaughtUp(ctx context.Context) (bool, error) {
	live := map[kube.Key]kube.Identity{}
	err := f.each(ctx, func(raw kube.Raw) {
		id := raw.Identity()
		live[id.Key] = id
	})
	if apierrors.IsNotFound(err) && f.Optional {
		return false, nil // the watch has yet to find that the CRD is gone
	}
	if err != nil {
		return false, err
	}
	return f.store.InStep(live) && f.Health.IsSynced(), nil
}

// each lists the store's scope. A resource that is known to be missing is empty.
func (f *Feed) each(ctx context.Context, fn func(kube.Raw)) error {
	_, err := f.Client.List(ctx, f.store.Form.Wire(), f.store.Scope.Scope, f.PageSize, fn)
	if apierrors.IsNotFound(err) && f.Uninstalled() {
		return nil
	}
	return err
}
