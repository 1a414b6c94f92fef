package controller_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// lifecycle notes every call as "hook name size".
func lifecycle(calls *journal[string], deleted func(*Widget) error) widgetSpec {
	return widgetSpec{
		Writes: controller.Create | controller.Update | controller.Patch | controller.Delete,
		Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			calls.add(fmt.Sprint("reconcile ", w.Name, " ", w.Spec.Size))
			return ctrl.Done(), nil
		},
		Deleted: func(_ context.Context, w *Widget) error {
			calls.add(fmt.Sprint("deleted ", w.Name, " ", w.Spec.Size))
			if deleted == nil {
				return nil
			}
			return deleted(w)
		},
	}
}

func TestG8Deleted(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var calls journal[string]
		gate := e.gate()
		spec := lifecycle(&calls, func(*Widget) error {
			gate.hold()
			return errors.New("never works")
		})
		spec.Options.DeletedAttempts = 3
		p := e.process()
		c := p.widgets(spec)
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		p.start()

		remove(e, widgets, "a")
		create(e, widgets, "a", `{"spec":{"size":2}}`)
		e.until("the successor is cached", func() bool { w, err := c.Cache().Get(e.key("a")); return err == nil && w.Spec.Size == 2 })
		gate.open()
		p.settle()
		e.equal("calls", calls.all(), []string{"reconcile a 1", "deleted a 1", "deleted a 1", "deleted a 1", "reconcile a 2"})
		if !e.logged("giving up on Deleted", "never works") {
			e.Error("giving up is not logged")
		}
	})
}

func TestG8DeleteAndRecreateDuringAnOutage(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var calls journal[string]
		p := e.process()
		p.widgets(lifecycle(&calls, nil))
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		create(e, widgets, "b", `{"spec":{"size":1}}`)
		p.start()
		e.outage(func() {
			remove(e, widgets, "a")
			remove(e, widgets, "b")
			create(e, widgets, "a", `{"spec":{"size":2}}`)
		})
		p.settle()
		of := func(name string) []string {
			return slices.DeleteFunc(calls.all(), func(call string) bool { return strings.Fields(call)[1] != name })
		}
		// A worker may take the key between the deletion and the creation, which then queues it again.
		e.equal("a", slices.Compact(of("a")), []string{"reconcile a 1", "deleted a 1", "reconcile a 2"})
		e.equal("deletions of a", strings.Count(strings.Join(of("a"), " "), "deleted"), 1)
		e.equal("b", of("b"), []string{"reconcile b 1", "deleted b 1"})
	})
}

func TestG8ASuccessorThatIsAheadOfTheWatch(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var calls journal[string]
		spec := lifecycle(&calls, nil)
		spec.Options.Workers = 1
		p := e.process()
		c := p.widgets(spec)
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		p.start()

		release := e.proxy.HoldWatches(anyWatch)
		e.must(c.Client().Delete(e.Context(), &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "a"}}))
		if _, err := c.Cache().Get(e.key("a")); !apierrors.IsNotFound(err) {
			e.Fatalf("reading what was just deleted: %v", err)
		}
		for _, name := range []string{"a", "b"} {
			e.must(c.Client().Create(e.Context(), &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: name}, Spec: WidgetSpec{Size: 2}}))
			c.Enqueue(e.key(name))
		}
		e.until("the later key has had its reconcile", func() bool { return calls.len() > 1 })
		release()
		p.settle()
		e.equal("calls", calls.all()[:4], []string{"reconcile a 1", "reconcile b 2", "deleted a 1", "reconcile a 2"})

		listed, err := c.Client().List(e.Context(), "", nil)
		e.must(err)
		e.equal("listed", len(listed), 2)
	})
}

func TestG8LeavingTheSelectorIsNoDeletion(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var calls journal[string]
		p := e.process(func(o *controller.GroupOptions) { o.Selector = "shard=1" })
		p.widgets(lifecycle(&calls, nil))
		p.start()
		for _, name := range []string{"left", "gone"} {
			create(e, widgets, name, `{"metadata":{"labels":{"shard":"1"}}}`)
			p.settle()
		}
		create(e, widgets, "other", `{}`)
		patch(e, widgets, "left", `{"metadata":{"labels":{"shard":"2"}}}`)
		remove(e, widgets, "gone")
		p.settle()
		e.equal("calls", calls.all(), []string{"reconcile left 0", "reconcile gone 0", "deleted gone 0"})
		e.equal("state left over", p.Leftovers(), 0)
	})
}

