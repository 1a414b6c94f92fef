package controller_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

type (
	match        = faultproxy.Match
	fault        = faultproxy.Fault
	faultRequest = faultproxy.Request
	widgetSpec   = controller.Spec[*Widget]
	maps         = controller.Children[*corev1.ConfigMap, *corev1.ConfigMap, *corev1ac.ConfigMapApplyConfiguration]
)

const finalizer = "test.example.com/cleanup"

var (
	anyWatch    = match{Verb: "watch"}
	statusWrite = match{Verb: "patch", Resource: "widgets/status"}
	// objectWrite is any write but that of an event.
	objectWrite = match{Verb: faultproxy.Write, Func: func(r faultproxy.Request) bool { return r.Resource != "events" }}

	installed sync.Map // for each server, a function that installs the CRDs once
)

// env is a namespace on a real server, and a proxy for the controllers under
// test. The test's own requests go straight to the server.
type env struct {
	*testing.T
	cluster *testcluster.Cluster
	ns      string
	proxy   *faultproxy.Proxy
	logs    journal[string]
}

// onBothPaths runs test on a server that lists and on one that streams.
func onBothPaths(t *testing.T, test func(*env)) {
	t.Parallel()
	bothPathsAlone(t, test)
}

func bothPathsAlone(t *testing.T, test func(*env)) {
	testcluster.BothPaths(t, func(t *testing.T, c *testcluster.Cluster) { test(newEnv(t, c)) })
}

func newEnv(t *testing.T, c *testcluster.Cluster) *env {
	install, _ := installed.LoadOrStore(c.Server, sync.OnceValue(func() error {
		return c.ApplyCRDs(context.Background(), crdOf(widgets), crdOf(gadgets))
	}))
	e := &env{T: t, cluster: c, ns: c.Namespace(t), proxy: c.Proxy(t, nil)}
	e.must(install.(func() error)())
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log:\n%s\nrequests:\n%v", strings.Join(e.logs.all(), "\n"), e.proxy.Requests(match{}))
		}
	})
	return e
}

func (e *env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *env) equal(what string, got, want any) {
	e.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		e.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (e *env) until(what string, holds func() bool) {
	e.Helper()
	testcluster.Eventually(e, func() error {
		if !holds() {
			return errors.New("still waiting until " + what)
		}
		return nil
	})
}

func (e *env) logged(parts ...string) bool {
	return slices.ContainsFunc(e.logs.all(), func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

func (e *env) key(name string) ctrl.Key { return ctrl.Key{Namespace: e.ns, Name: name} }

// process is a group, as one replica of a manager holds it.
type process struct {
	*controller.Group
	env        *env
	outcomes   journal[controller.Outcome]
	reconciles journal[controller.Pass]
	cancel     context.CancelFunc
	wait       func() error
}

func (e *env) process(edits ...func(*controller.GroupOptions)) *process {
	p := &process{env: e}
	opts := controller.GroupOptions{Namespace: e.ns, Observer: controller.Observer{
		Pass: func(ctx context.Context, reconcile controller.Pass) (context.Context, func(controller.Outcome)) {
			p.reconciles.add(reconcile)
			return ctx, func(outcome controller.Outcome) { p.outcomes.add(outcome) }
		},
	}}
	for _, edit := range edits {
		edit(&opts)
	}
	var err error
	p.Group, err = controller.NewGroup(e.proxy.Config(), opts)
	e.must(err)
	return p
}

// widgets declares the usual controller. A nil Reconcile is done at once.
func (p *process) widgets(spec widgetSpec) *controller.Controller[*Widget, *Widget] {
	if spec.Reconcile == nil {
		spec.Reconcile = done[*Widget]
	}
	return controller.New(p.Group, "widget", cache.Whole(widgets, cache.Options{}), spec)
}

func done[V any](context.Context, V) (ctrl.Result, error) { return ctrl.Done(), nil }

func ownMaps(h *controller.Handle) *maps {
	return controller.Owns[*corev1ac.ConfigMapApplyConfiguration](h, cache.Whole(configMaps, cache.Options{}), controller.OwnsOptions[*corev1.ConfigMap]{})
}

// withMap declares a controller that keeps a ConfigMap with each Widget's data.
func (p *process) withMap(spec widgetSpec) {
	var children *maps
	spec.Reconcile = func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		_, err := children.Apply(ctx, w, corev1ac.ConfigMap(w.Name, w.Namespace).WithData(w.Spec.Data))
		return ctrl.Done(), err
	}
	children = ownMaps(p.widgets(spec).Handle)
}

func (p *process) launch(opts controller.RunOptions) {
	log := funcr.New(func(_, line string) { p.env.logs.add(line) }, funcr.Options{Verbosity: 1})
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), log))
	result := make(chan error, 1)
	go func() { result <- p.Run(ctx, opts) }()
	p.cancel, p.wait = cancel, sync.OnceValue(func() error { return testcluster.Receive(p.env, result, "the end of Run") })
	p.env.Cleanup(func() {
		cancel()
		_ = p.wait() // a test that cares has checked it
	})
}

