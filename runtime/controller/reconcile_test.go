package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG1OneAtATime(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var inside, overlaps atomic.Int32
		var calls journal[string]
		gate := e.gate()
		hook := func(name string) func(context.Context, *Widget) (ctrl.Result, error) {
			return func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				if w.Name != "a" {
					return ctrl.Done(), nil
				}
				if inside.Add(1) > 1 {
					overlaps.Add(1)
				}
				defer inside.Add(-1)
				if calls.add(name) == 1 {
					<-ctx.Done() // the timeout, which this reconcile then ignores
					gate.hold()
				}
				return ctrl.Done(), nil
			}
		}
		p := e.process(func(o *controller.GroupOptions) { o.StuckAfter = time.Millisecond })
		c := p.widgets(widgetSpec{
			Reconcile: hook("reconcile"), Finalizer: finalizer, Finalize: hook("finalize"),
			Deleted: func(ctx context.Context, w *Widget) error {
				_, err := hook("deleted")(ctx, w)
				return err
			},
			Options: controller.Options{Workers: 8, Timeout: 500 * time.Millisecond},
		})
		p.start()
		create(e, widgets, "a", `{}`)
		gate.await(e)

		c.Enqueue(e.key("a"))
		remove(e, widgets, "a")
		create(e, widgets, "b", `{}`)
		e.until("a later event has had its reconcile", func() bool { return len(get(e, widgets, "b").Finalizers) == 1 })
		e.equal("calls while the first is stuck", calls.all(), []string{"reconcile"})
		e.until("the stuck reconcile is reported", func() bool { return p.Healthy() != nil })

		gate.open()
		e.until("Deleted is called", func() bool { return calls.len() >= 3 })
		p.settle()
		e.equal("calls", calls.all(), []string{"reconcile", "finalize", "deleted"})
		e.equal("overlaps", overlaps.Load(), int32(0))
		e.must(p.Healthy())
	})
}

func TestG2APrivateCopy(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			w.Spec.Data["k"] = "edited"
			w.Status.ID = "kept"
			return ctrl.Done(), nil
		}})
		create(e, widgets, "a", `{"spec":{"data":{"k":"v"}}}`)
		p.start()

		edit, ok := errors.AsType[*controller.EditError](p.outcomes.all()[0].Err)
		if !ok || edit.Field != ".spec.data.k" {
			e.Fatalf("the reconcile ended with %v", p.outcomes.all()[0].Err)
		}
		cached, err := c.Cache().Get(e.key("a"))
		e.must(err)
		live := get(e, widgets, "a")
		e.equal("cached, stored, status", []string{cached.Spec.Data["k"], live.Spec.Data["k"], live.Status.ID}, []string{"v", "v", "kept"})
		e.equal("condition", e.condition("a", "Ready"), "False UnsavedEdit")
	})
}

func TestG2EditsThatAreSentThroughAWrite(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var c *controller.Controller[*Widget, *Widget]
		c = p.widgets(widgetSpec{Ready: "Ready", Writes: controller.Update | controller.Patch,
			Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				w.Status.ID = "early"
				if err := c.SaveStatus(ctx, w); err != nil {
					return ctrl.Result{}, err
				}
				w.Status.Note, w.Spec.Size = "pending", 3
				if err := c.Client().Update(ctx, w); err != nil {
					return ctrl.Result{}, err
				}
				return ctrl.Done(), c.Client().Patch(ctx, w, func(w *Widget) { w.Spec.Data = map[string]string{"k": "v"} })
			}})
		create(e, widgets, "a", `{"spec":{}}`)
		p.start()

		w := get(e, widgets, "a")
		e.equal("spec", w.Spec, WidgetSpec{Size: 3, Data: map[string]string{"k": "v"}})
		e.equal("status", []any{w.Status.ID, w.Status.Note, w.Status.ObservedGeneration}, []any{"early", "pending", w.Generation})
		e.equal("condition", e.condition("a", "Ready"), "True Reconciled")
		e.equal("reconciles and conflicts", []int{p.reconciles.len(), e.proxy.Count(match{Code: 409})}, []int{1, 0})
		if err := c.Client().Delete(e.Context(), w); err == nil || !exists(e, widgets, "a") {
			e.Fatal("an undeclared write was sent")
		}
	})
}

