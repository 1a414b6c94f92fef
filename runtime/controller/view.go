package controller

import (
	"context"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// View is a cache that holds values of type V for objects of type K.
type View[K cache.Object, V any] struct {
	*cache.Reader[V]
}

func newView[K cache.Object, V any](c *mirror.Cache) *View[K, V] {
	return &View[K, V]{(*cache.Reader[V])(c)}
}

// Live gets the whole object from the server, whatever the cache holds. That
// needs the verb get, which watching or reading whole objects does not bring.
func (v *View[K, V]) Live(ctx context.Context, key ctrl.Key) (K, error) {
	return getLive[K](ctx, (*mirror.Cache)(v.Reader), key)
}

func getLive[K cache.Object](ctx context.Context, c *mirror.Cache, key ctrl.Key) (none K, err error) {
	obj, err := c.Live(ctx, c.Resource(), key)
	if err != nil {
		return none, err
	}
	if obj.Err != nil {
		return none, unreadable(c, obj)
	}
	return obj.Value.(K), nil
}

func unreadable(c *mirror.Cache, obj *kube.Object) error {
	return c.Form().Unreadable(kube.KeyOf(obj.Value), obj.Err)
}

// Reads declares a cache that is synced before the first reconcile and starts none.
func Reads[K cache.Object, V any](h *Handle, source cache.Source[K, V]) *View[K, V] {
	c := h.open(mirror.Source(source).Spec(), mirror.Needs{})
	if !c.Form().Whole() {
		h.group.need(c, "", "get")
	}
	return newView[K, V](c)
}
