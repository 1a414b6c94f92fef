package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

var (
	pageNotFound = fault{Status: http.StatusNotFound, Body: "404 page not found"}
	quickRetry   = controller.Options{Backoff: ctrl.Backoff{Max: 10 * time.Millisecond}}
)

// notFound is the server's own answer for a missing object.
func notFound(resource, name string) fault {
	const body = `{"apiVersion":"v1","kind":"Status","status":"Failure","code":404,"reason":"NotFound",` +
		`"message":"%s \"%s\" not found","details":{"kind":%[1]q,"name":%[2]q}}`
	return fault{Status: http.StatusNotFound, Body: fmt.Sprintf(body, resource, name)}
}

// allocateID stands for the creation of something outside the cluster.
func allocateID(made *journal[string]) func(context.Context, *Widget) (ctrl.Result, error) {
	return func(_ context.Context, w *Widget) (ctrl.Result, error) {
		if w.Spec.Size > 0 && w.Status.ID == "" {
			w.Status.ID = fmt.Sprint("id-", made.add(w.Name))
		}
		return ctrl.Done(), nil
	}
}

func TestG6AFalse404LosesNeitherTheObjectNorItsStatus(t *testing.T) {
	for name, c := range map[string]struct {
		requests match
		answer   fault
	}{
		"a page":                      {match{Name: "a"}, pageNotFound},
		"a page for the status alone": {statusWrite, pageNotFound},
		"a Status about the path":     {match{Name: "a"}, fault{Status: http.StatusNotFound}},
		"a Status about another":      {match{Name: "a"}, notFound("clusters", "west")},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var made journal[string]
				p := e.process()
				p.widgets(widgetSpec{
					Ready: "Ready", Reconcile: allocateID(&made), Options: quickRetry,
					Finalizer: finalizer, Finalize: done[*Widget],
				})
				create(e, widgets, "a", `{}`)
				p.start()

				outage := e.proxy.Inject(c.requests, c.answer)
				patch(e, widgets, "a", `{"spec":{"size":1}}`)
				e.until("it has failed more often than a refused status is sent", func() bool { return p.outcomes.len() > 25 })
				outage.Remove()
				p.settle()
				e.equal("the ID", get(e, widgets, "a").Status.ID, "id-1")
				e.equal("the failure is logged", e.logged("failed", "is not served"), true)

				remove(e, widgets, "a")
				e.until("it is finalized", func() bool { return !exists(e, widgets, "a") })
			})
		})
	}
}

func TestG6ARequeueSurvivesAVersionThatIsNotServed(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := widgets
		kind.Group = e.ns + ".example.com"
		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		serve := func(served bool) {
			crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
			change := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/versions/0/served","value":%t}]`, served)
			e.must(second(e.cluster.Dynamic.Resource(crds).Patch(e.Context(), crdOf(kind).Name, types.JSONPatchType, change, metav1.PatchOptions{})))
		}
		create(e, kind, "a", `{}`)
		var seen journal[int]
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}), widgetSpec{
			Status: true, Options: quickRetry,
			Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
				w.Status.Passes = seen.add(w.Status.Passes)
				return ctrl.Done().After(20 * time.Millisecond), nil
			},
		})
		p.launch(controller.RunOptions{})
		e.until("it is reconciled", func() bool { return seen.len() > 0 })

		serve(false)
		e.until("the write is refused", func() bool {
			return e.proxy.Count(match{Verb: "patch", Resource: "widgets/status", Code: http.StatusNotFound}) > 0
		})
		before := seen.len()
		serve(true)
		e.until("the requeues go on", func() bool { return seen.len() > before+3 })
		for i, count := range seen.all() {
			e.equal("the count in the status", count, i)
		}
	})
}

