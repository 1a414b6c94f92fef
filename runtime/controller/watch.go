package controller

import (
	"cmp"
	"errors"
	"fmt"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// WatchOptions says which objects are reconciled when a watched one changes. Set
// Refs, Map or both.
type WatchOptions[V any] struct {
	// Refs are the places where a reconciled object names watched ones.
	Refs []Ref
	// Map returns the keys that a watched object concerns. For an update it is
	// called on the old and on the new object. It may read caches, but must not
	// write to the server. While it runs, later events of this watch wait. If it fails,
	// every object is reconciled.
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

// Watches declares a cache whose changes start reconciles.
func Watches[K cache.Object, V any](h *Handle, source cache.Source[K, V], opts WatchOptions[V]) *View[K, V] {
	view := Reads(h, source)
	w := &watch{router: h.router, cache: (*mirror.Cache)(view.Reader), filter: predicateOf(opts.Trigger)}
	if opts.Map != nil {
		w.mapper = func(value any) ([]ctrl.Key, error) { return opts.Map(value.(V)) }
	}
	if err := w.declare(opts.Refs); err != nil {
		h.decl.faultf("watch of %s: %w", w.cache.Resource(), err)
	}
	return view
}

// watch routes the events of a watched kind to the objects that they concern.
type watch struct {
	*router
	cache  *mirror.Cache
	filter predicate
	mapper func(any) ([]ctrl.Key, error)
	// referrers indexes the reconciled objects by the names that they refer to.
	referrers mirror.Index
}

func (w *watch) declare(refs []Ref) error {
	switch {
	case !w.decl.declared():
		return errors.New("declare the controller first")
	case len(refs) == 0 && w.mapper == nil:
		return errors.New("it starts no reconcile: give it Refs or Map, or declare it with Reads")
	case len(refs) > 0:
		if err := w.index(refs); err != nil {
			return err
		}
	}
	w.subscribe(w.cache, w.mapper != nil || w.filter.Func != nil, w.onEvent)
	return nil
}

func (w *watch) index(refs []Ref) error {
	paths := make([]struct{ names, namespaces fields.Path }, len(refs))
	var faults []error
	for i, ref := range refs {
		var err error
		paths[i].names, err = fields.Compile(w.decl.valueType, ref.Name)
		faults = append(faults, err)
		if ref.Namespace != "" {
			paths[i].namespaces, err = fields.Compile(w.decl.valueType, ref.Namespace)
			faults = append(faults, err)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	watched := w.cache.Resource()
	w.referrers = w.decl.primary.AddIndex(func(item *store.Item) (targets []string) {
		for _, path := range paths {
			fields.Pairs(item.Value, path.names, path.namespaces, func(namespace, name string) {
				target := ctrl.Key{Namespace: cmp.Or(namespace, item.Key.Namespace), Name: name}
				targets = append(targets, kube.Name(watched.Normal(target)))
			})
		}
		return targets
	})
	return nil
}

func (w *watch) onEvent(event store.Event) {
	changed := w.changesOf(w.cache, event)
	if !w.filter.accepts(w.log, event, w.cache.Form().Projected()) {
		if changed != nil {
			// Only for those that refer to it: Map is not called for an update that does not count.
			for _, item := range w.referrersOf(event.New.Key) {
				w.noteFiltered(event, item.Key, causeOf(w.cache, event), changed)
			}
		}
		return
	}
	why := causeOf(w.cache, event)
	// Queue each key once: a second time could find it running, and repeat the reconcile.
	keys := map[ctrl.Key]struct{}{}
	for _, item := range w.referrersOf(why.Key) {
		keys[item.Key] = struct{}{}
	}
	for _, item := range event.States() {
		mapped, err := w.mapped(item)
		if err != nil {
			w.log.Error(err, "A mapping failed, so every object is reconciled", "event", publicCause(why).String())
			for _, item := range w.decl.primary.Items("") {
				mapped = append(mapped, item.Key)
			}
		}
		for _, key := range mapped {
			keys[w.decl.normal(key)] = struct{}{}
		}
	}
	for key := range keys {
		w.react(event, key, why, changed)
	}
}

func (w *watch) referrersOf(target ctrl.Key) []*store.Item {
	if w.referrers == nil {
		return nil
	}
	referrers := w.referrers.Items(kube.Name(target))
	if target.Namespace != "" {
		// A cluster-scoped object that gives no namespace refers to any.
		referrers = append(referrers, w.referrers.Items(target.Name)...)
	}
	return referrers
}

// mapped calls the user's Map, if there is one.
func (w *watch) mapped(item *store.Item) (keys []ctrl.Key, err error) {
	if w.mapper == nil || item.Value == nil {
		return nil, nil
	}
	cause, stack := guard.Call(func() { keys, err = w.mapper(item.Value) })
	if stack != nil {
		return nil, fmt.Errorf("panic: %v\n%s", cause, stack)
	}
	return keys, err
}