func TestG9Retries(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var flaky, terminal, healthy journal[time.Time]
		p := e.process()
		p.widgets(widgetSpec{
			Ready:   "Ready",
			Options: controller.Options{Workers: 1, Resync: 100 * time.Millisecond},
			Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
				switch w.Name {
				case "healthy":
					healthy.add(time.Now())
				case "terminal":
					terminal.add(time.Now())
					return ctrl.Result{}, ctrl.TerminalError(errors.New("bad spec"))
				case "flaky":
					switch flaky.add(time.Now()) {
					case 1:
						return ctrl.Result{}, apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("lost a race"))
					case 2:
						panic("boom")
					case 3:
						runtime.Goexit()
					case 4:
						return ctrl.Result{}, errors.New("plain failure")
					case 5:
						return ctrl.Waiting("Soon", ""), nil
					}
				}
				return ctrl.Done(), nil
			},
		})
		for _, name := range []string{"flaky", "terminal", "healthy"} {
			create(e, widgets, name, `{}`)
		}
		p.launch(controller.RunOptions{})
		e.until("the failures are over, and resyncs have gone by", func() bool {
			return e.condition("flaky", "Ready") == "True Reconciled" && healthy.len() > 3
		})
		times := flaky.all()
		for i := range 5 {
			if gap, least := times[i+1].Sub(times[i]), (ctrl.Backoff{}).Delay(i+1); gap < least {
				e.Errorf("retry %d came after %v, before its backoff of %v", i+1, gap, least)
			}
		}
		e.equal("reconciles after a terminal error", terminal.len(), 1)
		patch(e, widgets, "terminal", `{"spec":{"size":1}}`)
		e.until("a change gives it a reconcile", func() bool { return terminal.len() == 2 })

		e.equal("logged as failures: conflict, panic with its stack",
			[]bool{e.logged("Reconcile failed", "lost a race"), e.logged("Reconcile failed", "boom", "queue_test.go", `"controller"="widget"`, e.ns+"/flaky", `"why"="retry"`)}, []bool{false, true})
	})
}

func TestG9ErrorsHaveABackoffOfTheirOwn(t *testing.T) {
	onBothPaths(t, func(e *env) {
		const waits = 16 // enough for the longest backoff
		var calls journal[string]
		p := e.process()
		var c *controller.Controller[*Widget, *Widget]
		c = p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			switch n := calls.add(w.Name); {
			case n <= waits:
				c.Enqueue(e.key(w.Name))
				return ctrl.Waiting("Rollout", ""), nil
			case n == waits+1:
				return ctrl.Done(), errors.New("once")
			}
			return ctrl.Done(), nil
		}})
		create(e, widgets, "a", `{}`)
		p.start()
		e.equal("once no retry is near", e.condition("a", "Ready"), "True Reconciled")
	})
}

func TestG10FairOrder(t *testing.T) {
	onBothPaths(t, func(e *env) {
		const n = 12
		for i := range n {
			create(e, widgets, fmt.Sprint("old", i), `{}`)
		}
		var order journal[string]
		gate := e.gate()
		p := e.process()
		c := p.widgets(widgetSpec{Options: controller.Options{Workers: 1}, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			order.add(w.Name[:1])
			gate.hold()
			return ctrl.Done(), nil
		}})
		p.launch(controller.RunOptions{})
		gate.await(e)
		for i := range n {
			create(e, widgets, fmt.Sprint("new", i), `{}`)
		}
		// Once the cache has moved on, the events before have been queued.
		create(e, widgets, "zed", `{}`)
		e.until("they are cached", func() bool { return c.Cache().Len() == 2*n+1 })
		gate.open()
		p.settle()
		e.equal("order", strings.Join(order.all(), "")[:14], "o"+"nnnnnnn"+"o"+"nnnnn")
	})
}

