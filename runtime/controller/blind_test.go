package controller_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// fullList is a list of a whole cache, and audit is one of a single name.
var (
	fullList = match{Verb: "list", Func: func(r faultRequest) bool { return r.Name == "" }}
	audit    = match{Verb: "list", Func: func(r faultRequest) bool { return r.Name != "" }}
)

// ownKind returns Widget in a group of the test's own, whose CRD it may change.
func (e *env) ownKind() cache.Kind[*Widget] {
	kind := widgets
	kind.Group = e.ns + ".example.com"
	return kind
}

// freezeWatches holds the events of the open watches for good. One that has an event
// to deliver then seems open even if the server has ended it.
func (e *env) freezeWatches() {
	now := time.Now()
	e.proxy.HoldWatches(match{Verb: "watch", Func: func(r faultRequest) bool { return r.Time.Before(now) }})
}

// survivor is a controller that lives through a restore of etcd, in a namespace of its own.
type survivor struct {
	*env
	*process
	calls journal[string]
}

// newSurvivor makes the objects that the snapshot will hold, and declares their controller.
func newSurvivor(t *testing.T, c *testcluster.Cluster) *survivor {
	s := &survivor{env: newEnv(t, c)}
	for _, name := range []string{"edited", "removed", "replaced", "untouched"} {
		create(s.env, widgets, name, `{"spec":{"size":1}}`)
	}
	s.process = s.env.process()
	var children *maps
	spec := lifecycle(&s.calls, nil)
	record := spec.Reconcile
	spec.Trigger.Generation = true
	spec.Reconcile = func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		data := map[string]string{"size": fmt.Sprint(w.Spec.Size)}
		if _, err := children.Apply(ctx, w, corev1ac.ConfigMap(w.Name+string(w.UID), "").WithData(data)); err != nil {
			return ctrl.Result{}, err
		}
		return record(ctx, w)
	}
	children = ownMaps(s.widgets(spec).Handle)
	return s
}

// change does what the restore will undo.
func (s *survivor) change() {
	patch(s.env, widgets, "edited", `{"spec":{"size":2}}`)
	remove(s.env, widgets, "removed")
	remove(s.env, widgets, "replaced")
	create(s.env, widgets, "replaced", `{"spec":{"size":2}}`)
	create(s.env, widgets, "added", `{"spec":{"size":2}}`)
}

// expectInStep checks the calls since the restore, which are those after the first skip.
func (s *survivor) expectInStep(skip int) {
	s.Helper()
	s.settle()
	calls := s.calls.all()[skip:]
	for _, want := range []string{
		"reconcile edited 3", "reconcile removed 1", "reconcile replaced 1", "deleted replaced 2", "deleted added 2",
	} {
		if !slices.Contains(calls, want) {
			s.Fatalf("%q is not among %q", want, calls)
		}
	}
	s.equal("the log names the restore", s.logged("went backward", "widgets"), true)

	child := "edited" + string(get(s.env, widgets, "edited").UID)
	s.equal("the child", get(s.env, configMaps, child).Data["size"], "3")
	remove(s.env, configMaps, child)
	s.until("the child is made again", func() bool { return exists(s.env, configMaps, child) })
}

// One restore serves all cases, because it takes a restart of the server.
func TestG15ARestoreOfEtcd(t *testing.T) {
	t.Parallel()
	for _, path := range []testcluster.Path{testcluster.List, testcluster.Streaming} {
		t.Run(string(path), func(t *testing.T) { testRestore(t, testcluster.Restorable(t, path)) })
	}
}

