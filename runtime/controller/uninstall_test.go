package controller_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// uninstall deletes the CRD of a kind, and waits until the server no longer serves it.
func (e *env) uninstall(kind cache.Kind[*Widget]) {
	e.must(e.cluster.Dynamic.Resource(crdResource).Delete(e.Context(), crdOf(kind).Name, metav1.DeleteOptions{}))
	e.until("the kind is not served", func() bool {
		return second(resourceOf(e, kind).List(e.Context(), metav1.ListOptions{})) != nil
	})
}

// withVersion returns the CRD of stored, with the version of other too.
func withVersion(stored, other cache.Kind[*Widget]) *apiextensionsv1.CustomResourceDefinition {
	crd, version := crdOf(stored), crdOf(other).Spec.Versions[0]
	version.Storage = false
	crd.Spec.Versions = append(crd.Spec.Versions, version)
	return crd
}

func TestG8AWithdrawnVersionIsNoDeletion(t *testing.T) {
	onBothPaths(t, func(e *env) {
		stored, read := e.ownKind(), e.ownKind()
		read.Version = "v2"
		crd := withVersion(stored, read)
		e.must(e.cluster.ApplyCRDs(e.Context(), crd))
		create(e, stored, "a", `{}`)
		var calls journal[string]
		gate := e.gate()
		spec := lifecycle(&calls, nil)
		spec.Options = quickRetry
		spec.Reconcile = func(context.Context, *Widget) (ctrl.Result, error) {
			gate.hold()
			return ctrl.Done(), nil
		}
		p := e.process()
		c := controller.New(p.Group, "widget", cache.Whole(read, cache.Options{LabelSelector: "!other"}), spec)
		p.launch(controller.RunOptions{})

		gate.await(e)
		patch(e, stored, "a", `{"metadata":{"labels":{"other":"shard"}}}`)
		e.until("it has left the selector", func() bool { return c.Cache().Len() == 0 })
		crd.Spec.Versions[1].Served = false
		e.must(e.cluster.ApplyCRDs(e.Context(), crd))
		e.until("the version is not served", func() bool { return !exists(e, read, "a") })
		gate.open()
		refused := match{Verb: "get", Name: "a", Code: http.StatusNotFound}
		e.until("it has decided", func() bool { return e.proxy.Count(refused) > 5 || calls.len() > 0 })

		crd.Spec.Versions[1].Served = true
		e.must(e.cluster.ApplyCRDs(e.Context(), crd))
		p.settle()
		e.equal("calls of Deleted", calls.len(), 0)
	})
}

func TestG8ACRDThatIsUninstalledDuringAReconcile(t *testing.T) {
	type client = *controller.Client[*Widget]
	setID := func(_ context.Context, _ *env, _ client, w *Widget) { w.Status.ID = "id" }
	// loseCreate leaves an object in doubt. Without a name, the server makes one up.
	loseCreate := func(name string) func(context.Context, *env, client, *Widget) {
		return func(ctx context.Context, e *env, c client, _ *Widget) {
			e.proxy.Inject(match{Verb: "create", Resource: "widgets"}, fault{Drop: true, Times: 1})
			other := &Widget{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: name, GenerateName: "other-"}}
			if c.Create(ctx, other) == nil {
				e.Error("the reply was not lost")
			}
		}
	}
	for name, c := range map[string]struct {
		options cache.Options
		work    func(context.Context, *env, client, *Widget)
	}{
		"a status is to be saved":         {work: setID},
		"the cache has a selector":        {work: setID, options: cache.Options{LabelSelector: "!other"}},
		"the kind is optional":            {work: setID, options: cache.Options{Optional: true}},
		"a reply was lost":                {work: loseCreate("other")},
		"a reply with a new name is lost": {work: loseCreate("")},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				kind := e.ownKind()
				e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
				create(e, kind, "a", `{}`)
				var calls journal[string]
				var own client
				gate := e.gate()
				spec := lifecycle(&calls, nil)
				spec.Status, spec.Options = true, quickRetry
				spec.Reconcile = func(ctx context.Context, w *Widget) (ctrl.Result, error) {
					gate.hold()
					c.work(ctx, e, own, w)
					return ctrl.Done(), nil
				}
				p := e.process()
				widgets := controller.New(p.Group, "widget", cache.Whole(kind, c.options), spec)
				own = widgets.Client()
				p.launch(controller.RunOptions{Grace: time.Hour})

				gate.await(e)
				e.uninstall(kind)
				e.until("the watch has reported the deletion", func() bool { return widgets.Cache().Len() == 0 })
				gate.open()
				e.until("Deleted is called", func() bool { return slices.Contains(calls.all(), "deleted a 0") })
				e.until("the key no longer fails", func() bool {
					outcomes := p.outcomes.all()
					return len(outcomes) > 0 && outcomes[len(outcomes)-1].Err == nil
				})
				p.stop()
				e.equal("calls", calls.all(), []string{"deleted a 0"})
			})
		})
	}
}