func TestG2AReadOutsideTheScopeIsAnError(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, secrets, "unlabelled", `{}`)
		p := e.process()
		c := p.widgets(widgetSpec{})
		all := controller.Reads(c.Handle, cache.Whole(configMaps, cache.Options{}))
		some := controller.Reads(c.Handle, cache.Whole(secrets, cache.Options{LabelSelector: "a=b"}))
		if _, err := all.Get(e.key("x")); !errors.Is(err, cache.ErrNotSynced) {
			e.Errorf("a read before the sync: %v", err)
		}
		p.start()
		e.proxy.Reset()

		lister := corev1listers.NewConfigMapLister(all.Indexer())
		var shim corev1listers.ConfigMapNamespaceLister = all.Namespace("other")
		for what, err := range map[string]error{
			"lister in another namespace": second(lister.ConfigMaps("other").Get("x")),
			"list of another namespace":   second(shim.List(labels.Everything())),
			"outside the selector":        second(some.Get(e.key("unlabelled"))),
			"no namespace":                second(all.Get(ctrl.Key{Name: "x"})),
		} {
			if !errors.Is(err, cache.ErrOutOfScope) || apierrors.IsNotFound(err) {
				e.Errorf("%s: %v", what, err)
			}
		}
		if _, err := lister.ConfigMaps(e.ns).Get("x"); !apierrors.IsNotFound(err) {
			e.Errorf("an absent object in scope: %v", err)
		}
		e.equal("requests", e.proxy.Count(match{}), 0)

		_, err := some.Live(e.Context(), e.key("unlabelled"))
		e.must(err)
		e.equal("cached after a live read", some.Len(), 0)
	})
}

func second[T any](_ T, err error) error { return err }

// counter counts its reconciles in the status and in a child, and notes what each
// reconcile saw of the two.
func counter(p *process, seen *journal[string]) *controller.Controller[*Widget, *Widget] {
	var children *maps
	c := p.widgets(widgetSpec{Status: true, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		child, err := children.Get(w, "child")
		if apierrors.IsNotFound(err) {
			child = &corev1.ConfigMap{}
		}
		seen.add(fmt.Sprintf("%d/%s", w.Status.Passes, child.Data["n"]))
		w.Status.Passes++
		_, err = children.Apply(ctx, w, corev1ac.ConfigMap("child", "").WithData(map[string]string{"n": strconv.Itoa(w.Status.Passes)}))
		return ctrl.Done(), err
	}})
	children = ownMaps(c.Handle)
	return c
}

func TestG3NeverStale(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var seen journal[string]
		p := e.process()
		c := counter(p, &seen)
		create(e, widgets, "a", `{}`)
		p.start()

		release := e.proxy.HoldWatches(anyWatch)
		for n := 2; n <= 4; n++ {
			c.Enqueue(e.key("a"))
			e.until("the reconcile has ended", func() bool { return p.outcomes.len() == n })
		}
		release()
		p.settle()
		e.equal("what each reconcile saw", seen.all(), []string{"0/", "1/1", "2/2", "3/3"})
		e.equal("conflicts", e.proxy.Count(match{Code: 409}), 0)
	})
}

func TestG3AfterALostReply(t *testing.T) {
	for _, lost := range []match{statusWrite, {Verb: "patch", Resource: "configmaps"}} {
		t.Run(lost.Resource, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var seen journal[string]
				p := e.process()
				c := counter(p, &seen)
				create(e, widgets, "a", `{}`)
				p.start()

				defer e.proxy.HoldWatches(anyWatch)()
				e.proxy.Inject(lost, fault{Times: 1, Drop: true})
				c.Enqueue(e.key("a"))
				e.until("the reconcile is repeated", func() bool { return p.outcomes.len() == 3 })
				e.equal("what each reconcile saw", seen.all(), []string{"0/", "1/1", "2/2"})
			})
		})
	}
}

func TestG3AfterTakingOverTheLease(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		create(e, widgets, "gone", `{}`)
		var seen journal[string]
		standby := e.process()
		counter(standby, &seen)
		elected := make(chan struct{})
		standby.launch(controller.RunOptions{Elected: elected})
		e.until("the standby is warm", func() bool { return standby.Ready() == nil })

		defer e.proxy.HoldWatches(anyWatch)()
		remove(e, widgets, "gone")
		direct := &env{T: e.T, cluster: e.cluster, ns: e.ns, proxy: e.cluster.Proxy(e, nil)}
		leader := direct.process()
		counter(leader, new(journal[string]))
		leader.start().stop()
		e.equal("reconciles on a standby", seen.len(), 0)

		close(elected)
		e.until("the new leader has had a reconcile", func() bool { return standby.outcomes.len() > 0 })
		standby.stop()
		e.equal("what it saw", seen.all(), []string{"1/1"})
	})
}

func TestG3AWriteThatTheCacheNeverSees(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var children *maps
		c := p.widgets(widgetSpec{Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			_, err := children.Apply(ctx, w, corev1ac.ConfigMap("child", ""))
			return ctrl.Done(), err
		}})
		children = controller.Owns[*corev1ac.ConfigMapApplyConfiguration](c.Handle,
			cache.Whole(configMaps, cache.Options{LabelSelector: "never=set"}), controller.OwnsOptions[*corev1.ConfigMap]{})
		create(e, widgets, "a", `{}`)
		p.start()
		c.Enqueue(e.key("a"))
		p.settle()
		e.equal("reconciles, and cached children", []int{p.outcomes.len(), children.Cache().Len()}, []int{2, 0})
		e.must(p.outcomes.all()[1].Err)
	})
}

