package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// ErrOutOfScope is the error for a read that a cache cannot answer (G2).
var ErrOutOfScope = errors.New("outside the cache's scope")

// Cache is a store with the feed that fills it. It answers reads, or says why it cannot.
//
// It exports no field, because the public Reader is defined as a Cache.
type Cache struct {
	store       *store.Store
	feed        *feed.Feed
	byNamespace *store.Index // nil unless it holds several namespaces
	// siblings is shared by the caches of one resource and Go type.
	siblings     *[]*Cache
	projectionID any

	_ [0]func() // not comparable, so that a later field can be of any type
}

func newCache(spec Spec, scope store.Scope, config feed.Config) *Cache {
	s := store.New(store.Form{Resource: spec.Resource, MetadataOnly: spec.MetadataOnly, Project: spec.Project}, scope)
	c := &Cache{store: s, feed: feed.New(s, config), siblings: new([]*Cache), projectionID: spec.ProjectionID}
	if spec.Resource.Namespaced && scope.Namespace == "" {
		c.byNamespace = s.Table.AddIndex(func(item *store.Item) []string { return []string{item.Key.Namespace} })
	}
	return c
}

// Placeholder returns a cache that belongs to no set and never fills. It stands
// in for one that could not be opened, so that declarations can go on and all
// their faults be reported at once.
func Placeholder(spec Spec) *Cache {
	return newCache(spec, store.Scope{}, feed.Config{Optional: spec.Optional})
}

// Store returns the store.
func (c *Cache) Store() *store.Store { return c.store }

// Feed returns the feed.
func (c *Cache) Feed() *feed.Feed { return c.feed }

// Form returns what the cache keeps of each object.
func (c *Cache) Form() *store.Form { return &c.store.Form }

// Resource returns the resource, with the Go type of whole objects.
func (c *Cache) Resource() kube.Resource { return c.store.Form.Resource }

// Namespace returns the one namespace that the cache is narrowed to, if it is.
func (c *Cache) Namespace() string { return c.store.Scope.Namespace }

// Siblings returns the caches that can hold what a request for this one's
// resource returns, this one included.
func (c *Cache) Siblings() []*Cache { return *c.siblings }

// Client returns the client of the cache's set.
func (c *Cache) Client() *kube.Client { return c.feed.Client }

// Reaches reports whether c or a sibling can hold objects of a namespace.
func (c *Cache) Reaches(namespace string) bool {
	if c.Resource().Namespaced && namespace == "" {
		return false
	}
	return slices.ContainsFunc(c.Siblings(), func(sibling *Cache) bool {
		return sibling.Namespace() == "" || sibling.Namespace() == namespace
	})
}

// Selective reports whether an object can leave the cache and still exist.
func (c *Cache) Selective() bool { return c.store.Scope.Selectors() != "" || c.feed.Informer != nil }

// Item returns the newest known version of an object, or nil.
func (c *Cache) Item(key kube.Key) *store.Item { return c.store.Table.Item(key) }

// Items returns the objects of a namespace that Check accepts, or all of them.
func (c *Cache) Items(namespace string) []*store.Item {
	if namespace != "" && c.byNamespace != nil {
		return c.byNamespace.Items(namespace)
	}
	return c.store.Table.Items()
}

// Check says why the cache cannot answer for a namespace, if it cannot. The
// empty namespace stands for all that the cache holds.
func (c *Cache) Check(namespace string) error {
	if own := c.Namespace(); own != "" && namespace != "" && namespace != own {
		return fmt.Errorf("namespace %s is %w: only the %s of namespace %s are cached",
			namespace, ErrOutOfScope, c.Resource(), own)
	}
	if !c.feed.Health.IsSynced() {
		return fmt.Errorf("%s: %w", c.Resource(), feed.ErrNotSynced)
	}
	return nil
}

// Get returns a readable object. Its NotFound means that there is none on the
// server either.
func (c *Cache) Get(key kube.Key) (*store.Item, error) {
	res := c.Resource()
	key = res.Normal(key)
	if res.Namespaced && key.Namespace == "" {
		return nil, fmt.Errorf("%s %s is %w: the kind is namespaced, and the key has no namespace",
			res.Kind, key.Name, ErrOutOfScope)
	}
	if err := c.Check(key.Namespace); err != nil {
		return nil, err
	}
	switch item := c.Item(key); {
	case item != nil:
		return item, item.Err()
	case c.store.Scope.Decides(key) || !c.feed.Health.Available():
		return nil, apierrors.NewNotFound(res.GroupResource(), key.Name)
	default:
		return nil, fmt.Errorf("%s %s is %w: it does not exist, or does not match %q",
			res.Kind, kube.Name(key), ErrOutOfScope, c.store.Scope.Selectors())
	}
}

// Live gets an object from the server in the form of res, and leaves the cache as it is.
func (c *Cache) Live(ctx context.Context, res kube.Resource, key kube.Key) (*kube.Object, error) {
	obj, err := c.feed.Client.Get(ctx, res, key)
	if c.feed.Explains(err) {
		return nil, apierrors.NewNotFound(res.GroupResource(), key.Name)
	}
	return obj, err
}

// Recheck is Live for an object that the runtime has seen or written. Uninstalling a CRD
// deletes its objects, and leaves nobody to say so of any one of them. So an object is also
// NotFound if the cache no longer holds it and discovery says that its kind is not served.
func (c *Cache) Recheck(ctx context.Context, res kube.Resource, key kube.Key) (*kube.Object, error) {
	obj, err := c.Live(ctx, res, key)
	if err == nil || apierrors.IsNotFound(err) {
		return obj, err
	}
	if c.Check(key.Namespace) == nil && c.Item(key) == nil && c.uninstalled(ctx, err) {
		return nil, apierrors.NewNotFound(res.GroupResource(), key.Name)
	}
	return nil, err
}

// uninstalled reports whether a request failed with err because the kind is gone, as far as
// that concerns an object which has left the cache.
func (c *Cache) uninstalled(ctx context.Context, err error) bool {
	if !c.feed.NotServed(ctx, err) {
		return false
	}
	if !c.Selective() {
		return true
	}
	// The object may only have left the selector, and live on in another version.
	served, err := c.feed.Client.ServesAnyVersion(ctx, c.Resource())
	return !served && (err == nil || apierrors.IsForbidden(err))
}