func testRestore(t *testing.T, c *testcluster.Cluster) {
	leader, aware, unaware, connected := newSurvivor(t, c), newSurvivor(t, c), newSurvivor(t, c), newSurvivor(t, c)
	all := []*survivor{leader, aware, unaware, connected}
	elected := make(chan struct{})
	leader.start()
	connected.AuditEvery(200 * time.Millisecond)
	connected.start()
	aware.launch(controller.RunOptions{Elected: elected})
	unaware.launch(controller.RunOptions{Elected: elected})
	unaware.proxy.Inject(audit, fault{Status: http.StatusInternalServerError})

	snapshot, err := c.Etcd.Snapshot(t.Context())
	leader.must(err)
	create(leader.env, secrets, "busy", `{}`)
	for i := range 200 { // more versions than the restored server will use up
		patch(leader.env, secrets, "busy", fmt.Sprintf(`{"stringData":{"n":"%d"}}`, i))
	}
	for _, s := range all {
		s.change()
		s.until("it has seen the changes", func() bool { return s.InStep(t.Context()) })
	}
	leader.settle()
	connected.settle()
	before := []int{leader.calls.len(), connected.calls.len()}

	connected.freezeWatches()
	patch(connected.env, widgets, "untouched", `{"metadata":{"labels":{"held":"back"}}}`)
	var heal []func()
	for _, s := range all {
		heal = append(heal, s.proxy.Partition())
	}
	leader.must(c.Etcd.Restore(t.Context(), c.Server, snapshot))
	for i, s := range all {
		patch(s.env, widgets, "edited", `{"spec":{"size":3}}`) // with the generation of the edit that was undone
		heal[i]()
	}

	leader.expectInStep(before[0])
	aware.until("the standby is in step", func() bool { return aware.InStep(t.Context()) })
	close(elected)
	for _, s := range []*survivor{aware, unaware} {
		s.expectInStep(0)
		undone := func(call string) bool { return call == "reconcile edited 2" || call == "reconcile added 2" }
		s.equal("a new leader acts on what was undone", slices.ContainsFunc(s.calls.all(), undone), false)
	}
	connected.expectInStep(before[1])
}

// No version goes backward here. The bump takes the server past two of the caches, which must
// list again. Later writes take it past the other two, whose watches resume as if all were well.
func TestG15ARestoreWhoseVersionsOvertakeTheCaches(t *testing.T) {
	t.Parallel()
	c := testcluster.Restorable(t, testcluster.Streaming)
	type replica struct {
		*env
		*process
		calls journal[string]
		heal  func()
	}
	newReplica := func() *replica {
		r := &replica{env: newEnv(t, c)}
		create(r.env, widgets, "a", `{"spec":{"size":1}}`)
		spec := lifecycle(&r.calls, nil)
		spec.Trigger.Generation = true
		r.process = r.env.process()
		r.widgets(spec)
		return r
	}
	inStep := func(r *replica) { r.until("it is in step", func() bool { return r.InStep(t.Context()) }) }
	expect := func(r *replica, call string) {
		r.until(call, func() bool { return slices.Contains(r.calls.all(), call) })
	}
	leader, standby, sampling, unaware := newReplica(), newReplica(), newReplica(), newReplica()
	elected := make(chan struct{})
	leader.start()
	standby.launch(controller.RunOptions{Elected: elected})
	sampling.AuditEvery(100 * time.Millisecond)
	sampling.start()
	unaware.launch(controller.RunOptions{Elected: elected})
	unaware.proxy.Inject(audit, fault{Status: http.StatusInternalServerError})

	snapshot, err := c.Etcd.Snapshot(t.Context())
	leader.must(err)
	patch(leader.env, widgets, "a", `{"spec":{"size":2}}`)
	create(standby.env, widgets, "added", `{}`)
	leader.settle()
	inStep(standby)
	leader.heal, standby.heal = leader.proxy.Partition(), standby.proxy.Partition()
	leader.must(c.Etcd.Bump(t.Context(), 300))
	for _, r := range []*replica{sampling, unaware} {
		create(r.env, widgets, "passing", `{}`)
		inStep(r)
		remove(r.env, widgets, "passing")
		inStep(r)
		r.heal = r.proxy.Partition()
	}

	leader.must(c.Etcd.RestoreBumped(t.Context(), c.Server, snapshot, 100))
	for _, r := range []*replica{leader, sampling, unaware} {
		patch(r.env, widgets, "a", `{"spec":{"size":3}}`)
	}
	leader.must(c.Etcd.Bump(t.Context(), 300))
	for _, r := range []*replica{leader, standby, sampling, unaware} {
		r.heal()
	}

	expect(leader, "reconcile a 3")
	expect(sampling, "reconcile a 3")
	inStep(standby)
	close(elected)
	expect(standby, "deleted added 0")
	expect(unaware, "reconcile a 3")
	for _, r := range []*replica{sampling, unaware} {
		r.until("the log names the restore", func() bool { return r.logged("were reused", "widgets") })
	}
}

