package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// describe is how the package ctrltest steers a group whose controllers are declared.
func (g *Group) describe() *probe.Group {
	g.probe.Caches, g.probe.Controllers = g.caches.Caches(), nil
	for _, h := range g.all() {
		if h.decl.declared() {
			g.probe.Controllers = append(g.probe.Controllers, probe.Controller{
				Name:    h.decl.name,
				Primary: h.decl.primary,
				Queue:   h.router.queue,
				Routed:  func() bool { return h.working.Load() && h.router.idle() },
				Resync:  func() { h.router.enqueueAll(queue.Resync) },
			})
		}
	}
	return &g.probe
}

// Idle reports whether the group has nothing left to do: every cache equals a
// fresh list, no key is queued, running or to be retried within a second, and
// all events are sent. It lists every cache, and is meant for tests.
func (g *Group) Idle(ctx context.Context) (bool, error) {
	idle, before := g.quiet()
	if !idle {
		return false, nil
	}
	for _, c := range g.caches.Caches() {
		if ok, err := c.CaughtUp(ctx); !ok {
			return false, err
		}
	}
	idle, after := g.quiet()
	return idle && before == after, nil
}

// quiet reports whether nothing is at work just now. It also counts the keys that the
// queues have handed out so far, which shows whether that held between two calls.
func (g *Group) quiet() (idle bool, handed uint64) {
	for _, h := range g.all() {
		// The router first: it queues an event's keys before it turns idle.
		if !h.working.Load() || !h.router.idle() {
			return false, handed
		}
		idle, count := h.router.queue.Idle(time.Second)
		if !idle {
			return false, handed
		}
		handed += count
	}
	return g.events.Idle(), handed
}

// RunOnce fills the caches with one list each, runs one whole reconcile of one
// controller, and sends its events. It is for tests, which call it as often as
// they like, in place of Run. An object that has gone since the last call is
// given to Deleted.
func (g *Group) RunOnce(ctx context.Context, controller string, key ctrl.Key) (ctrl.Result, error) {
	if !slices.Contains(g.Controllers(), controller) {
		return ctrl.Result{}, fmt.Errorf("there is no controller %q, only %q", controller, g.Controllers())
	}
	if g.started.Load() {
		return ctrl.Result{}, errors.New("RunOnce cannot be used along with Run")
	}
	if err := g.check(); err != nil {
		return ctrl.Result{}, err
	}
	for _, h := range g.all() {
		h.router.log = klog.FromContext(ctx).WithValues("controller", h.Name())
	}
	if err := g.caches.Fill(ctx); err != nil {
		return ctrl.Result{}, err
	}
	for _, h := range g.all() {
		h.markSynced()
		h.router.active.Store(true)
		for _, in := range h.router.inboxes {
			in.Flush(ctx)
		}
	}

	h := g.Handle(controller)
	if item := h.decl.primary.Item(key); item != nil && item.Err() != nil {
		return ctrl.Result{}, item.Err()
	}
	t := &turn{reconciler: h.reconciler, key: key}
	outcome, _ := t.reconcile(klog.NewContext(ctx, h.router.log), []Cause{{Type: CauseType(queue.RunOnce)}}, false)
	g.events.Flush(ctx)
	return outcome.Result, outcome.Err
}
