package controller_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG14AnOptionalKindWithNeitherCRDNorRule(t *testing.T) {
	onBothPaths(t, func(e *env) {
		user, err := e.cluster.User(e.Context(), e.ns, testcluster.Rule(testGroup, "*", "*"))
		e.must(err)
		e.proxy = e.cluster.Proxy(e, user)
		kind := e.ownKind()
		create(e, widgets, "a", `{}`)
		var available journal[bool]
		var extras *controller.View[*Widget, *Widget]
		p := e.process()
		c := p.widgets(widgetSpec{Reconcile: func(context.Context, *Widget) (ctrl.Result, error) {
			available.add(extras.Available())
			return ctrl.Done(), nil
		}})
		extras = controller.Reads(c.Handle, cache.Whole(kind, cache.Options{Optional: true}))
		p.UnreadyAfter(time.Nanosecond)
		p.start()
		e.must(p.Ready())
		e.equal("a live read is NotFound", apierrors.IsNotFound(second(extras.Live(e.Context(), e.key("x")))), true)

		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		e.until("the missing rule is named", func() bool {
			err := p.Ready()
			return err != nil && strings.Contains(err.Error(), "grant verb")
		})
		e.equal("a live read is refused", apierrors.IsForbidden(second(extras.Live(e.Context(), e.key("x")))), true)
		e.must(e.cluster.Grant(e.Context(), e.ns, "", testcluster.Rule(kind.Group, "widgets", "list", "watch")))
		e.until("it is reconciled again", func() bool { return available.len() > 1 })
		p.settle()
		e.equal("what the reconciles saw", available.all(), []bool{false, true})
	})
}

func TestG14TheUsersOfAnOptionalKindAreReconciledWhenItComesAndGoes(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := e.ownKind()
		create(e, widgets, "a", `{}`)
		var available journal[bool]
		var extras *controller.View[*Widget, *Widget]
		p := e.process()
		c := p.widgets(widgetSpec{Reconcile: func(context.Context, *Widget) (ctrl.Result, error) {
			available.add(extras.Available())
			return ctrl.Result{}, ctrl.TerminalError(http.ErrNotSupported) // so that only a change helps
		}})
		extras = controller.Reads(c.Handle, cache.Whole(kind, cache.Options{Optional: true}))
		p.start()

		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		e.until("it has seen the kind come", func() bool { return available.len() > 1 })
		e.serve(kind, false)
		e.until("it has seen the kind go", func() bool { return available.len() > 2 })
		e.equal("what the reconciles saw", available.all(), []bool{false, true, false})
	})
}

// serve says whether the one version of a kind is served, and ends the open watches once that holds.
func (e *env) serve(kind cache.Kind[*Widget], served bool) {
	crd := crdOf(kind)
	crd.Spec.Versions[0].Served = served
	e.must(e.cluster.ApplyCRDs(e.Context(), crd))
	e.proxy.CutWatches(match{Func: func(r faultRequest) bool { return r.Group == kind.Group }})
}

func TestG15AnOptionalKindKeepsItsObjectsWhileItsVersionIsNotServed(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := e.ownKind()
		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		create(e, kind, "a", `{}`)
		var patient, hasty journal[string]
		p, q := e.process(), e.process()
		source := cache.Whole(kind, cache.Options{Optional: true})
		kept := controller.New(p.Group, "widget", source, lifecycle(&patient, nil)).Cache()
		dropped := controller.New(q.Group, "widget", source, lifecycle(&hasty, nil)).Cache()
		p.UnreadyAfter(time.Nanosecond)
		q.DetachAfter(time.Second)
		p.start()
		q.start()

		e.serve(kind, false)
		e.until("the time of one has run out", func() bool { return !dropped.Available() && dropped.Len() == 0 })
		e.equal("the other is available, and has objects", []any{kept.Available(), kept.Len()}, []any{true, 1})
		e.must(p.Ready())

		e.serve(kind, true)
		p.settle()
		q.settle()
		e.equal("calls", [][]string{patient.all(), hasty.all()}, [][]string{{"reconcile a 0"}, {"reconcile a 0", "reconcile a 0"}})
	})
}
