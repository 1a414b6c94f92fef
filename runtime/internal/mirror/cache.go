package mirror

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Cache mirrors the objects of one resource within one scope.
type Cache struct {
	set      *Set
	spec     Spec
	scope    scope
	informer toolscache.SharedInformer // if it is fed by somebody else's

	keepMeta, keepStatus bool
	managers             []string

	synced     chan struct{}
	markSynced func()
	missing    atomic.Bool
	problem    atomic.Pointer[problem]
	log        atomic.Pointer[klog.Logger]

	refreshing sync.Mutex
	refreshed  time.Time

	// order serialises changes, together with the calls that announce them.
	// Take it before mu.
	order       sync.Mutex
	subscribers []func(Event)
	position    string // the version that the watch has reached
	ahead       map[kube.Key]*ahead
	claims      map[kube.Key][]*claim

	// mu lets readers in, subscribers among them, while order is held.
	mu          sync.RWMutex
	items       map[kube.Key]*Item
	indexes     []*Index
	byNamespace *Index
}

func newCache(set *Set, spec Spec, scope scope) *Cache {
	c := &Cache{
		set: set, spec: spec, scope: scope,
		informer: set.informers[spec.Resource.GroupVersionResource],
		synced:   make(chan struct{}),
		ahead:    map[kube.Key]*ahead{},
		claims:   map[kube.Key][]*claim{},
		items:    map[kube.Key]*Item{},
	}
	c.markSynced = sync.OnceFunc(func() { close(c.synced) })
	c.setLogger(klog.Background())
	if spec.Resource.Namespaced && scope.Namespace == "" {
		c.byNamespace = c.AddIndex(func(item *Item) []string { return []string{item.Key.Namespace} })
	}
	return c
}

func (c *Cache) setLogger(log klog.Logger) {
	log = log.WithValues("resource", c.spec.Resource.String())
	c.log.Store(&log)
}

// Resource returns the resource, with the Go type of whole objects.
func (c *Cache) Resource() kube.Resource { return c.spec.Resource }

// wire returns the resource as the cache lists and watches it.
func (c *Cache) wire() kube.Resource {
	if c.spec.MetadataOnly {
		return c.spec.Resource.Metadata()
	}
	return c.spec.Resource
}

// Client returns the client of the cache's set.
func (c *Cache) Client() *kube.Client { return c.set.client }

// Namespace returns the one namespace that the cache is narrowed to, if it is.
func (c *Cache) Namespace() string { return c.scope.Namespace }

// Optional reports whether every user of the cache can do without its CRD.
func (c *Cache) Optional() bool { return c.spec.Optional }

// Whole reports whether values are whole objects.
func (c *Cache) Whole() bool { return !c.spec.MetadataOnly && !c.Projected() }

// Projected reports whether values are projections.
func (c *Cache) Projected() bool { return c.spec.Project != nil }

// Borrowed reports whether the cache is fed by an informer that was handed in.
func (c *Cache) Borrowed() bool { return c.informer != nil }

// Selective reports whether an object can leave the cache and still exist.
func (c *Cache) Selective() bool { return c.scope.selectors() != "" || c.Borrowed() }

// Synced is closed once the cache has been filled.
func (c *Cache) Synced() <-chan struct{} { return c.synced }

// IsSynced reports whether Synced is closed.
func (c *Cache) IsSynced() bool {
	select {
	case <-c.synced:
		return true
	default:
		return false
	}
}

// Available reports whether the cache is synced and the server has its resource.
func (c *Cache) Available() bool { return c.IsSynced() && !c.missing.Load() }

// Item returns the newest known version of an object, or nil.
func (c *Cache) Item(key kube.Key) *Item {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.items[key]
}

