package cache

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Indexer returns a read-only view, with the namespace index, on which a
// generated lister can be built. Such a lister's Get returns this package's
// errors. Its List cannot, and is empty where [Reader.List] would fail.
func (r *Reader[V]) Indexer() toolscache.Indexer { return indexer{r.cache()} }

type indexer struct{ cache *mirror.Cache }

var errReadOnly = errors.New("the cache is read-only")

func (indexer) Add(any) error                         { return errReadOnly }
func (indexer) Update(any) error                      { return errReadOnly }
func (indexer) Delete(any) error                      { return errReadOnly }
func (indexer) Replace([]any, string) error           { return errReadOnly }
func (indexer) AddIndexers(toolscache.Indexers) error { return errReadOnly }
func (indexer) Resync() error                         { return nil }
func (indexer) Bookmark(string)                       {}

func (indexer) GetIndexers() toolscache.Indexers {
	return toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
}

// LastStoreSyncResourceVersion returns a version that every namespace has reached.
func (x indexer) LastStoreSyncResourceVersion() string {
	oldest := x.cache.Part("").Store.Table.Position()
	for _, p := range x.cache.Parts() {
		if position := p.Store.Table.Position(); position == "" || store.Older(position, oldest) {
			oldest = position
		}
	}
	return oldest
}

func (x indexer) List() []any        { return valuesOf[any](x.cache.Items("")) }
func (x indexer) ListKeys() []string { return keysOf(x.cache.Items("")) }

func (x indexer) Get(obj any) (any, bool, error) {
	key, err := toolscache.MetaNamespaceKeyFunc(obj)
	if err != nil {
		return nil, false, err
	}
	return x.GetByKey(key)
}

func (x indexer) GetByKey(key string) (any, bool, error) {
	item, err := x.cache.Get(kube.ParseName(key))
	switch {
	case apierrors.IsNotFound(err):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	default:
		return item.Value, true, nil
	}
}

func (x indexer) Index(name string, obj any) ([]any, error) {
	accessor, err := meta.Accessor(obj)
	if err != nil {
		return nil, err
	}
	return x.ByIndex(name, accessor.GetNamespace())
}

func (x indexer) ByIndex(name, namespace string) ([]any, error) {
	items, err := x.byNamespace(name, namespace)
	return valuesOf[any](items), err
}

func (x indexer) IndexKeys(name, namespace string) ([]string, error) {
	items, err := x.byNamespace(name, namespace)
	return keysOf(items), err
}

func (x indexer) ListIndexFuncValues(name string) []string {
	items, _ := x.byNamespace(name, "") // the interface has no room for an error
	namespaces := map[string]bool{}
	for _, item := range items {
		namespaces[item.Key.Namespace] = true
	}
	return slices.Sorted(maps.Keys(namespaces))
}

func (x indexer) byNamespace(index, namespace string) ([]*store.Item, error) {
	if index != toolscache.NamespaceIndex {
		return nil, fmt.Errorf("there is no index %q: use NewIndex", index)
	}
	if err := x.cache.Check(namespace); err != nil {
		return nil, err
	}
	return x.cache.Items(namespace), nil
}

func keysOf(items []*store.Item) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = kube.Name(item.Key)
	}
	return keys
}