func TestG8AStandbysRelistDoesNotDeleteASuccessorsPredecessorAgain(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t, testcluster.List)
	e, behind := newEnv(t, c), newEnv(t, c)
	behind.ns = e.ns
	var led, followed journal[string]
	create(e, widgets, "a", `{"spec":{"size":1}}`)
	leader, standby := e.process(), behind.process()
	leader.widgets(lifecycle(&led, nil))
	standby.widgets(lifecycle(&followed, nil))
	leader.start()
	elected := make(chan struct{})
	standby.launch(controller.RunOptions{Elected: elected})
	inStep := func() bool { return standby.InStep(t.Context()) && behind.proxy.Count(match{Verb: "watch"}) > 0 }
	behind.until("it is in step", inStep)
	behind.outage(func() {
		remove(e, widgets, "a")
		leader.settle()
		create(e, widgets, "a", `{"spec":{"size":2}}`)
		leader.settle()
	})
	behind.until("it is in step again", inStep)
	leader.stop()
	close(elected)
	standby.settle()
	e.equal("the first leader's calls", led.all(), []string{"reconcile a 1", "deleted a 1", "reconcile a 2"})
	e.equal("the second's", followed.all(), []string{"reconcile a 2"})
}

// withSize returns a CRD whose spec.size has that schema, or is pruned if it is nil.
func withSize(kind cache.Kind[*Widget], size *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.CustomResourceDefinition {
	spec := apiextensionsv1.JSONSchemaProps{Type: "object"}
	if size != nil {
		spec.Properties = map[string]apiextensionsv1.JSONSchemaProps{"size": *size}
	}
	crd := crdOf(kind)
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"spec": spec}
	return crd
}

func TestG15ACRDThatGainsADefault(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := e.ownKind()
		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		create(e, kind, "bare", `{"spec":{}}`)
		create(e, kind, "set", `{"spec":{"size":1}}`)
		var calls journal[string]
		spec := lifecycle(&calls, nil)
		spec.Trigger.Generation = true
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}), spec)
		p.start()

		e.outage(func() {
			size := &apiextensionsv1.JSONSchemaProps{Type: "integer", Default: &apiextensionsv1.JSON{Raw: []byte("7")}}
			e.must(e.cluster.ApplyCRDs(e.Context(), withSize(kind, size)))
			e.until("the default is served", func() bool { return get(e, kind, "bare").Spec.Size == 7 })
		})
		e.until("it is reconciled again", func() bool { return calls.len() > 2 })
		p.settle()
		e.equal("calls", calls.all()[2:], []string{"reconcile bare 7"})
		e.equal("the log says so", e.logged("read differently"), true)
	})
}

// The reply and the event of the write have the default already, so the next list finds nothing new.
func TestG15ADefaultThatComesWithTheReconcilesOwnWrite(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := e.ownKind()
		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		create(e, kind, "bare", `{"spec":{}}`)
		var calls journal[string]
		spec := lifecycle(&calls, nil)
		reconcile, defaulted := spec.Reconcile, make(chan struct{})
		spec.Status, spec.Trigger.Generation = true, true
		spec.Reconcile = func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			result, err := reconcile(ctx, w)
			select {
			case <-defaulted:
			case <-ctx.Done():
			}
			w.Status.ObservedGeneration = w.Generation
			return result, err
		}
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}), spec)
		p.launch(controller.RunOptions{})
		e.until("it is being reconciled", func() bool { return calls.len() > 0 })

		e.freezeWatches()
		size := &apiextensionsv1.JSONSchemaProps{Type: "integer", Default: &apiextensionsv1.JSON{Raw: []byte("7")}}
		e.must(e.cluster.ApplyCRDs(e.Context(), withSize(kind, size)))
		e.until("the default is served", func() bool { return get(e, kind, "bare").Spec.Size == 7 })
		close(defaulted)
		e.until("the status is saved", func() bool { return get(e, kind, "bare").Status.ObservedGeneration == 1 })
		e.proxy.Relist(anyWatch)
		e.until("it is reconciled again", func() bool { return slices.Contains(calls.all(), "reconcile bare 7") })
	})
}

