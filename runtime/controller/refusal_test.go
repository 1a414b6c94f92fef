package controller_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG3AnObjectThatCanNeverBeReadStallsNoKey(t *testing.T) {
	onBothPaths(t, func(e *env) {
		e.proxy.Inject(match{Resource: "widgets", Namespace: "elsewhere"}, fault{Status: http.StatusForbidden})
		p := e.process()
		var children *maps
		var c *controller.Controller[*Widget, *Widget]
		c = p.widgets(widgetSpec{Ready: "Ready", Writes: controller.Create | controller.Delete, Options: noRetry,
			Reconcile: func(ctx context.Context, w *Widget) (_ ctrl.Result, err error) {
				switch {
				case w.Spec.Size > 0:
				case w.Name == "slash":
					_, err = children.Apply(ctx, w, corev1ac.ConfigMap("a/b", w.Namespace))
				case w.Name == "homeless":
					err = c.Client().Create(ctx, &Widget{ObjectMeta: metav1.ObjectMeta{Name: "x"}})
				case w.Name == "forbidden":
					err = c.Client().Delete(ctx, &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "elsewhere", Name: "x"}})
				}
				return ctrl.Done(), err
			}})
		children = ownMaps(c.Handle)
		names := []string{"slash", "homeless", "forbidden"}
		conditions := func() (all []string) {
			p.settle()
			for _, name := range names {
				all = append(all, e.condition(name, "Ready"))
			}
			return all
		}
		for _, name := range names {
			create(e, widgets, name, `{}`)
		}
		p.start()
		e.equal("with a bad spec", conditions(), []string{"False Error", "False Error", "False Error"})

		for _, name := range names {
			patch(e, widgets, name, `{"spec":{"size":1}}`)
		}
		e.equal("once it is fixed", conditions(), []string{"True Reconciled", "True Reconciled", "True Reconciled"})
	})
}

// The server reads an apply as YAML, which refuses or alters these characters.
func TestG7AnyTextIsAppliedAsItIs(t *testing.T) {
	onBothPaths(t, func(e *env) {
		texts := map[string]string{
			"bom": `\ufeffa=b`, "delete": `a\u007fb`, "next-line": `a \u0085 b`, "control": `\u0080\u009f`,
			"no-character": `\ufffe\uffff`, "plain": `\u2028\u0000\t\\u0085/\u00a0\u00e9\ud83d\ude00`,
		}
		for name, text := range texts {
			create(e, widgets, name, `{"spec":{"data":{"k":"`+text+`"}}}`)
		}
		p := e.process()
		p.withMap(widgetSpec{Options: noRetry})
		p.start()
		for name := range texts {
			e.equal(name, get(e, configMaps, name).Data, get(e, widgets, name).Spec.Data)
		}
	})
}

// refuseNotes makes the server call a status invalid if it has a note.
func (e *env) refuseNotes() {
	noted := statusWrite
	noted.Func = func(r faultRequest) bool { return strings.Contains(string(r.Body), `"note"`) }
	e.proxy.Inject(noted, fault{Status: http.StatusUnprocessableEntity})
}

func writeNote(_ context.Context, w *Widget) (ctrl.Result, error) {
	if w.Spec.Size > 0 {
		w.Status.Note = "invalid"
	}
	return ctrl.Done(), nil
}

func TestG6AnInvalidStatusIsNotReady(t *testing.T) {
	onBothPaths(t, func(e *env) {
		e.refuseNotes()
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Reconcile: writeNote, Options: noRetry})
		p.start()
		e.equal("at first", e.condition("a", "Ready"), "True Reconciled")

		patch(e, widgets, "a", `{"spec":{"size":1}}`)
		p.settle()
		e.equal("after the refusal", []any{e.condition("a", "Ready"), get(e, widgets, "a").Status.ObservedGeneration}, []any{"False Error", int64(2)})
	})
}

func TestG5AnInvalidStatusDoesNotHoldTheFinalizer(t *testing.T) {
	onBothPaths(t, func(e *env) {
		e.refuseNotes()
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: writeNote, Options: noRetry})
		p.start()

		remove(e, widgets, "a")
		p.settle()
		e.equal("exists, and the refusal is logged", []bool{exists(e, widgets, "a"), e.logged("saving the status")}, []bool{false, true})
	})
}

func TestG14GoesOnOnceTheCRDHasItsStatusSubresource(t *testing.T) {
	onBothPaths(t, func(e *env) {
		outdated := e.proxy.Inject(statusWrite, fault{Status: http.StatusNotFound})
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Options: noRetry})
		p.launch(controller.RunOptions{})
		e.until("the remedy is logged", func() bool { return e.logged("install the current CRD") })

		outdated.Remove()
		e.until("it is ready", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
	})
}
