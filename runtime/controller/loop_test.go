package controller_test

import (
	"context"
	"fmt"
	"testing"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
)

func TestTwoObjectsThatStampTheirStatusAreInALoop(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains)
	c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
		w.Status.Passes++
		return ctrl.Done(), nil
	}})
	peer := controller.WatchOptions[*Widget]{Refs: []controller.Ref{{Name: ".spec.data.peer"}}}
	controller.Watches(c.Handle, cache.Whole(widgets, cache.Options{}), peer)
	create(e, widgets, "a", `{"spec":{"data":{"peer":"b"}}}`)
	create(e, widgets, "b", `{"spec":{"data":{"peer":"a"}}}`)
	p.launch(controller.RunOptions{})
	e.until("a warning", func() bool { return e.logged("in a loop", `"field"=".status.passes"`) })
}

func TestAChildThatComesAndGoesIsALoop(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains)
	var children *maps
	children = ownMaps(p.widgets(widgetSpec{Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		if _, err := children.Apply(ctx, w, corev1ac.ConfigMap(w.Name, w.Namespace)); err != nil {
			return ctrl.Done(), err
		}
		return ctrl.Done(), children.Delete(ctx, w, w.Name)
	}}).Handle)
	create(e, widgets, "a", `{}`)
	p.launch(controller.RunOptions{})
	e.until("a warning", func() bool { return e.logged("in a loop", "ConfigMap "+e.ns+"/a", `"field"="the existence"`) })
}

func TestManyEditsOfTheSpecAreNoLoop(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains)
	p.withMap(widgetSpec{Ready: "Ready"})
	create(e, widgets, "a", `{"spec":{"data":{"n":"none"}}}`)
	p.start()
	for i := range history.LoopCount + 2 {
		patchAs(e, "kubectl", widgets, "a", fmt.Sprintf(`{"spec":{"data":{"n":"%d"}}}`, i))
		p.settle()
	}
	e.equal("a warning", e.logged("in a loop"), false)
}
