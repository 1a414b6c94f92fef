package controller_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func namespacedKind[K cache.Object](group, kind, resource string, hasStatus bool) cache.Kind[K] {
	return cache.Kind[K]{Group: group, Version: "v1", Kind: kind, Resource: resource, Namespaced: true, StatusSubresource: hasStatus}
}

var (
	statefulSetKind = namespacedKind[*appsv1.StatefulSet]("apps", "StatefulSet", "statefulsets", true)
	jobKind         = namespacedKind[*batchv1.Job]("batch", "Job", "jobs", true)
)

func ownObjects[K cache.Object](h *controller.Handle, kind cache.Kind[K], opts controller.OwnsOptions[K]) *controller.Children[K, K, runtime.ApplyConfiguration] {
	return controller.Owns[runtime.ApplyConfiguration](h, cache.Whole(kind, cache.Options{}), opts)
}

// keepObject declares a controller that applies one object for each Widget.
func keepObject[K cache.Object](p *process, kind cache.Kind[K], opts controller.OwnsOptions[K], desired func(*Widget) K) *process {
	var children *controller.Children[K, K, runtime.ApplyConfiguration]
	c := p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		_, err := children.ApplyObject(ctx, w, desired(w))
		return ctrl.Done(), err
	}})
	children = ownObjects(c.Handle, kind, opts)
	return p
}

func typedPod() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "db"}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: ptr.To(false),
			Volumes:                      []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name: "db", Image: "db:1", Ports: []corev1.ContainerPort{{ContainerPort: 5432}},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 5432}}},
				Env: []corev1.EnvVar{{Name: "EMPTY"}, {Name: "CPU", ValueFrom: &corev1.EnvVarSource{
					ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"},
				}}},
			}},
		},
	}
}

// typedStatefulSet takes its storage, its label and its image from the Widget's data.
func typedStatefulSet(w *Widget) *appsv1.StatefulSet {
	data := map[string]string{"storage": "1Gi", "app": "db", "image": "db:1"}
	for name, value := range w.Spec.Data {
		data[name] = value
	}
	pod := typedPod()
	pod.Labels["app"], pod.Spec.Containers[0].Image = data["app"], data["image"]
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Spec: appsv1.StatefulSetSpec{
			Replicas: ptr.To(w.Spec.Size), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod,
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec: corev1.PersistentVolumeClaimSpec{
					AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
					Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse(data["storage"])}},
				},
			}},
		},
	}
}

