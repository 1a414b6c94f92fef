// Package mirror keeps the caches of a process. A Cache joins a store to its feed,
// and a Set shares one Cache among all who ask for the same.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Set is the caches of one process. Open them all before Run.
type Set struct {
	client    *kube.Client
	namespace string
	pageSize  int
	informers map[schema.GroupVersionResource]toolscache.SharedInformer

	caches  []*Cache
	started atomic.Bool
}

// NewSet returns a set whose caches default to namespace and pageSize.
func NewSet(config *rest.Config, namespace string, pageSize int) (*Set, error) {
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	return &Set{
		client:    client,
		namespace: namespace,
		pageSize:  cmp.Or(max(pageSize, 0), kube.DefaultPageSize),
		informers: map[schema.GroupVersionResource]toolscache.SharedInformer{},
	}, nil
}

// Client returns the client that the caches use.
func (s *Set) Client() *kube.Client { return s.client }

// Borrow feeds every cache of resource that is opened later from informer.
func (s *Set) Borrow(resource schema.GroupVersionResource, informer toolscache.SharedInformer) error {
	switch {
	case informer == nil:
		return fmt.Errorf("the informer for %s is nil", resource.GroupResource())
	case s.informers[resource] != nil:
		return fmt.Errorf("two informers are handed in for %s: keep one", resource.GroupResource())
	}
	s.informers[resource] = informer
	return nil
}

// Needs lists what a user of a cache reads beside the objects' values.
type Needs struct {
	// Meta keeps the metadata of projected objects.
	Meta bool
	// Status keeps Item.Status.
	Status bool
	// Manager keeps Item.AppliedFields for that field manager.
	Manager string
}

// Open returns the cache for spec, which is shared with equal specs.
func (s *Set) Open(spec Spec, needs Needs) (*Cache, error) {
	if s.started.Load() {
		return nil, fmt.Errorf("cache of %s: declare every cache before Run", spec.Resource)
	}
	scope, err := spec.scope(s.namespace)
	if err != nil {
		return nil, fmt.Errorf("cache of %s: %w", spec.Resource, err)
	}
	spec.PageSize = cmp.Or(max(spec.PageSize, 0), s.pageSize)

	c := s.findOrAdd(spec, scope)
	c.feed.Optional = c.feed.Optional && spec.Optional
	c.feed.PageSize = min(c.feed.PageSize, spec.PageSize)
	form := c.Form()
	form.KeepMeta = form.KeepMeta || needs.Meta
	form.KeepStatus = form.KeepStatus || needs.Status
	if needs.Manager != "" && !slices.Contains(form.Managers, needs.Manager) {
		form.Managers = append(form.Managers, needs.Manager)
	}
	return c, nil
}

func (s *Set) findOrAdd(spec Spec, scope store.Scope) *Cache {
	siblings := new([]*Cache)
	for _, c := range s.caches {
		res := c.Resource()
		if res.GroupVersionResource != spec.Resource.GroupVersionResource || res.Type != spec.Resource.Type {
			continue
		}
		siblings = c.siblings
		sameForm := c.Form().MetadataOnly == spec.MetadataOnly && c.projectionID == spec.ProjectionID
		if res == spec.Resource && sameForm && c.store.Scope.Scope == scope.Scope {
			return c
		}
	}
	c := newCache(spec, scope, feed.Config{
		Client:   s.client,
		Informer: s.informers[spec.Resource.GroupVersionResource],
		PageSize: spec.PageSize,
		Optional: spec.Optional,
	})
	c.siblings = siblings
	*siblings = append(*siblings, c)
	s.caches = append(s.caches, c)
	return c
}

// Caches returns every cache.
func (s *Set) Caches() []*Cache { return s.caches }

// Run keeps the caches current, and returns when ctx has ended and they have stopped.
func (s *Set) Run(ctx context.Context) error {
	if s.started.Swap(true) {
		return errors.New("caches can run only once")
	}
	var caches compat.WaitGroup
	for _, c := range s.caches {
		caches.Go(func() { c.feed.Run(ctx) })
	}
	<-ctx.Done()
	caches.Wait()
	return nil
}

// Fill lists every cache once, in place of Run.
func (s *Set) Fill(ctx context.Context) error {
	if s.started.Load() {
		return errors.New("the caches are running already")
	}
	for _, c := range s.caches {
		if err := c.feed.Fill(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Ready returns nil if every cache is synced and may still be watched.
func (s *Set) Ready() error {
	var problems []error
	for _, c := range s.caches {
		err := c.feed.Health.Ready()
		same := func(other error) bool { return other.Error() == err.Error() }
		if err != nil && !slices.ContainsFunc(problems, same) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}
