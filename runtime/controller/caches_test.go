package controller_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1informers "k8s.io/client-go/informers/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG13OneBadObject(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "early", `{"spec":{"size":"large"}}`)
		create(e, widgets, "late", `{"spec":{"size":1}}`)
		var calls journal[string]
		p := e.process()
		c := p.widgets(lifecycle(&calls, nil))
		p.start()
		e.must(p.Ready())
		watches := e.proxy.Requests(anyWatch)
		streamed := watches[len(watches)-1].Streaming()
		e.equal("the cache was filled by streaming", streamed, e.cluster.Path == testcluster.Streaming)

		patch(e, widgets, "late", `{"spec":{"size":"large"}}`)
		create(e, widgets, "good", `{}`)
		p.settle()
		e.outage(func() {})
		for _, name := range []string{"early", "late"} {
			_, err := c.Cache().Get(e.key(name))
			if !errors.Is(err, cache.ErrUnreadable) || !strings.Contains(err.Error(), "spec.size") || !e.logged(e.ns+"/"+name, "cannot be read") {
				e.Errorf("%s is not reported: %v", name, err)
			}
		}
		listed, err := c.Cache().List(nil)
		e.must(err)
		e.equal("listed, with the last readable state", []any{len(listed), listed[1].Name, listed[1].Spec.Size}, []any{2, "late", int32(1)})

		patch(e, widgets, "early", `{"spec":{"size":2}}`)
		p.settle()
		remove(e, widgets, "late")
		p.settle()
		e.equal("calls", calls.all(), []string{"reconcile late 1", "reconcile good 0", "reconcile early 2", "deleted late 1"})
	})
}

func TestG14StartupExplainsItself(t *testing.T) {
	onBothPaths(t, func(e *env) {
		user, err := e.cluster.User(e.Context(), e.ns)
		e.must(err)
		e.proxy = e.cluster.Proxy(e, user)
		kind := widgets
		kind.Group = e.ns + ".example.com"
		grant := func(verbs ...string) {
			e.must(e.cluster.Grant(e.Context(), e.ns, "", testcluster.Rule(kind.Group, "widgets", verbs...)))
		}
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}), widgetSpec{Reconcile: done[*Widget], Ready: "Ready"})
		p.launch(controller.RunOptions{})
		explains := func(parts ...string) {
			e.Helper()
			e.until(fmt.Sprint("it says ", parts), func() bool {
				err := p.Ready()
				return err != nil && e.logged(parts...) && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) })
			})
		}

		explains("cannot list resource", "cannot watch resource", "widgets."+kind.Group, "grant verb")
		grant("list")
		explains("install its CRD", "widgets."+kind.Group)
		e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
		create(e, kind, "a", `{}`)
		e.until("only watch is missing", func() bool {
			err := p.Ready()
			return strings.Contains(err.Error(), `grant verb "watch"`) && !strings.Contains(err.Error(), `"list"`)
		})
		e.equal("reconciles so far", p.reconciles.len(), 0)

		grant("watch")
		e.until("a refused write is explained", func() bool { return e.logged("Reconcile failed", "widgets/status", "grant verb") })
		e.must(p.Ready())
		e.must(e.cluster.Grant(e.Context(), e.ns, "", testcluster.Rule(kind.Group, "widgets/status", "patch")))
		e.until("it is ready", func() bool { return len(get(e, kind, "a").Status.Conditions) == 1 })
	})
}

func TestAnOptionalKindAttachesAndDetaches(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := widgets
		kind.Group = e.ns + ".example.com"
		var calls journal[string]
		p := e.process()
		c := controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{Optional: true}), lifecycle(&calls, nil))
		p.start()
		for round := range 2 {
			e.must(p.Ready())
			if _, err := c.Cache().Get(e.key("a")); c.Cache().Available() || !apierrors.IsNotFound(err) {
				e.Fatalf("a missing kind is available, or reads as %v", err)
			}
			e.must(e.cluster.ApplyCRDs(e.Context(), crdOf(kind)))
			create(e, kind, "a", fmt.Sprintf(`{"spec":{"size":%d}}`, round))
			e.until("it is attached", func() bool {
				return c.Cache().Available() && slices.Contains(calls.all(), fmt.Sprint("reconcile a ", round))
			})
			crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
			e.must(e.cluster.Dynamic.Resource(crds).Delete(e.Context(), crdOf(kind).Name, metav1.DeleteOptions{}))
			e.until("it is detached", func() bool { return !c.Cache().Available() && c.Cache().Len() == 0 })
		}
	})
}

type podInfo struct {
	name, node string
	tags       []string
}

func projectPod(pod *corev1.Pod) (*podInfo, error) {
	switch pod.Spec.NodeName {
	case "failing":
		return nil, errors.New("no such node")
	case "panicking":
		panic("boom")
	}
	return &podInfo{name: pod.Name, node: pod.Spec.NodeName, tags: []string{"clean"}}, nil
}

