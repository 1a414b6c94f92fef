package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

var anyDelete = match{Verb: "delete"}

func (e *env) replacing(policy metav1.DeletionPropagation) *process {
	return keepObject(e.process(), statefulSetKind, controller.OwnsOptions[*appsv1.StatefulSet]{Replace: policy}, typedStatefulSet).start()
}

func (e *env) storage() string {
	return get(e, statefulSetKind, "a").Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String()
}

func (p *process) failures() int {
	return len(slices.DeleteFunc(p.outcomes.all(), func(o controller.Outcome) bool { return o.Err == nil }))
}

// collectablePod creates a Pod of owner, and waits until the garbage collector knows it.
func (e *env) collectablePod(owner *appsv1.StatefulSet) metav1.Object {
	pod := create(e, pods, "a-0", fmt.Sprintf(`{"spec":{"containers":[{"name":"db","image":"db:1"}]},"metadata":{"labels":{"app":"db"},
		"ownerReferences":[{"apiVersion":"apps/v1","kind":"StatefulSet","name":"a","uid":%q,"controller":true,"blockOwnerDeletion":true}]}}`, owner.UID))
	// The collector treats only the dependents that it has seen. Its watch of Pods is in order.
	create(e, pods, "later", `{"spec":{"containers":[{"name":"c","image":"i"}]},"metadata":{
		"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"gone","uid":"gone"}]}}`)
	e.until("the collector has seen the Pods", func() bool { return !exists(e, pods, "later") })
	return pod
}

func TestG7ReplacingKeepsThePods(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Private(t, testcluster.List))
	e.must(e.cluster.StartGarbageCollector(e.Context()))
	create(e, widgets, "a", `{}`)
	p := e.replacing(metav1.DeletePropagationOrphan)
	old := get(e, statefulSetKind, "a")
	pod := e.collectablePod(old)

	patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
	e.until("there is a new StatefulSet", func() bool {
		set, err := resourceOf(e, statefulSetKind).Get(e.Context(), "a", metav1.GetOptions{})
		return err == nil && set.GetUID() != old.UID
	})
	p.settle()
	kept := get(e, pods, "a-0")
	e.equal("storage, condition and failures", []any{e.storage(), e.condition("a", "Ready"), p.failures()}, []any{"2Gi", "True Reconciled", 0})
	e.equal("the Pod's UID, owners and deletion", []any{kept.UID, len(kept.OwnerReferences), kept.DeletionTimestamp == nil}, []any{pod.GetUID(), 0, true})
}

func TestG7ReplacingInTheForegroundWaitsForThePods(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testcluster.Private(t, testcluster.List))
	e.must(e.cluster.StartGarbageCollector(e.Context()))
	create(e, widgets, "a", `{}`)
	p := e.replacing(metav1.DeletePropagationForeground)
	e.collectablePod(get(e, statefulSetKind, "a"))
	patch(e, pods, "a-0", `{"metadata":{"finalizers":["other.io/x"]}}`)

	patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
	e.until("the Pod is being deleted", func() bool { return get(e, pods, "a-0").DeletionTimestamp != nil })
	p.settle()
	e.equal("while the Pod lingers", []string{e.storage(), e.condition("a", "Ready")}, []string{"1Gi", "False Replacing"})

	patch(e, pods, "a-0", `{"metadata":{"finalizers":null}}`)
	e.until("it is replaced", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
	e.equal("storage, the Pod and failures", []any{e.storage(), exists(e, pods, "a-0"), p.failures()}, []any{"2Gi", false, 0})
}

