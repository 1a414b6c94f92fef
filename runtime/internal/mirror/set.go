// Package mirror keeps local copies of the API server's objects.
//
// A Cache learns of an object in two ways: from its watch, in order, and from
// the replies to this process's own requests, which may be ahead of the watch.
// Readers see the newer of the two, so nobody waits for a watch to catch up.
// Subscribers hear only the watch, so they see every change once and in order.
//
// It does not use client-go's informers. Those fail a whole list on one bad
// object, gather all pages before they transform any, and change the store
// before handlers hear of it, which leaves no moment at which a reply and an
// event can be matched.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Set is the caches of one process. Open them all before Run.
type Set struct {
	client    *kube.Client
	namespace string
	pageSize  int
	informers map[schema.GroupVersionResource]toolscache.SharedInformer
	seed      maphash.Seed

	caches  []*Cache
	started atomic.Bool
	// marks counts the ahead marks that the caches have made.
	marks atomic.Uint64
}

// NewSet returns a set whose caches default to namespace and pageSize.
func NewSet(client *kube.Client, namespace string, pageSize int) (*Set, error) {
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	return &Set{
		client:    client,
		namespace: namespace,
		pageSize:  cmp.Or(max(pageSize, 0), kube.DefaultPageSize),
		informers: map[schema.GroupVersionResource]toolscache.SharedInformer{},
		seed:      maphash.MakeSeed(),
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
	scope, err := newScope(spec, s.namespace)
	if err != nil {
		return nil, fmt.Errorf("cache of %s: %w", spec.Resource, err)
	}
	spec.PageSize = cmp.Or(max(spec.PageSize, 0), s.pageSize)

	i := slices.IndexFunc(s.caches, func(c *Cache) bool {
		return c.spec.Resource == spec.Resource && c.scope.Scope == scope.Scope &&
			c.spec.MetadataOnly == spec.MetadataOnly && c.spec.ProjectionID == spec.ProjectionID
	})
	if i < 0 {
		i = len(s.caches)
		s.caches = append(s.caches, newCache(s, spec, scope))
	}
	c := s.caches[i]
	c.spec.Optional = c.spec.Optional && spec.Optional
	c.spec.PageSize = min(c.spec.PageSize, spec.PageSize)
	c.keepMeta = c.keepMeta || needs.Meta
	c.keepStatus = c.keepStatus || needs.Status
	if needs.Manager != "" && !slices.Contains(c.managers, needs.Manager) {
		c.managers = append(c.managers, needs.Manager)
	}
	return c, nil
}

// Detached returns a cache that belongs to no set and never fills. It stands
// in for one that could not be opened, so that declarations can go on and all
// their faults be reported at once.
func Detached(spec Spec) *Cache { return newCache(&Set{}, spec, scope{}) }

// Caches returns every cache.
func (s *Set) Caches() []*Cache { return s.caches }

// Run keeps the caches current, and returns when ctx has ended and they have stopped.
func (s *Set) Run(ctx context.Context) error {
	if s.started.Swap(true) {
		return errors.New("caches can run only once")
	}
	var caches sync.WaitGroup
	for _, c := range s.caches {
		caches.Go(func() { c.run(ctx) })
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
		if err := c.fill(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Ready returns nil if every cache is synced and may still be watched.
func (s *Set) Ready() error {
	var problems []error
	for _, c := range s.caches {
		err := c.ready()
		if err != nil && !slices.ContainsFunc(problems, func(other error) bool { return other.Error() == err.Error() }) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// siblings returns the caches that can hold what a request for res returns.
func (s *Set) siblings(res kube.Resource) []*Cache {
	var caches []*Cache
	for _, c := range s.caches {
		if c.spec.Resource.GroupVersionResource == res.GroupVersionResource && c.spec.Resource.Type == res.Type {
			caches = append(caches, c)
		}
	}
	return caches
}

// Reaches reports whether c, or another cache of its resource, can hold objects
// of a namespace.
func (c *Cache) Reaches(namespace string) bool {
	if c.spec.Resource.Namespaced && namespace == "" {
		return false
	}
	return slices.ContainsFunc(c.set.siblings(c.spec.Resource), func(sibling *Cache) bool {
		return sibling.scope.Namespace == "" || sibling.scope.Namespace == namespace
	})
}

// Spec says what a cache holds.
type Spec struct {
	Resource kube.Resource
	// Scope's namespace is empty for the set's default, or AllNamespaces.
	Scope        kube.Scope
	Optional     bool
	PageSize     int
	MetadataOnly bool
	// Project, if set, turns each object into the value that is kept.
	// ProjectionID is equal for equal functions.
	Project      func(kube.Typed) (any, error)
	ProjectionID any
}

// Source hides a Spec, so that a public type can be defined as one.
type Source struct{ spec Spec }

// NewSource wraps spec.
func NewSource(spec Spec) Source { return Source{spec} }

// Spec unwraps the spec.
func (s Source) Spec() Spec { return s.spec }

func (s Spec) check() error {
	res := s.Resource
	if res.Version == "" || res.Kind == "" || res.Resource == "" {
		return errors.New("its kind needs a Version, a Kind and a Resource")
	}
	if res.Type == nil || res.Type.Kind() != reflect.Pointer || res.Type.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("its type %v is not a pointer to a struct", res.Type)
	}
	return nil
}