func TestProjections(t *testing.T) {
	onBothPaths(t, func(e *env) {
		for name, node := range map[string]string{"a": "n1", "b": "n1", "c": "n2", "d": "failing", "e": "panicking"} {
			create(e, pods, name, podJSON(node))
		}
		var deleted journal[string]
		p := e.process()
		source := func() cache.Source[*corev1.Pod, *podInfo] {
			return cache.Projected(pods, projectPod, cache.Options{PageSize: 2})
		}
		c := controller.New(p.Group, "pod", source(), controller.Spec[*podInfo]{
			Reconcile: func(_ context.Context, pod *podInfo) (ctrl.Result, error) {
				pod.tags[0] = "dirty"
				return ctrl.Done(), nil
			},
			Finalizer: finalizer, Finalize: done[*podInfo],
			Deleted: func(_ context.Context, pod *podInfo) error {
				deleted.add(pod.name + " " + pod.node + " " + pod.tags[0])
				return nil
			},
		})
		byNode := cache.NewIndex(c.Cache().Reader, func(pod *podInfo) []string { return []string{pod.node} })
		other := p.widgets(widgetSpec{Options: controller.Options{After: []string{"pod"}}})
		e.equal("the cache is shared", controller.Reads(other.Handle, source()).Reader == c.Cache().Reader, true)
		p.start()
		testcluster.Receive(e, p.Handle("pod").Synced(), "the signal")

		onNode := func(node string) (names string) {
			found, err := byNode.Get(node)
			e.must(err)
			for _, pod := range found {
				names += pod.name
			}
			return names
		}
		e.equal("by node", []string{onNode("n1"), onNode("n2")}, []string{"ab", "c"})
		e.equal("failures are named", []bool{e.logged(e.ns+"/d", "no such node"), e.logged(e.ns+"/e", "boom")}, []bool{true, true})
		for _, list := range e.proxy.Requests(match{Verb: "list", Resource: "pods"}) {
			e.equal("page size", list.Query.Get("limit"), "2")
		}

		patch(e, pods, "a", `{"metadata":{"labels":{"not":"projected"}}}`)
		p.settle()
		e.equal("reconciles", p.reconciles.len(), 3)
		remove(e, pods, "a")
		p.settle()
		e.equal("after a deletion", []any{onNode("n1"), deleted.all()}, []any{"b", []string{"a n1 clean"}})
	})
}

func TestWatches(t *testing.T) {
	onBothPaths(t, func(e *env) {
		elsewhere := &env{T: e.T, cluster: e.cluster, ns: e.cluster.Namespace(e)}
		create(e, widgets, "near", `{"spec":{"refs":[{"name":"s"}]}}`)
		create(e, widgets, "far", `{"spec":{"refs":[{"name":"t"},{"name":"s","namespace":"`+elsewhere.ns+`"}]}}`)
		p := e.process()
		c := p.widgets(widgetSpec{Trigger: controller.Trigger[*Widget]{Generation: true, Labels: true}})
		watched := controller.Watches(c.Handle, cache.Metadata(secrets, cache.Options{Namespace: cache.AllNamespaces, LabelSelector: "test=" + e.ns}),
			controller.WatchOptions[*metav1.PartialObjectMetadata]{Refs: []controller.Ref{{Name: ".spec.refs[].name", Namespace: ".spec.refs[].namespace"}}})
		controller.Watches(c.Handle, cache.Whole(configMaps, cache.Options{}), controller.WatchOptions[*corev1.ConfigMap]{
			Trigger: controller.Trigger[*corev1.ConfigMap]{Func: func(old, updated *corev1.ConfigMap) bool { return old.Data["for"] != updated.Data["for"] }},
			Map: func(m *corev1.ConfigMap) ([]ctrl.Key, error) {
				if m.Data["for"] == "" {
					return nil, errors.New("cannot tell")
				}
				return []ctrl.Key{e.key(m.Data["for"])}, nil
			},
		})
		p.start()

		secret := `{"metadata":{"labels":{"test":"` + e.ns + `"},"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"hunter2"}},"stringData":{"p":"hunter2"}}`
		for _, step := range []struct {
			name, want string
			change     func()
		}{
			{"a referenced object", "near", func() { create(e, secrets, "s", secret) }},
			{"one in another namespace", "far", func() { create(elsewhere, secrets, "s", secret) }},
			{"a name from another list item", "", func() { create(elsewhere, secrets, "t", secret) }},
			{"a change of content", "near", func() { patch(e, secrets, "s", `{"stringData":{"p":"new"}}`) }},
			{"a deletion", "far", func() { remove(elsewhere, secrets, "s") }},
			{"a mapped object", "near", func() { create(e, configMaps, "m", `{"data":{"for":"near"}}`) }},
			{"its old and new state", "far near", func() { patch(e, configMaps, "m", `{"data":{"for":"far"}}`) }},
			{"a filtered update", "", func() { patch(e, configMaps, "m", `{"data":{"other":"x"}}`) }},
			{"a failed mapping", "far near", func() { create(e, configMaps, "odd", `{}`) }},
			{"an annotation", "", func() { patch(e, widgets, "near", `{"metadata":{"annotations":{"a":"b"}}}`) }},
			{"a label", "near", func() { patch(e, widgets, "near", `{"metadata":{"labels":{"a":"b"}}}`) }},
			{"the spec", "far", func() { patch(e, widgets, "far", `{"spec":{"size":1}}`) }},
		} {
			before := p.reconciles.len()
			step.change()
			p.settle()
			var names []string
			for _, reconcile := range p.reconciles.all()[before:] {
				names = append(names, reconcile.Key.Name)
			}
			slices.Sort(names)
			e.equal("reconciles after "+step.name, strings.Join(names, " "), step.want)
		}

		cached, err := watched.Get(e.key("s"))
		e.must(err)
		live, err := watched.Live(e.Context(), e.key("s"))
		e.must(err)
		e.equal("cached annotations, and live data", []any{len(cached.Annotations), string(live.Data["p"])}, []any{0, "new"})
	})
}

