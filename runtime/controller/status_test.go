package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG6Status(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(widgetSpec{
			Ready:   "Ready",
			Options: controller.Options{Timeout: 2 * time.Second, Backoff: ctrl.Backoff{Base: time.Hour, Max: time.Hour}},
			Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				w.Status.ID = "id-" + w.Name
				switch w.Name {
				case "waiting":
					return ctrl.Waiting("no quota", "later"), nil
				case "failing":
					return ctrl.Done(), errors.New(strings.Repeat("é", 40_000))
				case "terminal":
					return ctrl.Done(), ctrl.TerminalError(errors.New("bad spec"))
				case "slow":
					<-ctx.Done()
					return ctrl.Done(), ctx.Err()
				case "panicking":
					panic("boom")
				}
				return ctrl.Done(), nil
			},
		})
		want := map[string]string{
			"done": "True Reconciled", "waiting": "False NoQuota", "failing": "False Error",
			"terminal": "False TerminalError", "slow": "False Timeout", "panicking": "False Panic",
		}
		for name := range want {
			create(e, widgets, name, `{}`)
		}
		p.start()
		for name, condition := range want {
			status := get(e, widgets, name).Status
			e.equal(name, []any{e.condition(name, "Ready"), status.ID, status.ObservedGeneration}, []any{condition, "id-" + name, int64(1)})
		}
		events, err := e.cluster.Client.EventsV1().Events(e.ns).List(e.Context(), metav1.ListOptions{})
		e.must(err)
		e.equal("warnings", len(events.Items), 4)

		for name := range want {
			c.Enqueue(e.key(name))
		}
		p.settle()
		e.equal("reconciles, and status writes", []int{p.reconciles.len(), e.proxy.Count(statusWrite)}, []int{2 * len(want), len(want)})
		e.equal("repeated warnings that became a series", e.proxy.Count(match{Verb: "patch", Resource: "events", Code: 200}), 4)

		const past = "2001-01-01T00:00:00Z"
		patch(e, widgets, "done", `{"status":{"conditions":[{"type":"Ready","status":"True","reason":"Reconciled","message":"","lastTransitionTime":"`+past+`"}]}}`, "status")
		patch(e, widgets, "done", `{"spec":{"size":2}}`)
		p.settle()
		ready := get(e, widgets, "done").Status.Conditions[0]
		e.equal("with no transition", []any{ready.ObservedGeneration, ready.LastTransitionTime.UTC().Format(time.RFC3339)}, []any{int64(2), past})
	})
}

func TestG6AnExternalIDSurvives(t *testing.T) {
	faults := map[string]func(*env){
		"a conflict": func(e *env) {
			e.proxy.Inject(statusWrite, fault{Times: 1, Before: func(faultRequest) {
				patch(e, widgets, "a", `{"status":{"note":"theirs"}}`, "status")
			}})
		},
		"a failing server": func(e *env) { e.proxy.Inject(statusWrite, fault{Times: 3, Status: 500}) },
		"a lost reply":     func(e *env) { e.proxy.Inject(statusWrite, fault{Times: 1, Drop: true}) },
	}
	for name, inject := range faults {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var external journal[string]
				p := e.process()
				p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
					if w.Status.ID == "" {
						w.Status.ID = fmt.Sprint("record-", external.add(w.Name))
					}
					return ctrl.Done(), nil
				}})
				p.start()
				inject(e)
				create(e, widgets, "a", `{}`)
				p.settle()
				status := get(e, widgets, "a").Status
				e.equal("ID, records and conditions", []any{status.ID, external.len(), len(status.Conditions)}, []any{"record-1", 1, 1})
				if name == "a conflict" {
					e.equal("their change, and conflicts", []any{status.Note, e.proxy.Count(match{Code: 409})}, []any{"theirs", 1})
				}
			})
		})
	}
}

func TestG6IsNotRebasedOntoASuccessor(t *testing.T) {
	onBothPaths(t, func(e *env) {
		gate := e.gate()
		p := e.process()
		p.widgets(widgetSpec{Status: true, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			if w.Spec.Size == 1 {
				gate.hold()
				w.Status.ID = "the predecessor's"
			}
			return ctrl.Done(), nil
		}})
		p.start()
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		gate.await(e)
		remove(e, widgets, "a")
		create(e, widgets, "a", `{}`)
		gate.open()
		p.settle()
		e.equal("the successor's ID", get(e, widgets, "a").Status.ID, "")
	})
}

