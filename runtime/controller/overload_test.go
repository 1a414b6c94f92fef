package controller_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG15A429OnAStreamIsNoFullList(t *testing.T) {
	for name, asEvent := range map[string]bool{"as the reply": false, "as an event": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEnv(t, testcluster.Shared(t, testcluster.Streaming))
			e.proxy.Inject(faultproxy.Streams(), fault{Status: http.StatusTooManyRequests, AsEvent: asEvent, Times: 1})
			p := e.process()
			p.widgets(widgetSpec{})
			p.launch(controller.RunOptions{})
			e.until("it is synced", func() bool { return p.Ready() == nil })
			// A list may come later, if the second stream fails for a reason of the server's own.
			fills := e.proxy.Requests(match{Func: func(r faultRequest) bool {
				return r.Streaming() || r.Verb == "list" && r.Name == ""
			}})
			e.equal("what follows the 429 is a stream", len(fills) > 1 && fills[1].Streaming(), true)
		})
	}
}

func TestG15PagingThatAlwaysExpiresEnds(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Shared(t, testcluster.List))
	for i := range 5 {
		create(e, widgets, fmt.Sprint("w", i), `{}`)
	}
	e.proxy.Inject(faultproxy.LaterPages(), faultproxy.ExpiredToken())
	p := e.process(func(o *controller.GroupOptions) { o.PageSize = 2 })
	p.widgets(widgetSpec{Ready: "Ready"})
	elected := make(chan struct{})
	close(elected)
	p.launch(controller.RunOptions{Elected: elected})
	p.settle()
	e.equal("reconciles, and the log", []any{p.reconciles.len(), e.logged("in one piece")}, []any{5, true})
}

// ComponentStatus has no watch, and neither its lists nor its objects have versions.
func TestG14AKindThatCannotBeWatchedIsListed(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := cache.Kind[*corev1.ComponentStatus]{Version: "v1", Kind: "ComponentStatus", Resource: "componentstatuses"}
		const list = `{"metadata":{},"items":[{"metadata":{"name":"etcd"},"conditions":[{"type":"Healthy","status":%q}]}]}`
		// The server would ask the components themselves, which do not run here.
		answer := func(status string) *faultproxy.Rule {
			return e.proxy.Inject(match{Verb: "list", Resource: kind.Resource}, fault{Status: http.StatusOK, Body: fmt.Sprintf(list, status)})
		}
		first := answer("True")
		p := e.process()
		c := controller.New(p.Group, "component", cache.Whole(kind, cache.Options{}),
			controller.Spec[*corev1.ComponentStatus]{Reconcile: done[*corev1.ComponentStatus]})
		p.launch(controller.RunOptions{})
		e.until("it is reconciled", func() bool { return p.reconciles.len() == 1 })

		answer("False")
		first.Remove()
		e.until("the change is reconciled", func() bool { return p.reconciles.len() == 2 })
		components, err := c.Cache().List(nil)
		e.must(err)
		e.equal("the status", components[0].Conditions[0].Status, corev1.ConditionFalse)
		e.must(p.Ready())
	})
}

func TestG15AWatchIsExemptFromTheRateLimitAndTheTimeout(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Shared(t, testcluster.Streaming))
	config := e.proxy.Config()
	config.RateLimiter, config.Timeout = flowcontrol.NewFakeNeverRateLimiter(), time.Nanosecond
	p := e.process()
	var err error
	p.Group, err = controller.NewGroup(config, controller.GroupOptions{Namespace: e.ns})
	e.must(err)
	c := p.widgets(widgetSpec{})
	p.launch(controller.RunOptions{})
	create(e, widgets, "a", `{}`)
	e.until("the object is cached", func() bool { return c.Cache().Len() == 1 })
}

func TestG14ABriefRefusalDoesNotFailReadiness(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.widgets(widgetSpec{})
		p.UnreadyAfter(time.Hour)
		p.start()
		e.proxy.Inject(anyWatch, fault{Status: http.StatusUnauthorized})
		e.proxy.CutWatches(anyWatch)
		e.until("it is refused twice", func() bool { return e.proxy.Count(match{Code: http.StatusUnauthorized}) > 1 })
		e.must(p.Ready())
	})
}

func TestAnErrorNamesNoOtherGroup(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Shared(t, testcluster.List))
	p := e.process()
	c := controller.New(p.Group, "widget", cache.Whole(e.ownKind(), cache.Options{}), widgetSpec{Reconcile: done[*Widget]})
	e.equal("the error", fmt.Sprint(second(c.Client().Get(e.Context(), e.key("a")))), fmt.Sprintf(
		"cannot get widgets.%s.example.com %[1]s/a: the request's path is not served "+
			"(the server could not find the requested resource (get widgets a)): "+
			"if that lasts, install the current CRD, or check any proxy before the server", e.ns))
}