func TestAnInformerThatIsHandedIn(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{"spec":{"data":{"k":"v"}}}`)
		informer := corev1informers.NewConfigMapInformer(e.cluster.Client, e.ns, 0, nil)
		go informer.RunWithContext(e.Context())
		p := e.process(func(o *controller.GroupOptions) {
			o.Informers = []cache.Informer{{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Informer: informer}}
		})
		p.withMap(widgetSpec{})
		p.start()
		patch(e, configMaps, "a", `{"data":{"k":"drift"}}`)
		p.settle()
		e.equal("data, reconciles, watches of our own",
			[]any{get(e, configMaps, "a").Data["k"], p.reconciles.len(), e.proxy.Count(match{Verb: "watch", Resource: "configmaps"})}, []any{"v", 2, 0})
	})
}

func TestPermissionsAreEnough(t *testing.T) {
	onBothPaths(t, func(e *env) {
		spec := widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: done[*Widget]}
		draft := e.process()
		draft.withMap(spec)
		var rules []rbacv1.PolicyRule
		var table []string
		for _, p := range draft.Permissions() {
			rules = append(rules, testcluster.Rule(p.Group, p.Resource, p.Verb))
			table = append(table, p.Verb+" "+p.Resource)
		}
		e.equal("permissions", strings.Join(table, ", "), "create configmaps, delete configmaps, get configmaps, list configmaps, patch configmaps, watch configmaps, "+
			"create events, patch events, get widgets, list widgets, patch widgets, watch widgets, update widgets/finalizers, patch widgets/status")

		user, err := e.cluster.User(e.Context(), e.ns, rules...)
		e.must(err)
		e.proxy = e.cluster.Proxy(e, user)
		p := e.process()
		p.withMap(spec)
		create(e, widgets, "a", `{}`)
		create(e, widgets, "blocked", `{}`)
		create(e, configMaps, "blocked", `{}`)
		p.start()
		e.equal("conditions, and refusals", []any{e.condition("a", "Ready"), e.condition("blocked", "Ready"), e.proxy.Count(match{Code: 403})},
			[]any{"True Reconciled", "False NotOurs", 0})
	})
}

func TestRunOnce(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.withMap(widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: done[*Widget]})
		create(e, widgets, "a", `{}`)
		create(e, widgets, "b", `{}`)
		e.must(second(p.RunOnce(e.Context(), "widget", e.key("a"))))
		e.equal("conditions", []string{e.condition("a", "Ready"), e.condition("b", "Ready")}, []string{"True Reconciled", "absent"})
		remove(e, widgets, "a")
		e.must(second(p.RunOnce(e.Context(), "widget", e.key("a"))))
		e.equal("exists, and watches", []any{exists(e, widgets, "a"), e.proxy.Count(anyWatch)}, []any{false, 0})
	})
}

func TestAServerRestartLosesNothing(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Private(t, testcluster.Streaming))
	var calls journal[string]
	p := e.process()
	p.widgets(lifecycle(&calls, nil))
	create(e, widgets, "a", `{"spec":{"size":1}}`)
	p.start()
	release := e.proxy.HoldWatches(anyWatch)
	remove(e, widgets, "a")
	create(e, widgets, "a", `{"spec":{"size":2}}`)
	e.proxy.CutWatches(anyWatch)
	e.must(e.cluster.Restart(e.Context(), nil))
	release()
	p.settle()
	e.equal("calls", calls.all(), []string{"reconcile a 1", "deleted a 1", "reconcile a 2"})
}
