// Package mirror keeps the caches of a process. A Cache joins stores to their feeds,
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

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Set is the caches of one process. Open them all before Run.
type Set struct {
	client     *kube.Client
	namespaces []string // none for all
	pageSize   int
	informers  map[schema.GroupVersionResource]toolscache.SharedInformer

	caches  []*Cache
	started atomic.Bool
}

// NewSet returns a set whose caches default to a list of namespaces, as for [ParseNamespaces], and to pageSize.
func NewSet(config *rest.Config, namespaces string, pageSize int) (*Set, error) {
	client, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	names, err := ParseNamespaces(namespaces)
	if err != nil {
		return nil, err
	}
	return &Set{
		client:     client,
		namespaces: names,
		pageSize:   cmp.Or(max(pageSize, 0), kube.DefaultPageSize),
		informers:  map[schema.GroupVersionResource]toolscache.SharedInformer{},
	}, nil
}

// Client returns the client that the caches use.
func (s *Set) Client() *kube.Client { return s.client }

// Namespaces returns those that caches default to. There are none if they default to all.
func (s *Set) Namespaces() []string { return s.namespaces }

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
	scopes, err := spec.scopes(s.namespaces)
	if err != nil {
		return nil, fmt.Errorf("cache of %s: %w", spec.Resource, err)
	}
	spec.PageSize = cmp.Or(max(spec.PageSize, 0), s.pageSize)

	c := s.findOrAdd(spec, scopes)
	for _, p := range c.parts {
		p.Feed.Optional = p.Feed.Optional && spec.Optional
		p.Feed.PageSize = min(p.Feed.PageSize, spec.PageSize)
		form := &p.Store.Form
		form.KeepMeta = form.KeepMeta || needs.Meta
		form.KeepStatus = form.KeepStatus || needs.Status
		if needs.Manager != "" && !slices.Contains(form.Managers, needs.Manager) {
			form.Managers = append(form.Managers, needs.Manager)
		}
	}
	return c, nil
}

func (s *Set) findOrAdd(spec Spec, scopes []store.Scope) *Cache {
	hasScope := func(p *Part, scope store.Scope) bool { return p.Store.Scope.Scope == scope.Scope }
	siblings := new([]*Cache)
	for _, c := range s.caches {
		res := c.Resource()
		if res.GroupVersionResource != spec.Resource.GroupVersionResource || res.Type != spec.Resource.Type {
			continue
		}
		siblings = c.siblings
		sameForm := c.Form().MetadataOnly == spec.MetadataOnly && c.projectionID == spec.ProjectionID
		if res == spec.Resource && sameForm && slices.EqualFunc(c.parts, scopes, hasScope) {
			return c
		}
	}
	c := newCache(spec, scopes, feed.Config{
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
		for _, p := range c.parts {
			caches.Go(func() { p.Feed.Run(ctx) })
			if c.Split() {
				caches.Go(func() { c.awaitPart(ctx, p) })
			}
		}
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
		for _, p := range c.parts {
			if err := p.Feed.Fill(ctx); err != nil {
				return err
			}
		}
		c.markSynced()
	}
	return nil
}

// Ready returns nil if every cache is synced and may still be watched. Of several namespaces, one is enough.
func (s *Set) Ready() error {
	var problems []error
	for _, c := range s.caches {
		if !c.Split() {
			problems = appendNew(problems, c.parts[0].Feed.Health.Ready())
		} else if !await.Closed(c.Synced()) {
			problems = appendNew(problems, fmt.Errorf("%s: %w", c.Resource(), feed.ErrNotSynced))
		}
	}
	if failing := s.failingNamespaces(); len(failing) == len(s.namespaces) {
		problems = append(problems, failing...)
	}
	return errors.Join(problems...)
}

// NamespacesReady returns nil unless the set has several namespaces, and the caches of one answer no read.
func (s *Set) NamespacesReady() error { return errors.Join(s.failingNamespaces()...) }

// failingNamespaces returns one error for each.
func (s *Set) failingNamespaces() (failing []error) {
	for _, namespace := range s.namespaces {
		var problems []error
		for _, c := range s.caches {
			if c.Split() {
				problems = appendNew(problems, c.Part(namespace).Feed.Health.Ready())
			}
		}
		if len(problems) > 0 {
			failing = append(failing, fmt.Errorf("namespace %s: %w", namespace, errors.Join(problems...)))
		}
	}
	return failing
}

// appendNew adds an error, unless it is nil or the list has one with its text.
func appendNew(list []error, err error) []error {
	if err == nil || slices.ContainsFunc(list, func(other error) bool { return other.Error() == err.Error() }) {
		return list
	}
	return append(list, err)
}
