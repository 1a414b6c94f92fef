package controller

import (
	"context"
	"errors"
	"fmt"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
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
	return fmt.Errorf("%s %s %w: %w", c.Resource().Kind, kube.Name(kube.KeyOf(obj.Value)), cache.ErrUnreadable, obj.Err)
}

// Reads declares a cache that is synced before the first pass and starts none.
func Reads[K cache.Object, V any](h *Handle, source cache.Source[K, V]) *View[K, V] {
	c := h.open(mirror.Source(source).Spec(), mirror.Needs{})
	if !c.Whole() {
		h.group.need(c, "", "get")
	}
	return newView[K, V](c)
}

// WatchOptions says which objects get a pass when a watched one changes. Set
// Refs, Map or both.
type WatchOptions[V any] struct {
	// Refs are the places where a reconciled object names watched ones.
	Refs []Ref
	// Map returns the keys that a watched object concerns. For an update it is
	// called on the old and on the new object. It may read caches, but must be
	// quick and must not write to the server. If it fails, every object gets a pass.
	Map func(V) ([]ctrl.Key, error)
	// Trigger says which updates count.
	Trigger Trigger[V]
}

// Ref locates references in the reconciled value, by paths of JSON names such
// as .spec.secretName, .spec.volumes[].secret.name or .metadata.labels['a/b'].
// A path goes through every item of a list, and with [*] through every value
// of a map.
type Ref struct {
	Name string
	// Namespace is paired with the Name of the same list item. Where it is unset
	// or leads to nothing, the reference is to the object's own namespace, or to
	// any if the object is cluster-scoped.
	Namespace string
}

// Watches declares a cache whose changes start passes.
func Watches[K cache.Object, V any](h *Handle, source cache.Source[K, V], opts WatchOptions[V]) *View[K, V] {
	view := Reads(h, source)
	w := &watch{handle: h, cache: (*mirror.Cache)(view.Reader), trigger: triggerOf(opts.Trigger)}
	if opts.Map != nil {
		w.mapper = func(value any) ([]ctrl.Key, error) { return opts.Map(value.(V)) }
	}
	if err := w.declare(opts.Refs); err != nil {
		h.faultf("watch of %s: %w", w.cache.Resource(), err)
	}
	return view
}

type watch struct {
	handle    *Handle
	cache     *mirror.Cache
	trigger   trigger
	mapper    func(any) ([]ctrl.Key, error)
	referrers *mirror.Index
}

func (w *watch) declare(refs []Ref) error {
	switch {
	case !w.handle.declared():
		return errors.New("declare the controller first")
	case len(refs) == 0 && w.mapper == nil:
		return errors.New("it starts no pass: give it Refs or Map, or declare it with Reads")
	case len(refs) > 0:
		if err := w.index(refs); err != nil {
			return err
		}
	}
	w.cache.Subscribe(w.onEvent)
	return nil
}

// index indexes the reconciled objects by the names that they refer to.
func (w *watch) index(refs []Ref) error {
	paths := make([]struct{ names, namespaces fields.Path }, len(refs))
	var faults []error
	for i, ref := range refs {
		var err error
		paths[i].names, err = fields.Compile(w.handle.valueType, ref.Name)
		if faults = append(faults, err); ref.Namespace != "" {
			paths[i].namespaces, err = fields.Compile(w.handle.valueType, ref.Namespace)
			faults = append(faults, err)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	namespaced := w.cache.Resource().Namespaced
	w.referrers = w.handle.primary.AddIndex(func(item *mirror.Item) (targets []string) {
		for _, path := range paths {
			fields.Pairs(item.Value, path.names, path.namespaces, func(namespace, name string) {
				if !namespaced {
					namespace = ""
				} else if namespace == "" {
					namespace = item.Key.Namespace
				}
				targets = append(targets, kube.Name(ctrl.Key{Namespace: namespace, Name: name}))
			})
		}
		return targets
	})
	return nil
}

func (w *watch) onEvent(event mirror.Event) {
	h := w.handle
	if !h.active.Load() || !h.passesTrigger(w.trigger, event, w.cache.Projected()) {
		return
	}
	// Each key once: a second Add could find the first one's pass running.
	keys := map[ctrl.Key]struct{}{}
	if w.referrers != nil {
		target := states(event)[0].Key
		referrers := w.referrers.Items(kube.Name(target))
		if target.Namespace != "" {
			referrers = append(referrers, w.referrers.Items(target.Name)...)
		}
		for _, item := range referrers {
			keys[item.Key] = struct{}{}
		}
	}
	for _, item := range states(event) {
		if w.mapper == nil || item.Value == nil {
			continue
		}
		var mapped []ctrl.Key
		var err error
		if cause, stack := guard.Call(func() { mapped, err = w.mapper(item.Value) }); stack != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, stack)
		}
		if err != nil {
			h.log.Error(err, "A mapping failed, so every object gets a pass", "event", publicCauses([]queue.Cause{describe(w.cache, event)})[0].String())
			for _, item := range h.primary.Items("") {
				mapped = append(mapped, item.Key)
			}
		}
		for _, key := range mapped {
			keys[h.normal(key)] = struct{}{}
		}
	}
	if len(keys) > 0 {
		why := describe(w.cache, event)
		for key := range keys {
			h.react(event, key, why)
		}
	}
}