func TestG4NoEcho(t *testing.T) {
	timings := map[string]func(*env){
		"event after reply":  func(e *env) { e.proxy.DelayWatches(anyWatch, 100*time.Millisecond) },
		"event before reply": func(e *env) { e.proxy.Inject(objectWrite, fault{Delay: 100 * time.Millisecond}) },
	}
	for name, arrange := range timings {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var seen journal[string]
				p := e.process()
				counter(p, &seen) // every reconcile changes both the status and the child
				p.start()
				arrange(e)

				for i, change := range []func(){
					func() { create(e, widgets, "a", `{}`) },
					func() { patch(e, widgets, "a", `{"status":{"note":"theirs"}}`, "status") },
					func() { patch(e, configMaps, "child", `{"data":{"other":"theirs"}}`) },
					func() { remove(e, configMaps, "child") },
				} {
					change()
					p.settle()
					e.equal("reconciles", seen.len(), i+1)
				}
				e.equal("why the last one ran", p.reconciles.all()[3].Why, "ConfigMap "+e.ns+"/child deleted")
			})
		})
	}
}

func TestG4AChangeHiddenBehindOurOwnStillCounts(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var sizes journal[int32]
		p := e.process()
		c := p.widgets(widgetSpec{Status: true, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			w.Status.Passes = sizes.add(w.Spec.Size)
			return ctrl.Done(), nil
		}})
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		p.start()

		// The relist shows one update, whose version is that of our status write.
		e.outage(func() {
			patch(e, widgets, "a", `{"spec":{"size":2}}`)
			c.Enqueue(e.key("a"))
			e.until("the status is written", func() bool { return p.outcomes.len() == 2 })
		})
		p.settle()
		e.equal("sizes seen", sizes.all(), []int32{1, 1, 2})
	})
}

func TestG5Finalizer(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var seen journal[[]string]
		var cleaned atomic.Bool
		p := e.process()
		c := p.widgets(widgetSpec{
			Ready: "Ready", Finalizer: finalizer,
			Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
				seen.add(w.Finalizers)
				return ctrl.Done(), nil
			},
			Finalize: func(context.Context, *Widget) (ctrl.Result, error) {
				if !cleaned.Load() {
					return ctrl.Waiting("Cleaning", "not yet").After(time.Hour), nil
				}
				return ctrl.Done(), nil
			},
		})
		p.start()
		// Somebody else changes the list just ahead of each of our writes.
		race := func(list string) {
			e.proxy.Inject(match{Verb: "patch", Resource: "widgets"}, fault{Times: 1, Before: func(faultRequest) {
				patch(e, widgets, "a", `{"metadata":{"finalizers":`+list+`}}`)
			}})
		}

		race(`["other.io/a","other.io/b"]`)
		create(e, widgets, "a", `{}`)
		p.settle()
		e.equal("finalizers in the first reconcile", seen.all()[0], []string{"other.io/a", "other.io/b", finalizer})

		remove(e, widgets, "a")
		p.settle()
		e.equal("while waiting", []any{e.condition("a", "Ready"), len(get(e, widgets, "a").Finalizers)}, []any{"False Cleaning", 3})

		reconciles := seen.len()
		race(`["other.io/b","` + finalizer + `"]`)
		cleaned.Store(true)
		c.Enqueue(e.key("a"))
		p.settle()
		e.equal("finalizers left", get(e, widgets, "a").Finalizers, []string{"other.io/b"})
		e.equal("conflicts, and Reconciles", []int{e.proxy.Count(match{Code: 409}), seen.len()}, []int{2, reconciles})
	})
}

func TestTheFloorIsOneReconcileAndThreeWrites(t *testing.T) {
	onBothPaths(t, func(e *env) {
		const n = 40
		spec := widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: done[*Widget], Options: controller.Options{Workers: 8}}
		p := e.process()
		p.withMap(spec)
		p.start()
		for i := range n {
			create(e, widgets, fmt.Sprint("w", i), `{"spec":{"data":{"k":"v"}}}`)
		}
		p.settle()
		e.equal("reconciles, writes, conflicts, gets",
			[]int{p.reconciles.len(), e.proxy.Count(objectWrite), e.proxy.Count(match{Code: 409}), e.proxy.Count(match{Verb: "get"})}, []int{n, 3 * n, 0, 0})

		p.stop()
		e.proxy.Reset()
		p = e.process()
		p.withMap(spec)
		p.start()
		e.equal("after a restart: reconciles, writes, gets", []int{p.reconciles.len(), e.proxy.Count(objectWrite), e.proxy.Count(match{Verb: "get"})}, []int{n, 0, 0})

		for i := range n {
			remove(e, widgets, fmt.Sprint("w", i))
		}
		p.settle() // or a child could be made again before its owner's deletion is seen
		for i := range n {
			remove(e, configMaps, fmt.Sprint("w", i))
		}
		e.until("nothing is kept for any key", func() bool { return p.Leftovers() == 0 })
	})
}
