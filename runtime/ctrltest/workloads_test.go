package ctrltest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func onServerAndOffline(t *testing.T, test func(*testing.T, *ctrltest.Env)) {
	t.Parallel()
	t.Run("server", func(t *testing.T) { test(t, ctrltest.StartServer(t, project)) })
	t.Run("offline", func(t *testing.T) { test(t, ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project)) })
}

func podTemplate(restart corev1.RestartPolicy) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "a"}},
		Spec:       corev1.PodSpec{RestartPolicy: restart, Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}
}

func wantVerdict(t *testing.T, obj cache.Object, want kstatus.Status) *kstatus.Result {
	t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		t.Fatal(err)
	}
	got, err := kstatus.Compute(&unstructured.Unstructured{Object: content})
	if err != nil || got.Status != want {
		t.Fatalf("kstatus says of the %T %s: %+v, %v; want %s", obj, obj.GetName(), got, err, want)
	}
	return got
}

func TestRollOutMakesAWorkloadCurrent(t *testing.T) {
	onServerAndOffline(t, func(t *testing.T, env *ctrltest.Env) {
		pod := podTemplate(corev1.RestartPolicyAlways)
		selector := &metav1.LabelSelector{MatchLabels: pod.Labels}
		for i, replicas := range []*int32{nil, ptr.To[int32](0), ptr.To[int32](3)} {
			named := metav1.ObjectMeta{Name: fmt.Sprint("w", i)}
			deployment := &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: pod}}
			statefulSet := &appsv1.StatefulSet{ObjectMeta: named, Spec: appsv1.StatefulSetSpec{Replicas: replicas, Selector: selector, Template: pod}}
			daemonSet := &appsv1.DaemonSet{ObjectMeta: named, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: pod}}
			for workload, template := range map[cache.Object]*corev1.PodTemplateSpec{
				deployment: &deployment.Spec.Template, statefulSet: &statefulSet.Spec.Template, daemonSet: &daemonSet.Spec.Template,
			} {
				env.Create(workload)
				env.RollOut(workload)
				wantVerdict(t, workload, kstatus.CurrentStatus)
				env.Update(workload, func() { template.Spec.Containers[0].Image = "next" })
				wantVerdict(t, workload, kstatus.InProgressStatus)
				env.RollOut(workload)
				wantVerdict(t, workload, kstatus.CurrentStatus)
			}
		}
	})
}

func TestRollOutReportsOnWhatTheLastChangeBrings(t *testing.T) {
	t.Parallel()
	admin := kubernetes.NewForConfigOrDie(ctrltest.StartServer(t, project).Config())
	labels := map[string]string{"app": "a"}
	deploy := func(ctx context.Context, w *sample.Widget) (ctrl.Result, error) {
		pod := corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("c").WithImage(w.Spec.Note))
		desired := appsv1ac.Deployment(w.Name, w.Namespace).WithSpec(appsv1ac.DeploymentSpec().
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
			WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(pod)))
		_, err := admin.AppsV1().Deployments(w.Namespace).Apply(ctx, desired, metav1.ApplyOptions{FieldManager: "hook"})
		return ctrl.Waiting("RollingOut", "it is never idle").After(500 * time.Millisecond), err
	}
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{Hook: deploy}, project)
	w, deployment := sample.NewWidget("a", "first"), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	env.Create(w)
	for _, image := range []string{"second", "third", "fourth"} {
		env.Update(w, func() { w.Spec.Note = image })
		env.RollOut(deployment)
		if got := deployment.Spec.Template.Spec.Containers[0].Image; got != image {
			t.Errorf("it has rolled out %s, and not %s", got, image)
		}
	}
}

func TestAJobCompletesOrFails(t *testing.T) {
	indexed := ptr.To(batchv1.IndexedCompletion)
	onServerAndOffline(t, func(t *testing.T, env *ctrltest.Env) {
		for _, spec := range []batchv1.JobSpec{
			{},
			{Parallelism: ptr.To[int32](2)},
			{Completions: ptr.To[int32](3)},
			{Completions: ptr.To[int32](1), CompletionMode: indexed},
			{Completions: ptr.To[int32](3), CompletionMode: indexed},
		} {
			spec.Template = podTemplate(corev1.RestartPolicyNever)
			good := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{GenerateName: "job-"}, Spec: spec}
			bad := good.DeepCopy()
			env.Create(good)
			wantVerdict(t, good, kstatus.InProgressStatus)
			env.CompleteJob(good)
			wantVerdict(t, good, kstatus.CurrentStatus)
			env.WaitForCondition(good, "Complete", metav1.ConditionTrue)

			env.Create(bad)
			env.UpdateStatus(bad, func() {
				bad.Status = batchv1.JobStatus{Active: 1, Ready: ptr.To[int32](1), StartTime: ptr.To(metav1.Now())}
			})
			env.FailJob(bad, "out of space")
			wantVerdict(t, bad, kstatus.FailedStatus)
			if failed := env.WaitForCondition(bad, "Failed", metav1.ConditionTrue); failed.Message != "out of space" {
				t.Errorf("the condition is %v", failed)
			}
		}
	})
}

func TestWhatNoClusterWouldRunIsExplained(t *testing.T) {
	withJob := func(t testing.TB, suspend bool) (*ctrltest.Env, *batchv1.Job) {
		env := ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project)
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: batchv1.JobSpec{Suspend: &suspend}}
		env.Create(job)
		return env, job
	}
	wantFailure(t, func(t testing.TB) {
		env, job := withJob(t, false)
		env.RollOut(job)
	}, "not a *v1.Job", "CompleteJob")
	wantFailure(t, func(t testing.TB) {
		env, job := withJob(t, true)
		env.CompleteJob(job)
	}, "is suspended")
	wantFailure(t, func(t testing.TB) {
		env, job := withJob(t, false)
		env.CompleteJob(job)
		env.FailJob(job, "")
	}, "has ended already")
}
