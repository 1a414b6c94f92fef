package feed

import (
	"context"
	"fmt"
	"reflect"
	"time"

	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// bookmarkPeriod stands in for the bookmarks that an informer does not hand on. It
// reports a relist in no order, so a position counts as reached only a period after
// it was seen.
const bookmarkPeriod = 10 * time.Second

// syncPeriod is how often an informer is asked whether it has synced. Before client-go
// v0.36 it has no channel for that.
const syncPeriod = 20 * time.Millisecond

// follower fills a store from an informer that somebody else runs.
type follower struct {
	informer toolscache.SharedInformer
	store    *store.Store
	health   *Health
}

func (f follower) run(ctx context.Context) {
	registration, err := f.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { f.apply(obj, false) },
		UpdateFunc: func(_, obj any) { f.apply(obj, false) },
		DeleteFunc: func(obj any) { f.apply(obj, true) },
	})
	if err != nil {
		f.health.informerFailed(err)
		return
	}
	defer func() { _ = f.informer.RemoveEventHandler(registration) }() // it fails only for a foreign registration

	f.health.awaitingInformer()
	poll := time.Tick(syncPeriod)
	tick := time.Tick(bookmarkPeriod)
	seen := ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll:
			if registration.HasSynced() {
				poll = nil
				f.health.informerSynced()
			}
		case <-tick:
			f.store.Bookmark(seen)
			seen = f.store.Table.Position()
		}
	}
}

func (f follower) apply(obj any, deleted bool) {
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		f.store.ApplyUnordered(store.Change{Key: kube.ParseName(tombstone.Key), Final: true})
		return
	}
	form := &f.store.Form
	value, ok := obj.(kube.Typed)
	if t := reflect.TypeOf(obj); !ok || t != form.Resource.Type && t != form.Wire().Type {
		f.health.informerFailed(fmt.Errorf("it holds %T, not %v", obj, form.Resource.Type))
		return
	}
	change := store.Change{Key: kube.KeyOf(value), Position: value.GetResourceVersion()}
	if !deleted && f.store.Scope.Contains(value) {
		change.Item = f.store.NewItem(kube.Wrap(value), true)
	}
	f.store.ApplyUnordered(change)
}