// The watch is held, so no relist is forced on the cache: it has to notice by itself.
func TestG15ASchemaThatFixesAnUnreadableObject(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := e.ownKind()
		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		create(e, kind, "bad", `{"spec":{"size":"large"}}`)
		var calls journal[string]
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}), lifecycle(&calls, nil))
		p.AuditEvery(100 * time.Millisecond)
		p.start()

		e.freezeWatches()
		create(e, kind, "held", `{}`)
		e.must(e.cluster.ApplyCRDs(e.Context(), withSize(kind, nil)))
		e.until("it is reconciled", func() bool { return slices.Contains(calls.all(), "reconcile bad 0") })
	})
}

func TestG15AForgedDeletionIsUndoneWithNoSignOfLife(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var calls journal[string]
		p := e.process()
		c := p.widgets(lifecycle(&calls, nil))
		create(e, widgets, "a", `{}`)
		create(e, widgets, "b", `{}`)
		p.AuditEvery(100 * time.Millisecond)
		p.start()

		e.proxy.Inject(match{Verb: "delete"}, faultproxy.ObjectNotFound("widgets", "a"))
		e.equal("it is taken for deleted", apierrors.IsNotFound(c.Client().Delete(e.Context(), get(e, widgets, "a"))), true)
		e.until("it is reconciled again", func() bool { return calls.len() > 2 })
		e.equal("calls, and the log", []any{calls.all()[2:], e.logged("taken for deleted")}, []any{[]string{"reconcile a 0"}, true})
	})
}

func TestG15AuditsOfAHealthyCacheCauseNothing(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "bad", `{"spec":{"size":"<large>"}}`)
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.withMap(widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: done[*Widget]})
		controller.Reads(p.Handle("widget"), cache.Metadata(secrets, cache.Options{Namespace: cache.AllNamespaces, LabelSelector: "none"}))
		p.AuditEvery(5 * time.Millisecond)
		p.start()

		e.proxy.Reset()
		for i := range 20 {
			patch(e, widgets, "a", fmt.Sprintf(`{"spec":{"data":{"n":"%d"}}}`, i))
			e.until("it is applied", func() bool { return get(e, configMaps, "a").Data["n"] == fmt.Sprint(i) })
		}
		for _, resource := range []string{"widgets", "configmaps", "secrets"} {
			answered := audit
			answered.Resource, answered.Code = resource, http.StatusOK
			e.until(resource+" are audited", func() bool { return e.proxy.Count(answered) > 3 })
		}
		e.equal("lists and watches", e.proxy.Count(fullList)+e.proxy.Count(anyWatch), 0)
	})
}

func TestG15AReplyThatIsNoListEmptiesNoCache(t *testing.T) {
	for name, answer := range map[string]fault{
		"a 404":         faultproxy.PageNotFound(),
		"a 403":         {Status: http.StatusForbidden},
		"a 200 of JSON": {Status: http.StatusOK, Body: `{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Success"}`},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				create(e, widgets, "a", `{}`)
				var calls journal[string]
				p := e.process()
				c := controller.New(p.Group, "widget", cache.Whole(widgets, cache.Options{Optional: true}), lifecycle(&calls, nil))
				p.DetachAfter(time.Nanosecond)
				p.start()

				e.proxy.Reset()
				// A 403 is for the kind alone. A proxy answers for discovery too.
				outage := e.proxy.Inject(match{Func: func(r faultRequest) bool {
					return r.Resource != "" || answer.Status != http.StatusForbidden
				}}, answer)
				e.proxy.CutWatches(anyWatch)
				e.until("it has tried again", func() bool { return e.proxy.Count(anyWatch) > 2 })
				e.equal("available, and objects", []any{c.Cache().Available(), c.Cache().Len()}, []any{true, 1})
				outage.Remove()
				p.settle()
				e.equal("calls", calls.all(), []string{"reconcile a 0"})
			})
		})
	}
}