func TestG6TwoControllersShareOneStatus(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		patch(e, widgets, "a", `{"status":{"unknown":{"big":9007199254740993},"conditions":[
			{"type":"Foreign","status":"True","reason":"R","message":"","lastTransitionTime":"2001-01-01T00:00:00Z","severity":"high"},
			{"type":"First","status":"False","reason":"R","message":"","lastTransitionTime":"2001-01-01T00:00:00Z","severity":"low"}]}}`, "status")

		// Two processes, whose reconciles both start from that version.
		gate := e.gate()
		var processes []*process
		for conditionType, edit := range map[string]func(*Widget){
			"First":  func(w *Widget) { w.Status.ID = "first" },
			"Second": func(w *Widget) { w.Status.Note = "second" },
		} {
			p := e.process()
			p.widgets(widgetSpec{Ready: conditionType, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
				gate.hold()
				edit(w)
				return ctrl.Done(), nil
			}})
			p.launch(controller.RunOptions{})
			gate.await(e)
			processes = append(processes, p)
		}
		gate.open()
		for _, p := range append(processes, processes...) {
			p.settle()
		}

		status := getRaw(e, widgets, "a").Object["status"].(map[string]any)
		big, _, _ := unstructured.NestedInt64(status, "unknown", "big")
		e.equal("fields", []any{status["id"], status["note"], big}, []any{"first", "second", int64(9007199254740993)})
		var conditions []string
		for _, item := range status["conditions"].([]any) {
			c := item.(map[string]any)
			conditions = append(conditions, fmt.Sprint(c["type"], " ", c["status"], " ", c["severity"]))
		}
		e.equal("conditions", conditions, []string{"Foreign True high", "First True low", "Second True <nil>"})
		e.equal("successful writes", e.proxy.Count(match{Verb: "patch", Resource: "widgets/status", Code: 200}), 2)
	})
}

func TestG6WithoutAStatusSubresource(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, gadgets, e.ns, `{"metadata":{"labels":{"test":"`+e.ns+`"}}}`)
		for range 2 {
			p := e.process(func(o *controller.GroupOptions) { o.Selector = "test=" + e.ns })
			for _, conditionType := range []string{"First", "Second"} {
				controller.New(p.Group, conditionType, cache.Whole(gadgets, cache.Options{}), controller.Spec[*Gadget]{Reconcile: done[*Gadget], Ready: conditionType})
			}
			p.start().stop()
			g := get(e, gadgets, e.ns)
			e.equal("generation, observed, conditions", []int64{g.Generation, *g.Status.ObservedGeneration, int64(len(g.Status.Conditions))}, []int64{3, 3, 2})
		}
		e.equal("writes", e.proxy.Count(match{Verb: "patch", Resource: "gadgets", Code: 200}), 2)
	})
}

func TestG6OnABuiltInKind(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, pods, "a", podJSON("node-1"))
		patch(e, pods, "a", `{"status":{"conditions":[{"type":"PodScheduled","status":"True"}]}}`, "status")
		p := e.process()
		c := controller.New(p.Group, "gate", cache.Whole(pods, cache.Options{}), controller.Spec[*corev1.Pod]{Reconcile: done[*corev1.Pod], Ready: "example.com/gate"})
		p.start()
		c.Enqueue(e.key("a"))
		p.settle()
		var conditions []string
		for _, c := range get(e, pods, "a").Status.Conditions {
			conditions = append(conditions, fmt.Sprint(c.Type, " ", c.Status))
		}
		e.equal("conditions", conditions, []string{"PodScheduled True", "example.com/gate True"})
		e.equal("writes", e.proxy.Count(objectWrite), 1)
	})
}

func podJSON(node string) string {
	return `{"spec":{"nodeName":"` + node + `","terminationGracePeriodSeconds":0,"containers":[{"name":"c","image":"i"}]}}`
}

func TestG6SavesInMidReconcile(t *testing.T) {
	onBothPaths(t, func(e *env) {
		gate := e.gate()
		p := e.process()
		var c *controller.Controller[*Widget, *Widget]
		c = p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			w.Status.Note = "creating"
			meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Busy", Status: "True", Reason: "R"})
			err := c.SaveStatus(ctx, w)
			gate.hold()
			w.Status.Note = ""
			meta.RemoveStatusCondition(&w.Status.Conditions, "Busy")
			return ctrl.Done(), err
		}})
		p.start()
		create(e, widgets, "a", `{}`)
		gate.await(e)
		e.equal("in mid-reconcile", []string{get(e, widgets, "a").Status.Note, e.condition("a", "Ready")}, []string{"creating", "absent"})
		if c.SaveStatus(e.Context(), get(e, widgets, "a")) == nil {
			e.Error("the status of a copy was accepted")
		}
		gate.open()
		p.settle()
		e.equal("afterwards", []any{get(e, widgets, "a").Status.Note, e.condition("a", "Busy"), p.reconciles.len()}, []any{"", "absent", 1})
	})
}
