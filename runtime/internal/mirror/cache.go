package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// ErrOutOfScope is the error for a read that a cache cannot answer (G2).
var ErrOutOfScope = errors.New("outside the cache's scope")

// Cache answers reads from its parts, or says why it cannot.
//
// It exports no field, because the public Reader is defined as a Cache.
type Cache struct {
	parts  []*Part
	byName map[string]*Part
	// synced and markSynced serve a cache that is split.
	synced     chan struct{}
	markSynced func()
	// siblings is shared by the caches of one resource and Go type.
	siblings     *[]*Cache
	projectionID any

	_ [0]func() // not comparable, so that a later field can be of any type
}

func newCache(spec Spec, scopes []store.Scope, config feed.Config) *Cache {
	c := &Cache{byName: map[string]*Part{}, synced: make(chan struct{}), siblings: new([]*Cache), projectionID: spec.ProjectionID}
	c.markSynced = sync.OnceFunc(func() { close(c.synced) })
	config.Dispensable = len(scopes) > 1
	for _, scope := range scopes {
		p := newPart(spec, scope, config)
		c.parts, c.byName[scope.Namespace] = append(c.parts, p), p
	}
	return c
}

// Placeholder returns a cache that belongs to no set and never fills. It stands
// in for one that could not be opened, so that declarations can go on and all
// their faults be reported at once.
func Placeholder(spec Spec) *Cache {
	return newCache(spec, []store.Scope{{}}, feed.Config{Optional: spec.Optional})
}

// Form returns what the cache keeps of each object.
func (c *Cache) Form() *store.Form { return &c.parts[0].Store.Form }

// Resource returns the resource, with the Go type of whole objects.
func (c *Cache) Resource() kube.Resource { return c.Form().Resource }

// Namespaces returns those that the cache is narrowed to, or else just the empty one, which stands for all.
func (c *Cache) Namespaces() []string { return slices.Sorted(maps.Keys(c.byName)) }

// Namespace returns the one namespace that the cache is narrowed to, or "" if it holds several.
func (c *Cache) Namespace() string {
	if c.Split() {
		return ""
	}
	return c.parts[0].Namespace()
}

// Holds reports whether a namespace is in the cache's scope.
func (c *Cache) Holds(namespace string) bool {
	return c.byName[""] != nil || c.byName[namespace] != nil
}

// Siblings returns the caches that can hold what a request for this one's
// resource returns, this one included.
func (c *Cache) Siblings() []*Cache { return *c.siblings }

// Client returns the client of the cache's set.
func (c *Cache) Client() *kube.Client { return c.parts[0].Feed.Client }

// Optional reports whether the cache reads as empty while its resource is not served.
func (c *Cache) Optional() bool { return c.parts[0].Feed.Optional }

// Borrowed reports whether an informer of the program feeds the cache.
func (c *Cache) Borrowed() bool { return c.parts[0].Feed.Informer != nil }

// Available reports whether the cache is synced and the server has its resource.
func (c *Cache) Available() bool {
	return slices.ContainsFunc(c.parts, func(p *Part) bool { return p.Feed.Health.Available() })
}

// Reaches reports whether c or a sibling can hold objects of a namespace.
func (c *Cache) Reaches(namespace string) bool {
	if c.Resource().Namespaced && namespace == "" {
		return false
	}
	return slices.ContainsFunc(c.Siblings(), func(sibling *Cache) bool { return sibling.Holds(namespace) })
}

// Selective reports whether an object can leave the cache and still exist.
func (c *Cache) Selective() bool { return c.parts[0].Store.Scope.Selectors() != "" || c.Borrowed() }

// Item returns the newest known version of an object, or nil.
func (c *Cache) Item(key kube.Key) *store.Item { return c.Part(key.Namespace).Store.Table.Item(key) }

// Items returns the objects of a namespace that Check accepts, or all of them.
func (c *Cache) Items(namespace string) []*store.Item {
	p := c.Part(namespace)
	if namespace != "" && p.byNamespace != nil {
		return p.byNamespace.Items(namespace)
	}
	items := p.Store.Table.Items()
	if namespace == "" {
		for _, other := range c.parts[1:] {
			items = append(items, other.Store.Table.Items()...)
		}
	}
	return items
}

// Len returns the number of objects.
func (c *Cache) Len() (n int) {
	for _, p := range c.parts {
		n += p.Store.Table.Len()
	}
	return n
}

// Check says why the cache cannot answer for a namespace, if it cannot. The
// empty namespace stands for all that the cache holds.
func (c *Cache) Check(namespace string) error {
	switch {
	case namespace != "" && !c.Holds(namespace):
		return fmt.Errorf("namespace %s is %w: only the %s of namespace %s are cached",
			namespace, ErrOutOfScope, c.Resource(), strings.Join(c.Namespaces(), ", "))
	case !c.Split() && !c.parts[0].Feed.Health.IsSynced():
		return fmt.Errorf("%s: %w", c.Resource(), feed.ErrNotSynced)
	case !c.Split():
		return nil
	case namespace != "":
		return c.Part(namespace).unavailable()
	}
	for _, p := range c.parts {
		if err := p.unavailable(); err != nil {
			return err
		}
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
	p := c.Part(key.Namespace)
	switch item := p.Store.Table.Item(key); {
	case item != nil:
		return item, item.Err()
	case p.Store.Scope.Decides(key) || !p.Feed.Health.Available():
		return nil, apierrors.NewNotFound(res.GroupResource(), key.Name)
	default:
		return nil, fmt.Errorf("%s %s is %w: it does not exist, or does not match %q",
			res.Kind, kube.Name(key), ErrOutOfScope, p.Store.Scope.Selectors())
	}
}

// Live gets an object from the server in the form of res, and leaves the cache as it is.
func (c *Cache) Live(ctx context.Context, res kube.Resource, key kube.Key) (*kube.Object, error) {
	obj, err := c.Client().Get(ctx, res, key)
	if c.Part(key.Namespace).Feed.Explains(err) {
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
	if !c.parts[0].Feed.NotServed(ctx, err) {
		return false
	}
	if !c.Selective() {
		return true
	}
	// The object may only have left the selector, and live on in another version.
	served, err := c.Client().ServesAnyVersion(ctx, c.Resource())
	return !served && (err == nil || apierrors.IsForbidden(err))
}
