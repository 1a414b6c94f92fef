package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
)

// Controller reconciles objects of type K, of which it caches values of type V.
type Controller[K cache.Object, V any] struct {
	*Handle
}

// New declares a controller. Its name is unique in the group and is a valid
// label value, for it marks the controller's children: keep it once it is
// deployed. Faults of this and later declarations are returned by
// [Controller.Err], and by [Group.Run].
func New[K cache.Object, V any](g *Group, name string, source cache.Source[K, V], spec Spec[V]) *Controller[K, V] {
	h := g.Handle(name)
	if h.decl.declared() || g.started.Load() {
		h = newHandle(g, name)
		h.decl.faultf("declare each controller once, under a name of its own, before Run")
		g.rejected = append(g.rejected, h)
	}
	d := h.decl
	d.opts = spec.Options.withDefaults(name, g.opts)
	d.valueType = reflect.TypeFor[V]()
	d.reconcile = hookOf(spec.Reconcile)
	d.finalize = hookOf(spec.Finalize)
	if spec.Deleted != nil {
		d.deleted = hookOf(func(ctx context.Context, last V) (ctrl.Result, error) {
			return ctrl.Done(), spec.Deleted(ctx, last)
		})
	}
	d.finalizer = spec.Finalizer
	d.writes = spec.Writes
	d.ready = spec.Ready
	d.stalled = spec.Stalled
	d.savesStatus = spec.Status || spec.Ready != ""
	h.declare(mirror.Source(source).Spec(), predicateOf(spec.Trigger))
	return &Controller[K, V]{h}
}

func hookOf[V any](fn func(context.Context, V) (ctrl.Result, error)) hook {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, value any) (ctrl.Result, error) { return fn(ctx, value.(V)) }
}

// declare opens the cache of the reconciled kind, and connects the controller's parts to it.
func (h *Handle) declare(source mirror.Spec, filter predicate) {
	g, d := h.group, h.decl
	for _, name := range d.opts.After {
		g.Handle(name) // so that Run fails if it is never declared
	}
	if provider := g.opts.Observer.Queue; provider != nil {
		h.router.queue.Measure(d.name, provider)
	}
	d.primary = h.open(source.Narrowed(g.opts.Selector), mirror.Needs{Meta: d.finalizer != "", Status: d.savesStatus})
	d.unsplit = !source.FollowsSet()

	saver := &h.reconciler.pending.statuses
	saver.Resource = source.Resource
	saver.Declared = d.savesStatus
	if source.Resource.Type != nil {
		saver.Shape = status.ShapeOf(source.Resource.Type)
	}
	d.validate(saver.Shape)
	g.needToReconcile(d)
	h.declareWrites(d.primary, d.writes)
	h.router.followPrimary(filter, &h.reconciler.pending.tombstones)
}

// Err returns every fault of the controller's declarations so far.
func (c *Controller[K, V]) Err() error { return errors.Join(c.decl.faults...) }

// Cache returns the cache of the reconciled kind.
func (c *Controller[K, V]) Cache() *View[K, V] { return newView[K, V](c.decl.primary) }

// Client returns a client for the reconciled kind.
func (c *Controller[K, V]) Client() *Client[K] {
	return &Client[K]{client{reconciler: c.reconciler, cache: c.decl.primary, writes: c.decl.writes}}
}

// Events returns the controller's event recorder.
func (c *Controller[K, V]) Events() *Recorder { return &Recorder{c.reconciler} }

// SaveStatus saves the changes to obj's status now, and not only when the reconcile
// ends. Use it before a step that must not be repeated after a crash. If it fails,
// Reconcile is not called again until the status is saved, unless the server refuses
// what the status holds. Then the next reconcile sees it unsaved, so it is safest to
// call SaveStatus before that step every time.
// obj is the object that the running reconcile was given.
func (c *Controller[K, V]) SaveStatus(ctx context.Context, obj V) error {
	if !c.decl.savesStatus {
		return fmt.Errorf("controller %s does not declare status", c.decl.name)
	}
	t := c.reconciler.holder(any(obj).(metav1.Object))
	if t == nil {
		return errors.New("SaveStatus needs the object that a running reconcile was given, not a copy")
	}
	return t.draft.SaveNow(ctx)
}