func TestG7ReplacingSurvivesACrash(t *testing.T) {
	onBothPaths(t, func(e *env) {
		collect := func() { patch(e, statefulSetKind, "a", `{"metadata":{"finalizers":null}}`) }
		create(e, widgets, "a", `{}`)
		p := e.replacing(metav1.DeletePropagationOrphan)
		patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
		p.settle()
		e.equal("condition, finalizers and failures", []any{e.condition("a", "Ready"), get(e, statefulSetKind, "a").Finalizers, p.failures()},
			[]any{"False Replacing", []string{"orphan"}, 0})
		p.stop()

		p = e.replacing(metav1.DeletePropagationOrphan)
		e.equal("after a restart while the old one lingers", []any{e.condition("a", "Ready"), e.proxy.Count(anyDelete)}, []any{"False Replacing", 1})
		p.stop()

		collect()
		p = e.replacing(metav1.DeletePropagationOrphan)
		e.equal("after a restart when it has gone", []any{e.condition("a", "Ready"), e.storage()}, []any{"True Reconciled", "2Gi"})

		e.proxy.Inject(anyDelete, fault{Times: 1, Drop: true})
		patch(e, widgets, "a", `{"spec":{"data":{"storage":"3Gi"}}}`)
		e.until("the deletion whose reply is lost", func() bool { return get(e, statefulSetKind, "a").DeletionTimestamp != nil })
		patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
		p.settle()
		collect()
		p.settle()
		e.equal("after the change was undone too late", []any{e.condition("a", "Ready"), e.storage()}, []any{"True Reconciled", "2Gi"})
	})
}

func TestG7ReplacingInOneReconcile(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.replacing(metav1.DeletePropagationBackground)
		patch(e, widgets, "a", `{"spec":{"data":{"image":"db:2"}}}`)
		p.settle()
		e.equal("deletions for a mutable field", e.proxy.Count(anyDelete), 0)

		patch(e, widgets, "a", `{"spec":{"data":{"app":"other"}}}`)
		p.settle()
		waited := slices.ContainsFunc(p.outcomes.all(), func(o controller.Outcome) bool { return !o.Result.IsDone() })
		e.equal("selector, waiting and failures", []any{get(e, statefulSetKind, "a").Spec.Selector.MatchLabels["app"], waited, p.failures()},
			[]any{"other", false, 0})

		e.proxy.Inject(anyDelete, fault{Times: 1, Before: func(faultRequest) {
			patch(e, statefulSetKind, "a", `{"metadata":{"ownerReferences":null}}`)
		}})
		patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
		p.settle()
		e.equal("a child that stops being ours at the last moment", []any{e.storage(), e.condition("a", "Ready")}, []any{"1Gi", "False NotOurs"})
	})
}

func TestG7NothingIsDeletedThatCannotBeReplaced(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.replacing("")
		refused := func(spec, condition, message string) {
			e.Helper()
			patch(e, widgets, "a", `{"spec":`+spec+`}`)
			p.settle()
			e.equal(message, []any{e.condition("a", "Ready"), e.logged(message), e.proxy.Count(anyDelete)}, []any{condition, true, 0})
		}
		refused(`{"data":{"storage":"2Gi"}}`, "False ImmutableField", "add replace=orphan to +ctrlgen:owns")
		patch(e, widgets, "a", `{"spec":{"data":null}}`)
		p.stop()

		p = e.replacing(metav1.DeletePropagationOrphan)
		refused(`{"data":{"app":"other"}}`, "False ImmutableField", "the new selector does not match the old Pods")
		// Kubernetes 1.30 would take a StatefulSet with no image, so the fault is in its replicas.
		refused(`{"data":{"app":null,"storage":"2Gi"},"size":-1}`, "False ImmutableField", "the server would refuse the new one")
		e.proxy.Inject(match{Verb: "create", Resource: "statefulsets"}, fault{Status: http.StatusInternalServerError})
		refused(`{"size":null}`, "False Error", "checking that it can be replaced")
	})
}

func TestG7ReplacingDeletesNoClaims(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		e.replacing("").stop()
		patch(e, statefulSetKind, "a", `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete"}}}`)
		patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
		for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
			e.replacing(policy).stop()
			explained := strings.Contains(e.readyText("a"), "its volume claims would go with it")
			e.equal(string(policy), []any{explained, e.proxy.Count(anyDelete)}, []any{true, 0})
		}
		e.replacing(metav1.DeletePropagationOrphan)
		e.equal("with orphans", e.condition("a", "Ready"), "False Replacing")
	})
}