// start runs the group, and waits until it has done all there is to do.
func (p *process) start() *process {
	p.env.Helper()
	p.launch(controller.RunOptions{})
	p.settle()
	return p
}

func (p *process) settle() {
	p.env.Helper()
	testcluster.Eventually(p.env, func() error {
		if idle, err := p.Idle(p.env.Context()); !idle {
			return errors.Join(errors.New("not idle"), err, p.Ready())
		}
		return nil
	})
}

func (p *process) stop() {
	p.env.Helper()
	p.cancel()
	p.env.must(p.wait())
}

// outage runs fn while the watches are down, and makes the caches list again.
func (e *env) outage(fn func()) {
	release := e.proxy.HoldWatches(anyWatch)
	defer release()
	fn()
	if e.proxy.Relist(anyWatch) == 0 {
		e.Fatal("no watch was open")
	}
}

func resourceOf[K cache.Object](e *env, kind cache.Kind[K]) dynamic.ResourceInterface {
	all := e.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Resource})
	if kind.Namespaced {
		return all.Namespace(e.ns)
	}
	return all
}

// create makes an object from its name and the JSON of everything else.
func create[K cache.Object](e *env, kind cache.Kind[K], name, content string) *unstructured.Unstructured {
	e.Helper()
	obj := &unstructured.Unstructured{}
	e.must(json.Unmarshal([]byte(content), &obj.Object))
	obj.SetGroupVersionKind(schema.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind})
	obj.SetName(name)
	obj, err := resourceOf(e, kind).Create(e.Context(), obj, metav1.CreateOptions{})
	e.must(err)
	return obj
}

// patch may be called from a reconcile, so it does not end the goroutine.
func patch[K cache.Object](e *env, kind cache.Kind[K], name, content string, subresource ...string) {
	e.Helper()
	if _, err := resourceOf(e, kind).Patch(e.Context(), name, types.MergePatchType, []byte(content), metav1.PatchOptions{}, subresource...); err != nil {
		e.Error(err)
	}
}

func remove[K cache.Object](e *env, kind cache.Kind[K], name string) {
	e.Helper()
	e.must(resourceOf(e, kind).Delete(e.Context(), name, metav1.DeleteOptions{}))
}

func exists[K cache.Object](e *env, kind cache.Kind[K], name string) bool {
	_, err := resourceOf(e, kind).Get(e.Context(), name, metav1.GetOptions{})
	return err == nil
}

func getRaw[K cache.Object](e *env, kind cache.Kind[K], name string) *unstructured.Unstructured {
	e.Helper()
	obj, err := resourceOf(e, kind).Get(e.Context(), name, metav1.GetOptions{})
	e.must(err)
	return obj
}

func get[T any, K interface {
	*T
	cache.Object
}](e *env, kind cache.Kind[K], name string) K {
	e.Helper()
	obj := K(new(T))
	e.must(runtime.DefaultUnstructuredConverter.FromUnstructured(getRaw(e, kind, name).Object, obj))
	return obj
}

// condition returns "status reason" of a Widget's condition.
func (e *env) condition(name, conditionType string) string {
	e.Helper()
	if c := meta.FindStatusCondition(get(e, widgets, name).Status.Conditions, conditionType); c != nil {
		return fmt.Sprint(c.Status, " ", c.Reason)
	}
	return "absent"
}

// journal is a list that any goroutine may append to.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

// add returns the new length.
func (j *journal[T]) add(entry T) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	return len(j.entries)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal[T]) len() int { return len(j.all()) }

// gate holds reconciles up until the test opens it.
type gate struct {
	reached chan struct{}
	opened  chan struct{}
	open    func()
}

func (e *env) gate() *gate {
	g := &gate{reached: make(chan struct{}, 1000), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(e.Context(), g.open)
	return g
}

func (g *gate) hold() {
	g.reached <- struct{}{}
	<-g.opened
}

func (g *gate) await(e *env) {
	e.Helper()
	testcluster.Receive(e, g.reached, "a reconcile at the gate")
}

func (e *env) eventsThatSay(text string) []eventsv1.Event {
	e.Helper()
	events, err := e.cluster.Client.EventsV1().Events(e.ns).List(e.Context(), metav1.ListOptions{})
	e.must(err)
	return slices.DeleteFunc(events.Items, func(event eventsv1.Event) bool { return !strings.Contains(event.Note, text) })
}
