package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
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
	if h.declared() || g.started.Load() {
		h = newHandle(g, name)
		h.faultf("declare each controller once, under a name of its own, before Run")
		g.rejected = append(g.rejected, h)
	}
	h.valueType = reflect.TypeFor[V]()
	h.reconcile, h.finalize = hookOf(spec.Reconcile), hookOf(spec.Finalize)
	if spec.Deleted != nil {
		h.deleted = hookOf(func(ctx context.Context, last V) (ctrl.Result, error) { return ctrl.Done(), spec.Deleted(ctx, last) })
	}
	h.finalizer, h.writes, h.ready, h.saves = spec.Finalizer, spec.Writes, spec.Ready, spec.Status || spec.Ready != ""
	h.declare(mirror.Source(source).Spec(), spec.Options, triggerOf(spec.Trigger))
	return &Controller[K, V]{h}
}

func hookOf[V any](fn func(context.Context, V) (ctrl.Result, error)) hook {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, value any) (ctrl.Result, error) { return fn(ctx, value.(V)) }
}

func (h *Handle) declare(source mirror.Spec, opts Options, trigger trigger) {
	g := h.group
	opts.Workers = cmp.Or(max(opts.Workers, 0), max(g.opts.Workers, 0), defaults.Workers)
	opts.Timeout = cmp.Or(opts.Timeout, defaults.Timeout)
	opts.Resync = cmp.Or(opts.Resync, g.opts.Resync, defaults.Resync)
	opts.DeletedAttempts = cmp.Or(max(opts.DeletedAttempts, 0), defaultDeletedAttempts)
	opts.FieldManager = cmp.Or(opts.FieldManager, managerPrefix+h.name)
	h.opts = opts
	for _, name := range opts.After {
		h.after = append(h.after, g.Handle(name))
	}
	if provider := g.opts.Observer.Queue; provider != nil {
		h.queue.Measure(h.name, provider)
	}

	h.primary = h.open(narrowed(source, g.opts.Selector), mirror.Needs{Meta: h.finalizer != "", Status: h.saves})
	if source.Resource.Type != nil {
		h.status = statusShapeOf(source.Resource.Type)
	}
	h.validate()
	h.declareNeeds()
	h.primary.Subscribe(func(event mirror.Event) { h.onPrimary(event, trigger) })
}

func (h *Handle) validate() {
	if faults := validation.IsValidLabelValue(h.name); len(faults) > 0 || h.name == "" {
		h.faultf("its name must have 1 to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
	}
	if h.reconcile == nil {
		h.faultf("Reconcile is not set")
	}
	if (h.finalizer == "") != (h.finalize == nil) {
		h.faultf("set both Finalizer and Finalize, or neither")
	}
	if faults := validation.IsQualifiedName(h.finalizer); len(faults) > 0 && h.finalizer != "" {
		h.faultf("finalizer %q is not a name such as example.com/cleanup: %s", h.finalizer, faults[0])
	}
	if faults := validation.IsQualifiedName(h.ready); len(faults) > 0 && h.ready != "" {
		h.faultf("%q cannot be the type of a condition: %s", h.ready, faults[0])
	}
	switch kind := h.primary.Resource().Kind; {
	case !h.saves:
	case !h.primary.Whole():
		h.faultf("status needs a cache of whole objects, not of metadata or a projection")
	case h.status == nil:
		h.faultf("%s has no status to save", kind)
	case h.ready != "" && h.status.condition == nil:
		h.faultf("ready needs status.conditions in %s: a list of structs that have a type and a status, such as []metav1.Condition", kind)
	}
}

func (h *Handle) declareNeeds() {
	g, c := h.group, h.primary
	g.need(c, "", "get")
	switch {
	case h.saves && c.Resource().StatusSubresource:
		g.need(c, "/status", "patch")
	case h.saves:
		g.need(c, "", "patch")
	}
	if h.finalizer != "" {
		g.need(c, "", "patch")
	}
	for _, verb := range []Verbs{Create, Update, Patch, Delete} {
		if h.writes&verb != 0 {
			g.need(c, "", verb.name())
		}
	}
	namespace := c.Namespace()
	if !c.Resource().Namespaced {
		namespace = metav1.NamespaceDefault
	}
	for _, verb := range []string{"create", "patch"} {
		g.permissions = append(g.permissions, Permission{Group: "events.k8s.io", Resource: "events", Verb: verb, Namespace: namespace})
	}
}

func (h *Handle) onPrimary(event mirror.Event, trigger trigger) {
	if !h.active.Load() {
		return
	}
	if event.New == nil {
		if h.deleted != nil && !event.Detached && event.Old.Value != nil {
			h.debts.addTombstone(event.Old)
		}
		h.enqueue(event.Old.Key, change(event))
		return
	}
	unguarded := h.finalizer != "" && event.New.Err() == nil && !event.New.Terminating && !h.guards(event.New)
	if unguarded || h.passesTrigger(trigger, event, h.primary.Projected()) {
		h.react(event, event.New.Key, change(event))
	}
}

// guards reports whether the controller's finalizer is on an object.
func (h *Handle) guards(item *mirror.Item) bool {
	return slices.Contains(item.Meta().GetFinalizers(), h.finalizer)
}

// Err returns every fault of the controller's declarations so far.
func (c *Controller[K, V]) Err() error { return errors.Join(c.faults...) }

// Cache returns the cache of the reconciled kind.
func (c *Controller[K, V]) Cache() *View[K, V] { return newView[K, V](c.primary) }

// Client returns a client for the reconciled kind.
func (c *Controller[K, V]) Client() *Client[K] { return &Client[K]{c.Handle} }

// Events returns the controller's event recorder.
func (c *Controller[K, V]) Events() *Recorder { return &Recorder{c.Handle} }

// SaveStatus saves the changes to obj's status now, and not only when the pass
// ends. Use it before a step that must not be repeated after a crash. obj is
// the object that the running pass was given.
func (c *Controller[K, V]) SaveStatus(ctx context.Context, obj V) error {
	if !c.saves {
		return fmt.Errorf("controller %s does not declare status", c.name)
	}
	p := c.holder(any(obj).(metav1.Object))
	if p == nil {
		return errors.New("SaveStatus needs the object that a running pass was given, not a copy")
	}
	return p.saveStatusNow(ctx)
}