func TestG7ReplacingKeepsTheReplicasOfAnAutoscaler(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		opts := controller.OwnsOptions[*appsv1.StatefulSet]{Replace: metav1.DeletePropagationOrphan}
		p := keepObject(e.process(), statefulSetKind, opts, func(w *Widget) *appsv1.StatefulSet {
			set := typedStatefulSet(w)
			if w.Spec.Size == 0 {
				set.Spec.Replicas = nil
			}
			return set
		}).start()
		patch(e, statefulSetKind, "a", `{"spec":{"replicas":3}}`, "scale")
		patch(e, widgets, "a", `{"spec":{"data":{"storage":"2Gi"}}}`)
		p.settle()
		explained := strings.Contains(e.readyText("a"), "would stop all Pods but one")
		e.equal("the refusal and deletions", []any{explained, e.proxy.Count(anyDelete)}, []any{true, 0})

		patch(e, widgets, "a", `{"spec":{"size":3}}`)
		p.settle()
		e.equal("with replicas", e.condition("a", "Ready"), "False Replacing")
	})
}

func TestG7ReplacingStrandsNoPodsOfAJob(t *testing.T) {
	onBothPaths(t, func(e *env) {
		start := func(policy metav1.DeletionPropagation) *process {
			return keepObject(e.process(), jobKind, controller.OwnsOptions[*batchv1.Job]{Replace: policy}, func(w *Widget) *batchv1.Job {
				job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, Spec: batchv1.JobSpec{Template: typedPod()}}
				job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
				job.Spec.Template.Spec.Containers[0].Image = w.Spec.Data["image"]
				return job
			}).start()
		}
		create(e, widgets, "a", `{"spec":{"data":{"image":"first"}}}`)
		p := start(metav1.DeletePropagationOrphan)
		e.setData("a", "image", "second")
		p.settle()
		explained := strings.Contains(e.readyText("a"), "would stay with no owner: use replace=background")
		e.equal("the refusal and deletions", []any{explained, e.proxy.Count(anyDelete)}, []any{true, 0})
		p.stop()

		start(metav1.DeletePropagationBackground)
		e.equal("the image after the remedy", get(e, jobKind, "a").Spec.Template.Spec.Containers[0].Image, "second")
	})
}

func TestG7ReplacingAServiceKeepsItsNodePorts(t *testing.T) {
	onBothPaths(t, func(e *env) {
		start := func(class string, nodePort, healthCheck int32) *process {
			opts := controller.OwnsOptions[*corev1.Service]{Replace: metav1.DeletePropagationBackground}
			return keepObject(e.process(), services, opts, func(w *Widget) *corev1.Service {
				return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, Spec: corev1.ServiceSpec{
					Type: "LoadBalancer", LoadBalancerClass: &class, ExternalTrafficPolicy: "Local", HealthCheckNodePort: healthCheck,
					Ports: []corev1.ServicePort{{Port: 80, NodePort: nodePort}},
				}}
			}).start()
		}
		create(e, widgets, "a", `{}`)
		create(e, services, "other", `{"spec":{"type":"NodePort","ports":[{"port":80}]}}`)
		start("example.com/old", 0, 0).stop()
		old := get(e, services, "a").Spec

		start("example.com/new", get(e, services, "other").Spec.Ports[0].NodePort, old.HealthCheckNodePort).stop()
		explained := strings.Contains(e.readyText("a"), "already allocated")
		e.equal("the refusal of another's port, and deletions", []any{explained, e.proxy.Count(anyDelete)}, []any{true, 0})

		start("example.com/new", old.Ports[0].NodePort, old.HealthCheckNodePort)
		e.equal("the condition", e.readyText("a"), "True Reconciled")
		spec := get(e, services, "a").Spec
		e.equal("the class and the ports", []any{*spec.LoadBalancerClass, spec.Ports[0].NodePort, spec.HealthCheckNodePort},
			[]any{"example.com/new", old.Ports[0].NodePort, old.HealthCheckNodePort})
	})
}

