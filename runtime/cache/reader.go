package cache

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Errors that a read wraps when the cache cannot answer. None of them is
// NotFound, because the object may well exist.
var (
	// ErrOutOfScope is the error for a namespace that is not cached, and for a
	// name that is absent from a cache with a selector.
	ErrOutOfScope = mirror.ErrOutOfScope
	// ErrNotSynced is the error for a read before the cache has been filled. A
	// reconcile gets it only where several namespaces are cached, for a read
	// that takes in one that cannot be watched.
	ErrNotSynced = feed.ErrNotSynced
	// ErrUnreadable is the error for an object that does not decode, or whose
	// projection fails.
	ErrUnreadable = store.ErrUnreadable
)

// Reader reads one cache, from any goroutine. No read sends a request. As with
// a lister, the values are shared: copy one before you change it. Lists are in
// the order of namespace and name. They hold the last readable state of an
// unreadable object, if it ever had one.
type Reader[V any] mirror.Cache

func (r *Reader[V]) cache() *mirror.Cache { return (*mirror.Cache)(r) }

// Get returns one object's value, or an error for which apierrors.IsNotFound
// is true if there is no such object.
func (r *Reader[V]) Get(key ctrl.Key) (value V, err error) {
	item, err := r.cache().Get(key)
	if err != nil {
		return value, err
	}
	return item.Value.(V), nil
}

// List returns the values of the cached objects that match selector, which may be nil.
func (r *Reader[V]) List(selector labels.Selector) ([]V, error) {
	return r.Namespace("").List(selector)
}

// Namespace narrows reads to one namespace. Use "" for a cluster-scoped kind.
func (r *Reader[V]) Namespace(namespace string) NamespaceReader[V] {
	return NamespaceReader[V]{reader: r, namespace: namespace}
}

// Len returns the number of cached objects.
func (r *Reader[V]) Len() int { return r.cache().Len() }

// Synced returns a channel that is closed once the cache has been filled.
func (r *Reader[V]) Synced() <-chan struct{} { return r.cache().Synced() }

// Available reports whether the cache is synced and, if the kind is optional,
// its CRD is installed.
func (r *Reader[V]) Available() bool { return r.cache().Available() }

// NamespaceReader reads one namespace of a cache. It has the methods of a
// generated namespace lister.
type NamespaceReader[V any] struct {
	reader    *Reader[V]
	namespace string
}

// Get is [Reader.Get] within the namespace.
func (n NamespaceReader[V]) Get(name string) (V, error) {
	return n.reader.Get(ctrl.Key{Namespace: n.namespace, Name: name})
}

// List is [Reader.List] within the namespace. A projection can be selected by
// label only if it embeds metav1.ObjectMeta and keeps the labels there.
func (n NamespaceReader[V]) List(selector labels.Selector) ([]V, error) {
	c := n.reader.cache()
	if err := c.Check(n.namespace); err != nil {
		return nil, err
	}
	items := c.Items(n.namespace)
	if selector != nil && !selector.Empty() {
		var zero V
		if _, ok := any(zero).(metav1.Object); !ok {
			return nil, fmt.Errorf("%T has no labels to select by: use an index", zero)
		}
		items = slices.DeleteFunc(items, func(item *store.Item) bool {
			return item.Value == nil || !selector.Matches(labels.Set(item.Value.(metav1.Object).GetLabels()))
		})
	}
	return valuesOf[V](items), nil
}

// Index finds cached objects by strings that are derived from them.
type Index[V any] struct {
	cache *mirror.Cache
	index mirror.Index

	_ [0]func() // not comparable, so that a later field can be of any type
}

// NewIndex indexes a cache. values must depend on its argument alone, and must
// not read a cache.
func NewIndex[V any](r *Reader[V], values func(V) []string) *Index[V] {
	index := r.cache().AddIndex(func(item *store.Item) []string {
		if item.Value == nil {
			return nil
		}
		return values(item.Value.(V))
	})
	return &Index[V]{cache: r.cache(), index: index}
}

// Get returns the objects that have value, as [Reader.List] does.
func (x *Index[V]) Get(value string) ([]V, error) { return x.GetIn("", value) }

// GetIn is [Index.Get] within one namespace. It does not depend on the others being readable.
func (x *Index[V]) GetIn(namespace, value string) ([]V, error) {
	if err := x.cache.Check(namespace); err != nil {
		return nil, err
	}
	elsewhere := func(item *store.Item) bool { return namespace != "" && item.Key.Namespace != namespace }
	return valuesOf[V](slices.DeleteFunc(x.index.Items(value), elsewhere)), nil
}

func valuesOf[V any](items []*store.Item) []V {
	values := make([]V, 0, len(items))
	for _, item := range store.Sorted(items) {
		if item.Value != nil {
			values = append(values, item.Value.(V))
		}
	}
	return values
}