// Check says why the cache cannot answer for a namespace, if it cannot. The
// empty namespace stands for all that the cache holds.
func (c *Cache) Check(namespace string) error {
	if c.scope.Namespace != "" && namespace != "" && namespace != c.scope.Namespace {
		return fmt.Errorf("namespace %s is %w: only the %s of namespace %s are cached", namespace, ErrOutOfScope, c.spec.Resource, c.scope.Namespace)
	}
	if !c.IsSynced() {
		return fmt.Errorf("%s: %w", c.spec.Resource, ErrNotSynced)
	}
	return nil
}

// Get returns a readable object. Its NotFound means that there is none on the
// server either.
func (c *Cache) Get(key kube.Key) (*Item, error) {
	res := c.spec.Resource
	if !res.Namespaced {
		key.Namespace = ""
	} else if key.Namespace == "" {
		return nil, fmt.Errorf("%s %s is %w: the kind is namespaced, and the key has no namespace", res.Kind, key.Name, ErrOutOfScope)
	}
	if err := c.Check(key.Namespace); err != nil {
		return nil, err
	}
	switch item := c.Item(key); {
	case item != nil:
		return item, item.Err()
	case c.scope.decides(key) || c.missing.Load():
		return nil, apierrors.NewNotFound(res.GroupResource(), key.Name)
	default:
		return nil, fmt.Errorf("%s %s is %w: it does not exist, or does not match %q", res.Kind, kube.Name(key), ErrOutOfScope, c.scope.selectors())
	}
}

// Items returns the objects of a namespace that passes Check, or all of them.
func (c *Cache) Items(namespace string) []*Item {
	if namespace != "" && c.byNamespace != nil {
		return c.byNamespace.Items(namespace)
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.AppendSeq(make([]*Item, 0, len(c.items)), maps.Values(c.items))
}

// Len returns the number of objects.
func (c *Cache) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.items)
}

// Position returns the version that the watch has reached.
func (c *Cache) Position() string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.position
}

// moveTo sets the position, which is written under both locks and read under either.
func (c *Cache) moveTo(version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.position = version
}

// store makes item, or its absence, what readers see.
func (c *Cache) store(key kube.Key, item *Item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.items[key]
	if old == item {
		return
	}
	for _, index := range c.indexes {
		index.remove(old)
		index.add(item)
	}
	if item == nil {
		delete(c.items, key)
	} else {
		c.items[key] = item
	}
}

// Index finds the items of a cache by values that are derived from them.
type Index struct {
	cache  *Cache
	values func(*Item) []string
	items  map[string]map[*Item]struct{}
}

// AddIndex indexes the cache. values must depend on the item alone.
func (c *Cache) AddIndex(values func(*Item) []string) *Index {
	index := &Index{cache: c, values: values, items: map[string]map[*Item]struct{}{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.indexes = append(c.indexes, index)
	for _, item := range c.items {
		index.add(item)
	}
	return index
}

// Cache returns the indexed cache.
func (x *Index) Cache() *Cache { return x.cache }

// Items returns the items that have value.
func (x *Index) Items(value string) []*Item {
	x.cache.mu.RLock()
	defer x.cache.mu.RUnlock()
	return slices.Collect(maps.Keys(x.items[value]))
}

func (x *Index) valuesOf(item *Item) (values []string) {
	if item == nil {
		return nil
	}
	if cause, stack := guard.Call(func() { values = x.values(item) }); stack != nil {
		x.cache.log.Load().Error(fmt.Errorf("panic: %v", cause), "An index leaves an object out", "object", kube.Name(item.Key), "stack", string(stack))
	}
	return values
}

func (x *Index) add(item *Item) {
	for _, value := range x.valuesOf(item) {
		if x.items[value] == nil {
			x.items[value] = map[*Item]struct{}{}
		}
		x.items[value][item] = struct{}{}
	}
}

func (x *Index) remove(item *Item) {
	for _, value := range x.valuesOf(item) {
		if delete(x.items[value], item); len(x.items[value]) == 0 {
			delete(x.items, value)
		}
	}
}
