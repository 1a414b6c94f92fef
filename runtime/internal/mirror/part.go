package mirror

import (
	"context"
	"fmt"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Part is a store with the feed that fills it. It holds one namespace, or all.
type Part struct {
	Store *store.Store
	Feed  *feed.Feed

	byNamespace *store.Index // nil unless it holds several namespaces
}

func newPart(spec Spec, scope store.Scope, config feed.Config) *Part {
	s := store.New(store.Form{Resource: spec.Resource, MetadataOnly: spec.MetadataOnly, Project: spec.Project}, scope)
	p := &Part{Store: s, Feed: feed.New(s, config)}
	if spec.Resource.Namespaced && scope.Namespace == "" {
		p.byNamespace = s.Table.AddIndex(func(item *store.Item) []string { return []string{item.Key.Namespace} })
	}
	return p
}

// Namespace returns the one that the part holds, or "" for all.
func (p *Part) Namespace() string { return p.Store.Scope.Namespace }

// unavailable says why one of several parts answers no read. The error is never NotFound.
func (p *Part) unavailable() error {
	if problem := p.Feed.Health.Ready(); problem != nil {
		return fmt.Errorf("%w in namespace %s: %s", feed.ErrNotSynced, p.Namespace(), problem.Error())
	}
	return nil
}

// Parts returns one for each namespace of a cache that is split, in the order of their names. Any other cache has one.
func (c *Cache) Parts() []*Part { return c.parts }

// Split reports whether the cache holds several namespaces, each by a watch of its own.
func (c *Cache) Split() bool { return len(c.parts) > 1 }

// Part returns the one that holds a namespace. If none does, it returns the first, whose scope leaves out such objects.
func (c *Cache) Part(namespace string) *Part {
	if p := c.byName[namespace]; p != nil {
		return p
	}
	return c.parts[0]
}

// Synced is closed once the cache has been filled. One that is split does not wait for a namespace that has failed,
// unless all have.
func (c *Cache) Synced() <-chan struct{} {
	if c.Split() {
		return c.synced
	}
	return c.parts[0].Feed.Health.Synced()
}

// awaitPart closes synced once a part is filled and each of the others has been tried.
func (c *Cache) awaitPart(ctx context.Context, filled *Part) {
	if !await.Receive(ctx, filled.Feed.Health.Synced()) {
		return
	}
	for _, p := range c.parts {
		if !await.Receive(ctx, p.Feed.Health.Tried()) {
			return
		}
	}
	c.markSynced()
}

// CaughtUp reports whether subscribers have heard of the server's present state.
func (c *Cache) CaughtUp(ctx context.Context) (bool, error) {
	for _, p := range c.parts {
		if ok, err := p.Feed.CaughtUp(ctx); !ok {
			return false, err
		}
	}
	return true, nil
}

// Subscribe is [store.Store.Subscribe] for every part. Events of different parts may come at the same time.
func (c *Cache) Subscribe(fn func(store.Event)) {
	for _, p := range c.parts {
		p.Store.Subscribe(fn)
	}
}

// Index is a [store.Index] over all parts.
type Index []*store.Index

// AddIndex indexes the cache. values must depend on the item alone.
func (c *Cache) AddIndex(values func(*store.Item) []string) Index {
	var index Index
	for _, p := range c.parts {
		index = append(index, p.Store.Table.AddIndex(values))
	}
	return index
}

// Items returns the items that have value.
func (x Index) Items(value string) []*store.Item {
	items := x[0].Items(value)
	for _, other := range x[1:] {
		items = append(items, other.Items(value)...)
	}
	return items
}