// asJSON reads YAML, or encodes any other value, for comparing.
func asJSON(t *testing.T, value any) (parsed any) {
	t.Helper()
	data, err := json.Marshal(value)
	if text, ok := value.(string); ok {
		data = []byte(text)
	}
	if err := errors.Join(err, yaml.Unmarshal(data, &parsed)); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestG7AnObjectOwnsOnlyWhatIsSet(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := keepObject(e.process(), statefulSetKind, controller.OwnsOptions[*appsv1.StatefulSet]{}, typedStatefulSet).start()
		sent := asJSON(e.T, string(e.proxy.Requests(match{Verb: "patch", Resource: "statefulsets"})[0].Body)).(map[string]any)
		e.equal("the status and the spec that were sent", []any{sent["status"], sent["spec"]}, []any{nil, asJSON(e.T, `
replicas: 0
selector: {matchLabels: {app: db}}
template:
  metadata: {labels: {app: db}}
  spec:
    automountServiceAccountToken: false
    volumes: [{name: tmp, emptyDir: {}}]
    containers:
    - name: db
      image: db:1
      ports: [{containerPort: 5432}]
      readinessProbe: {grpc: {port: 5432}}
      env: [{name: EMPTY}, {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
volumeClaimTemplates:
- metadata: {name: data}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`)})

		e.proxy.Reset()
		patch(e, statefulSetKind, "a", `{"spec":{"minReadySeconds":7,"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
		p.settle()
		e.equal("writes after another has set what we left zero", e.proxy.Count(objectWrite), 0)

		patch(e, statefulSetKind, "a", `{"spec":{"replicas":3,"template":{"spec":{"automountServiceAccountToken":true}}}}`)
		p.settle()
		spec := get(e, statefulSetKind, "a").Spec
		e.equal("our pointers to zero, and their field", []any{*spec.Replicas, *spec.Template.Spec.AutomountServiceAccountToken, spec.MinReadySeconds},
			[]any{int32(0), false, int32(7)})
	})
}

func objectChild[K cache.Object](kind cache.Kind[K], desired K) builtInChild {
	desired.SetName("a")
	return func(e *env, h *controller.Handle) func(context.Context, *Widget) error {
		children, given := ownObjects(h, kind, controller.OwnsOptions[K]{}), desired.DeepCopyObject().(K)
		return func(ctx context.Context, w *Widget) error {
			_, err := children.ApplyObject(ctx, w, given)
			if diff := cmp.Diff(desired, given); diff != "" {
				e.Errorf("ApplyObject changed its argument:\n%s", diff)
			}
			return err
		}
	}
}

func TestG7ObjectsSettle(t *testing.T) {
	job := batchv1.JobSpec{BackoffLimit: ptr.To[int32](0), Template: typedPod()}
	job.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	policies := namespacedKind[*networkingv1.NetworkPolicy]("networking.k8s.io", "NetworkPolicy", "networkpolicies", false)
	kinds := []builtInChild{
		objectChild(statefulSetKind, typedStatefulSet(&Widget{})),
		objectChild(deployments, &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: typedPod().Labels}, Template: typedPod(),
		}}),
		objectChild(services, &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: "None", Ports: []corev1.ServicePort{{Port: 5432}}}}),
		objectChild(secrets, &corev1.Secret{StringData: map[string]string{"empty": "", "k": "v"}, Data: map[string][]byte{"b": {0}}}),
		objectChild(configMaps, &corev1.ConfigMap{Data: map[string]string{"empty": ""}}),
		objectChild(jobKind, &batchv1.Job{Spec: job}),
		objectChild(namespacedKind[*batchv1.CronJob]("batch", "CronJob", "cronjobs", true),
			&batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: job}}}),
		objectChild(namespacedKind[*rbacv1.RoleBinding]("rbac.authorization.k8s.io", "RoleBinding", "rolebindings", false),
			&rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "r"}}),
		objectChild(namespacedKind[*policyv1.PodDisruptionBudget]("policy", "PodDisruptionBudget", "poddisruptionbudgets", true),
			&policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{MaxUnavailable: ptr.To(intstr.FromInt32(0)), Selector: &metav1.LabelSelector{}}}),
		objectChild(policies, &networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{}}}}),
	}
	onBothPaths(t, func(e *env) {
		start := func() *process {
			p := e.process()
			var steps []func(context.Context, *Widget) error
			c := p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (_ ctrl.Result, err error) {
				for _, step := range steps {
					err = errors.Join(err, step(ctx, w))
				}
				return ctrl.Done(), err
			}})
			for _, declare := range kinds {
				steps = append(steps, declare(e, c.Handle))
			}
			return p.start()
		}
		create(e, widgets, "a", `{}`)
		p := start()
		e.equal("condition, reconciles and writes", []any{e.condition("a", "Ready"), p.reconciles.len(), e.proxy.Count(objectWrite)},
			[]any{"True Reconciled", 1, len(kinds) + 1})
		p.stop()

		e.proxy.Reset()
		p = start()
		e.equal("writes after a restart", e.proxy.Requests(objectWrite), []faultRequest(nil))

		patch(e, policies, "a", `{"spec":{"podSelector":{"matchLabels":{"only":"some"}}}}`)
		p.settle()
		policy := get(e, policies, "a").Spec
		e.equal("an empty selector and an empty rule", []any{policy.PodSelector, len(policy.Ingress)}, []any{metav1.LabelSelector{}, 1})
	})
}

func TestG7AnUnstructuredChild(t *testing.T) {
	loose := cache.Kind[*unstructured.Unstructured]{Group: testGroup, Version: "v1", Kind: "Gadget", Resource: "gadgets", StatusSubresource: true}
	onBothPaths(t, func(e *env) {
		start := func() *process {
			return keepObject(e.process(), loose, controller.OwnsOptions[*unstructured.Unstructured]{ByLabel: true}, func(w *Widget) *unstructured.Unstructured {
				child := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"zero": 0, "ports": []string{"a"}, "data": w.Spec.Data}}}
				child.SetName(e.ns)
				child.SetAPIVersion(w.Spec.Data["apiVersion"])
				return child
			}).start()
		}
		spec := func() any { return asJSON(e.T, getRaw(e, loose, e.ns).Object["spec"]) }
		create(e, widgets, "a", `{"spec":{"data":{"k":"v","old":"x"}}}`)
		start().stop()
		e.proxy.Reset()
		p := start()
		e.equal("writes after a restart", e.proxy.Count(objectWrite), 0)

		want := asJSON(e.T, `{zero: 0, ports: [a], data: {k: v}}`)
		patch(e, widgets, "a", `{"spec":{"data":{"old":null}}}`)
		p.settle()
		e.equal("after a key has left", spec(), want)
		patch(e, loose, e.ns, `{"spec":{"zero":1,"ports":[]}}`)
		p.settle()
		e.equal("after drift", spec(), want)
		remove(e, loose, e.ns)
		p.settle()
		e.equal("after a deletion", spec(), want)

		patch(e, widgets, "a", `{"spec":{"data":{"apiVersion":"other.example.com/v1"}}}`)
		p.settle()
		e.equal("another group is refused", []any{spec(), e.logged("are declared as test.example.com/v1 Gadget")}, []any{want, true})
	})
}

func TestEnsureMakesADeletedJobAgain(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var children *controller.Children[*batchv1.Job, *batchv1.Job, runtime.ApplyConfiguration]
		c := p.widgets(widgetSpec{Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, Spec: batchv1.JobSpec{Template: typedPod()}}
			job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
			job.Spec.Template.Spec.Containers[0].Image = w.Spec.Data["image"]
			_, err := children.EnsureObject(ctx, w, job)
			return ctrl.Done(), err
		}})
		children = ownObjects(c.Handle, jobKind, controller.OwnsOptions[*batchv1.Job]{})
		image := func() string { return get(e, jobKind, "a").Spec.Template.Spec.Containers[0].Image }
		create(e, widgets, "a", `{"spec":{"data":{"image":"first"}}}`)
		p.start()
		patch(e, widgets, "a", `{"spec":{"data":{"image":"second"}}}`)
		p.settle()
		e.equal("the image after a change", image(), "first")
		e.must(children.Delete(e.Context(), get(e, widgets, "a"), "a"))
		p.settle()
		e.equal("the image after a deletion", image(), "second")

		_, err := children.EnsureObject(e.Context(), get(e, widgets, "a"), nil)
		e.equal("the error for nil", err.Error(), "the desired Job is nil")
	})
}

func TestApplyConfigurationOf(t *testing.T) {
	check := func(got any, err error, want string) {
		t.Helper()
		if diff := cmp.Diff(asJSON(t, want), asJSON(t, got)); err != nil || diff != "" {
			t.Errorf("error %v, and -want +got:\n%s", err, diff)
		}
	}
	affinity, err := controller.ApplyConfigurationOf[*corev1ac.AffinityApplyConfiguration](&corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{NamespaceSelector: &metav1.LabelSelector{}}},
	}})
	check(affinity, err, `podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaceSelector: {}}]}`)

	affinity, err = controller.ApplyConfigurationOf[*corev1ac.AffinityApplyConfiguration]((*corev1.Affinity)(nil))
	check(affinity, err, `null`)

	tolerations, err := controller.ApplyConfigurationOf[[]*corev1ac.TolerationApplyConfiguration]([]corev1.Toleration{{}, {TolerationSeconds: ptr.To[int64](0)}})
	check(tolerations, err, `[{}, {tolerationSeconds: 0}]`)

	port, err := controller.ApplyConfigurationOf[*corev1ac.ServicePortApplyConfiguration](corev1.ServicePort{Port: 80})
	check(port, err, `{port: 80}`)

	type Inner struct {
		Required int `json:"required"`
	}
	type custom struct {
		Inner
		Enabled  bool              `json:"enabled"`
		Optional Inner             `json:"optional,omitempty"`
		Needed   Inner             `json:"needed"`
		Pointer  *Inner            `json:"pointer"`
		ByName   map[string]Inner  `json:"byName,omitempty"`
		Size     resource.Quantity `json:"size,omitempty"`
		Zero     resource.Quantity `json:"zero,omitempty"`
		At       metav1.Time       `json:"at"`
		Raw      json.RawMessage   `json:"raw,omitempty"`
		Empty    []string          `json:"empty"`
	}
	loose, err := controller.ApplyConfigurationOf[map[string]any](custom{
		ByName: map[string]Inner{"a": {}}, Zero: resource.MustParse("0"), Raw: json.RawMessage(`{"a":0}`), Empty: []string{},
	})
	check(loose, err, `{required: 0, enabled: false, needed: {required: 0}, byName: {a: {required: 0}}, zero: "0", raw: {a: 0}, empty: []}`)

	_, err = controller.ApplyConfigurationOf[*corev1ac.AffinityApplyConfiguration](corev1.Toleration{Key: "k"})
	if err == nil || !strings.Contains(err.Error(), `unknown field "key"`) {
		t.Errorf("another type's configuration gives %v", err)
	}
}
