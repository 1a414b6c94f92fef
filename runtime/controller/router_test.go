package controller_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestASlowMapOrTriggerHoldsUpNoOtherController(t *testing.T) {
	source := cache.Whole(widgets, cache.Options{})
	slowTrigger := func(g *gate) controller.Trigger[*Widget] {
		return controller.Trigger[*Widget]{Func: func(_, _ *Widget) bool {
			g.hold()
			return true
		}}
	}
	// Each declares a controller that shares the cache of Widgets, and hears of their
	// updates only through a function that waits at the gate.
	for name, declare := range map[string]func(*process, *gate, widgetSpec){
		"a trigger": func(p *process, g *gate, spec widgetSpec) {
			spec.Trigger = slowTrigger(g)
			controller.New(p.Group, "slow", source, spec)
		},
		"a map": func(p *process, g *gate, spec widgetSpec) {
			spec.Trigger.Labels = true
			slow := controller.New(p.Group, "slow", source, spec)
			controller.Watches(slow.Handle, source, controller.WatchOptions[*Widget]{Map: func(w *Widget) ([]ctrl.Key, error) {
				g.hold()
				return []ctrl.Key{ctrl.KeyOf(w)}, nil
			}})
		},
		"the trigger of a watch": func(p *process, g *gate, spec widgetSpec) {
			spec.Trigger.Labels = true
			slow := controller.New(p.Group, "slow", source, spec)
			controller.Watches(slow.Handle, source, controller.WatchOptions[*Widget]{
				Refs:    []controller.Ref{{Name: ".metadata.name"}},
				Trigger: slowTrigger(g),
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				gate := e.gate()
				var slowSaw journal[int32]
				create(e, widgets, "a", `{}`)
				p := e.process()
				p.widgets(widgetSpec{Status: true, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
					w.Status.Passes = int(w.Spec.Size)
					return ctrl.Done(), nil
				}})
				declare(p, gate, widgetSpec{Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
					slowSaw.add(w.Spec.Size)
					return ctrl.Done(), nil
				}})
				p.start()

				patch(e, widgets, "a", `{"spec":{"size":1}}`)
				gate.await(e)
				e.until("the other controller has saved that", func() bool { return get(e, widgets, "a").Status.Passes == 1 })
				patch(e, widgets, "a", `{"spec":{"size":2}}`)
				e.until("it has saved a later change", func() bool { return get(e, widgets, "a").Status.Passes == 2 })
				e.equal("what the slow controller has seen", slowSaw.all(), []int32{0})
				idle, err := p.Idle(e.Context())
				e.must(err)
				e.equal("idle while events wait", idle, false)

				gate.open()
				p.settle()
				e.equal("the slow controller has caught up", slices.Contains(slowSaw.all(), 2), true)
			})
		})
	}
}

// The trigger sees each event long after the reply to the write behind it.
func TestG4NoEchoBehindASlowTrigger(t *testing.T) {
	for name, foreign := range map[string]bool{"only our own writes wait": false, "a change waits among them": true} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				gate := e.gate()
				var seen journal[int]
				p := e.process()
				c := p.widgets(widgetSpec{
					Status: true,
					Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
						seen.add(w.Status.Passes)
						w.Status.Passes++
						return ctrl.Done(), nil
					},
					Trigger: controller.Trigger[*Widget]{Func: func(_, _ *Widget) bool {
						gate.hold()
						return true
					}},
				})
				p.start()

				create(e, widgets, "a", `{}`)
				gate.await(e)
				c.Enqueue(e.key("a"))
				e.until("the second reconcile has ended", func() bool { return p.outcomes.len() == 2 })
				want := []int{0, 1}
				if foreign {
					patch(e, widgets, "a", `{"spec":{"size":1}}`)
					want = append(want, 2)
				}
				gate.open()
				p.settle()
				e.equal("the count that each reconcile saw", seen.all(), want)
			})
		})
	}
}

func TestAStuckMapIsUnhealthy(t *testing.T) {
	onBothPaths(t, func(e *env) {
		gate := e.gate()
		p := e.process(func(opts *controller.GroupOptions) { opts.StuckAfter = time.Millisecond })
		c := p.widgets(widgetSpec{Options: controller.Options{Timeout: time.Millisecond}})
		controller.Watches(c.Handle, cache.Whole(widgets, cache.Options{}), controller.WatchOptions[*Widget]{
			Map: func(*Widget) ([]ctrl.Key, error) {
				gate.hold()
				return nil, nil
			},
		})
		p.start()

		create(e, widgets, "a", `{}`)
		e.until("the function is named", func() bool {
			err := p.Healthy()
			return err != nil && strings.Contains(err.Error(), "its map or trigger function for widgets."+testGroup)
		})
		gate.open()
		p.settle()
		e.must(p.Healthy())
	})
}

func TestG11ASlowMapDoesNotFailTheShutdown(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Shared(t, testcluster.List))
	gate := e.gate()
	p := e.process()
	controller.Watches(p.widgets(widgetSpec{}).Handle, cache.Whole(widgets, cache.Options{}), controller.WatchOptions[*Widget]{
		Map: func(*Widget) ([]ctrl.Key, error) {
			gate.hold()
			return nil, nil
		},
	})
	p.start()
	create(e, widgets, "a", `{}`)
	gate.await(e)
	p.stop()
	gate.open()
}