// A custom kind may hold data, whatever its name.
func TestReplacingIsAdvisedByGroupAndKind(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := namespacedKind[*Widget](testGroup, "Service", "lookalikes", false)
		crd := crdOf(kind)
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"spec": {
			Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"size": {Type: "integer"}},
			XValidations: apiextensionsv1.ValidationRules{{Rule: "self == oldSelf"}},
		}}
		e.must(e.cluster.ApplyCRDs(e.Context(), crd))
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		p := keepObject(e.process(), kind, controller.OwnsOptions[*Widget]{}, func(w *Widget) *Widget {
			return &Widget{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, Spec: w.Spec}
		}).start()
		patch(e, widgets, "a", `{"spec":{"size":2}}`)
		p.settle()
		if got := e.readyText("a"); !strings.Contains(got, "cannot be changed: undo the change (") {
			e.Errorf("the condition is %q", got)
		}
	})
}

func TestEnsureReplacesNothing(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		children := ownObjects(p.widgets(widgetSpec{}).Handle, secrets, controller.OwnsOptions[*corev1.Secret]{Replace: metav1.DeletePropagationBackground})
		create(e, widgets, "a", `{}`)
		p.start()
		owner, desired := get(e, widgets, "a"), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
		_, err := children.EnsureObject(e.Context(), owner, desired)
		e.must(err)
		patch(e, secrets, "a", `{"metadata":{"labels":null}}`)
		p.settle()

		relabelling := match{Verb: "patch", Resource: "secrets", Func: func(r faultRequest) bool { return r.ContentType == string(types.MergePatchType) }}
		e.proxy.Inject(relabelling, fault{Status: http.StatusUnprocessableEntity, Body: `{"apiVersion":"v1","kind":"Status","status":"Failure",
			"reason":"Invalid","code":422,"details":{"causes":[{"field":"metadata.labels","message":"a policy makes them immutable"}]}}`})
		_, err = children.EnsureObject(e.Context(), owner, desired)
		e.fails(err, "cannot be changed: undo the change (")
		e.equal("deletions", e.proxy.Count(anyDelete), 0)
	})
}

func TestReplacingHidesNoOtherError(t *testing.T) {
	onBothPaths(t, func(e *env) {
		replacing := fmt.Errorf("wrapped: %w", controller.ErrReplacing)
		results := map[string]error{
			"twice": errors.Join(replacing, replacing), "mixed": fmt.Errorf("%w", errors.Join(replacing, errors.New("other"))),
			"named": ctrl.WithReason("Resizing", replacing),
		}
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			return ctrl.Done(), results[w.Name]
		}})
		for name := range results {
			create(e, widgets, name, `{}`)
		}
		p.start()
		for name, want := range map[string]string{"twice": "False Replacing", "mixed": "False Error", "named": "False Resizing"} {
			e.equal(name, e.condition(name, "Ready"), want)
		}
	})
}

func TestDeleteWithAPolicy(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(widgetSpec{Writes: controller.Delete})
		children := ownObjects(c.Handle, configMaps, controller.OwnsOptions[*corev1.ConfigMap]{})
		create(e, widgets, "a", `{}`)
		p.start()
		owner := get(e, widgets, "a")
		for name, policy := range map[string]metav1.DeletionPropagation{"orphan": metav1.DeletePropagationOrphan, "foreground": metav1.DeletePropagationForeground} {
			_, err := children.ApplyObject(e.Context(), owner, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}})
			e.must(err)
			e.equal("an unknown policy is refused", children.DeleteWith(e.Context(), owner, name, "orphans") != nil, true)
			e.must(children.DeleteWith(e.Context(), owner, name, policy))
			cached, err := children.Get(owner, name)
			e.must(err)
			want := map[string][]string{"orphan": {"orphan"}, "foreground": {"foregroundDeletion"}}[name]
			e.equal("finalizers, live and cached", [][]string{get(e, configMaps, name).Finalizers, cached.Finalizers}, [][]string{want, want})
		}
		e.must(c.Client().DeleteWith(e.Context(), owner, metav1.DeletePropagationOrphan))
		e.equal("the Widget's finalizers", get(e, widgets, "a").Finalizers, []string{"orphan"})
	})
}