func TestAnObserverHearsEveryCause(t *testing.T) {
	onBothPaths(t, func(e *env) {
		gate := e.gate()
		p := e.process()
		c := p.widgets(widgetSpec{Reconcile: func(context.Context, *Widget) (ctrl.Result, error) {
			gate.hold()
			return ctrl.Done(), nil
		}})
		watched := controller.Watches(c.Handle, cache.Whole(secrets, cache.Options{}),
			controller.WatchOptions[*corev1.Secret]{Refs: []controller.Ref{{Name: ".spec.refs[].name"}}})
		create(e, widgets, "a", `{"spec":{"refs":[{"name":"s"}]}}`)
		p.launch(controller.RunOptions{})
		gate.await(e)

		c.Enqueue(e.key("a"))
		// Once a cache has moved on, the event before has been queued.
		create(e, secrets, "s", `{}`)
		create(e, secrets, "marker", `{}`)
		e.until("the secrets are cached", func() bool { return watched.Len() == 2 })
		c.Enqueue(e.key("a"))
		gate.open()
		p.settle()

		last := p.reconciles.all()[1]
		e.equal("why", last.Why, "enqueued")
		e.equal("causes", last.Causes, []controller.Cause{
			{Type: controller.CauseEnqueued},
			{Type: controller.CauseCreated, Kind: "Secret", Key: e.key("s")},
		})
	})
}

func TestG11Drain(t *testing.T) {
	for _, finish := range []bool{false, true} {
		t.Run(fmt.Sprint("finish backlog ", finish), func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var calls journal[string]
				var failures journal[string]
				gate := e.gate()
				spec := lifecycle(&calls, func(w *Widget) error {
					if failures.add(w.Name) == 1 {
						return errors.New("once")
					}
					return nil
				})
				note := spec.Reconcile
				spec.Ready, spec.Options = "Ready", controller.Options{Workers: 1, FinishBacklog: finish}
				spec.Reconcile = func(ctx context.Context, w *Widget) (ctrl.Result, error) {
					if w.Name == "running" {
						gate.hold()
					}
					return ctrl.Done(), errors.Join(second(note(ctx, w)), ctx.Err())
				}
				p := e.process()
				c := p.widgets(spec)
				create(e, widgets, "doomed", `{}`)
				p.start()
				create(e, widgets, "running", `{}`)
				gate.await(e)
				create(e, widgets, "queued", `{}`)
				remove(e, widgets, "doomed")
				create(e, widgets, "marker", `{"metadata":{"labels":{"a":"b"}}}`)
				e.until("they are queued", func() bool { return second(c.Cache().Get(e.key("marker"))) == nil })

				p.cancel()
				gate.open()
				e.must(p.wait())
				want := []string{"reconcile doomed 0", "reconcile running 0", "deleted doomed 0", "deleted doomed 0"}
				if finish {
					want = slices.Insert(want, 2, "reconcile queued 0")
				}
				e.equal("calls", slices.DeleteFunc(calls.all(), func(call string) bool { return finish && strings.Contains(call, "marker") }), want)
				e.equal("the running reconcile", e.condition("running", "Ready"), "True Reconciled")
			})
		})
	}
}

func TestG11NamesStuckKeys(t *testing.T) {
	for name, abort := range map[string]bool{"after the grace period": false, "when forced": true} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				gate := e.gate()
				p := e.process()
				p.widgets(widgetSpec{Status: true, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
					if w.Name == "stuck" {
						gate.hold()
					}
					gate.reached <- struct{}{}
					<-ctx.Done()
					w.Status.Note = "too late"
					return ctrl.Done(), nil
				}})
				create(e, widgets, "stuck", `{}`)
				create(e, widgets, "polite", `{}`)
				forced := make(chan struct{})
				opts := controller.RunOptions{Grace: 50 * time.Millisecond, Abort: forced}
				if abort {
					opts.Grace = time.Hour
				}
				p.launch(opts)
				gate.await(e)
				gate.await(e)
				if p.cancel(); abort {
					close(forced)
				}
				stuck, ok := errors.AsType[*ctrl.StuckError](p.wait())
				if !ok {
					e.Fatalf("Run returned %v", p.wait())
				}
				e.equal("keys, and writes", []any{stuck.Keys, e.proxy.Count(objectWrite)}, []any{[]string{"widget " + e.ns + "/stuck"}, 0})
			})
		})
	}
}

func TestG11LeavesNoGoroutine(t *testing.T) {
	// Not parallel: it looks at every goroutine of the process.
	bothPathsAlone(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.withMap(widgetSpec{Ready: "Ready"})
		ours := func() bool {
			stacks := make([]byte, 4<<20)
			for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
				if !strings.Contains(stack, "testing.tRunner") && (strings.Contains(stack, "ctrlgen/runtime/controller.") || strings.Contains(stack, "ctrlgen/runtime/internal/")) {
					return true
				}
			}
			return false
		}
		p.start()
		e.equal("goroutines while it runs", ours(), true)
		p.stop()
		e.until("none is left", func() bool { return !ours() })
	})
}