func TestG5AFalse404SkipsNoFinalizerWrite(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.widgets(widgetSpec{Finalizer: finalizer, Finalize: done[*Widget], Options: quickRetry})
		p.start()
		blip := pageNotFound
		blip.Times = 2

		e.proxy.Inject(match{Resource: "widgets", Name: "a"}, blip)
		create(e, widgets, "a", `{}`)
		e.until("the finalizer is added", func() bool { return len(get(e, widgets, "a").Finalizers) == 1 })

		e.proxy.Inject(match{Resource: "widgets", Name: "a"}, blip)
		remove(e, widgets, "a")
		e.until("the finalizer is removed", func() bool { return !exists(e, widgets, "a") })
	})
}

func TestAFalse404IsNoNotFoundForAnyRequest(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(lifecycle(new(journal[string]), nil))
		children := ownMaps(c.Handle)
		create(e, widgets, "a", `{}`)
		p.start()
		ctx, w := e.Context(), get(e, widgets, "a")
		e.must(second(children.Apply(ctx, w, corev1ac.ConfigMap("a", ""))))
		p.settle()

		e.proxy.Inject(match{Name: "a"}, pageNotFound)
		e.proxy.Inject(match{Verb: "list"}, pageNotFound)
		for request, err := range map[string]error{
			"List":            second(c.Client().List(ctx, "", nil)),
			"Get":             second(c.Client().Get(ctx, e.key("a"))),
			"Live":            second(children.Cache().Live(ctx, e.key("a"))),
			"Update":          c.Client().Update(ctx, w),
			"Patch":           c.Client().Patch(ctx, w, func(w *Widget) { w.Spec.Size = 1 }),
			"Delete":          c.Client().Delete(ctx, w),
			"Children.Apply":  second(children.Apply(ctx, w, corev1ac.ConfigMap("a", "").WithImmutable(true))),
			"Children.Delete": children.Delete(ctx, w, "a"),
			"Children.Prune":  second(children.Prune(ctx, w)),
		} {
			if err == nil || apierrors.IsNotFound(err) {
				e.Errorf("%s returned %v", request, err)
			}
		}
		e.must(second(c.Cache().Get(e.key("a"))))
		e.must(second(children.Get(w, "a")))
	})
}

func TestG16AnEventOutlastsAFalse404(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Shared(t, testcluster.List))
	blip := pageNotFound
	blip.Times = 1
	rule := e.proxy.Inject(match{Resource: "events"}, blip)
	p := e.process()
	p.widgets(widgetSpec{Reconcile: func(context.Context, *Widget) (ctrl.Result, error) { return ctrl.Done(), errors.New("out of paint") }})
	create(e, widgets, "a", `{}`)
	p.launch(controller.RunOptions{})
	e.until("the warning is stored", func() bool { return rule.Hits() == 1 && len(e.eventsThatSay("out of paint")) > 0 })
	if e.logged(`"dropped"=1`) {
		t.Error("the warning was taken for refused")
	}
}

func TestG6AStatusOutlastsAFalseDeletion(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var made journal[string]
		p := e.process()
		p.widgets(widgetSpec{Status: true, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			if w.Status.ID == "" {
				w.Status.ID = fmt.Sprint("id-", made.add("resource"))
			}
			return ctrl.Done(), nil
		}})
		create(e, widgets, "a", `{}`)
		rule := e.proxy.Inject(match{Name: "a"}, faultproxy.ObjectNotFound("widgets", "a"))
		p.launch(controller.RunOptions{})
		e.until("the reconcile has ended", func() bool { return p.outcomes.len() > 0 })
		rule.Remove()

		patch(e, widgets, "a", `{"metadata":{"labels":{"sign":"of-life"}}}`)
		e.until("the status is saved", func() bool { return get(e, widgets, "a").Status.ID != "" })
		e.equal("resources made", made.len(), 1)
	})
}

func TestG8AFalse404IsNoProofOfADeletion(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var calls journal[string]
		p := e.process(func(o *controller.GroupOptions) { o.Selector = "shard=1" })
		p.widgets(lifecycle(&calls, nil))
		create(e, widgets, "a", `{"metadata":{"labels":{"shard":"1"}}}`)
		p.start()

		blip := pageNotFound
		blip.Times = 1
		e.proxy.Inject(match{Verb: "get"}, blip)
		patch(e, widgets, "a", `{"metadata":{"labels":{"shard":"2"}}}`)
		p.settle()
		e.equal("calls", calls.all(), []string{"reconcile a 0"})
	})
}

func TestG3AFalse404DoesNotEmptyTheCacheOfANewLeader(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(widgets, cache.Options{Optional: true}), widgetSpec{Ready: "Ready", Reconcile: done[*Widget]})
		elected := make(chan struct{})
		p.launch(controller.RunOptions{Elected: elected})
		e.until("the standby is warm", func() bool { return p.Ready() == nil })

		blip := pageNotFound
		blip.Times = 1
		e.proxy.Inject(match{Verb: "list"}, blip)
		close(elected)
		e.until("it is reconciled", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
	})
}

func TestASignOfLifeUndoesADeletion(t *testing.T) {
	for name, sign := range map[string]func(*env, *controller.Client[*Widget]){
		"an event that the trigger ignores": func(e *env, _ *controller.Client[*Widget]) {
			patch(e, widgets, "a", `{"metadata":{"annotations":{"a":"b"}}}`)
		},
		"a list with the same version": func(e *env, _ *controller.Client[*Widget]) { e.outage(func() {}) },
		"a reply with the same version": func(e *env, client *controller.Client[*Widget]) {
			e.must(client.Update(e.Context(), get(e, widgets, "a")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var calls journal[string]
				spec := lifecycle(&calls, nil)
				spec.Trigger.Generation = true
				p := e.process()
				c := p.widgets(spec)
				create(e, widgets, "a", `{"spec":{},"status":{}}`)
				p.start()

				forged := e.proxy.Inject(match{Verb: "delete"}, notFound("widgets", "a"))
				deleteErr := c.Client().Delete(e.Context(), get(e, widgets, "a"))
				forged.Remove()
				getErr := second(c.Cache().Get(e.key("a")))
				if !apierrors.IsNotFound(deleteErr) || !apierrors.IsNotFound(getErr) {
					e.Fatal("it is not taken for deleted: ", errors.Join(deleteErr, getErr))
				}

				sign(e, c.Client())
				p.settle()
				e.must(second(c.Cache().Get(e.key("a"))))
				e.equal("calls", calls.all(), []string{"reconcile a 0", "reconcile a 0"})
			})
		})
	}
}

func TestG3ALaggingEventDoesNotUndoADeletion(t *testing.T) {
	onBothPaths(t, func(e *env) {
		gate := e.gate()
		stopAtB := func(w *Widget) (*Widget, error) {
			if w.Name == "b" {
				gate.hold()
			}
			return w, nil
		}
		var calls journal[string]
		p := e.process()
		c := controller.New(p.Group, "widget", cache.Projected(widgets, stopAtB, cache.Options{}), lifecycle(&calls, nil))
		create(e, widgets, "a", `{}`)
		p.start()
		stale := get(e, widgets, "a")

		release := e.proxy.HoldWatches(anyWatch)
		patch(e, widgets, "a", `{"spec":{"size":1}}`)
		create(e, widgets, "b", `{}`)
		remove(e, widgets, "a")
		e.equal("the server has none", apierrors.IsNotFound(c.Client().Delete(e.Context(), stale)), true)
		release()
		gate.await(e) // the watch is between the edit and the deletion
		e.equal("it reads as deleted", apierrors.IsNotFound(second(c.Cache().Get(e.key("a")))), true)
		e.until("the server is asked", func() bool { return e.proxy.Count(match{Verb: "list", Name: "a", Code: http.StatusOK}) > 0 })

		gate.open()
		p.settle()
		e.equal("calls", slices.Sorted(slices.Values(calls.all())), []string{"deleted a 1", "reconcile a 0", "reconcile b 0"})
		e.equal("it is said to exist", e.logged("taken for deleted"), false)
	})
}
