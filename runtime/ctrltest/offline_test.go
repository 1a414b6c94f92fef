package ctrltest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func TestOfflineRunsOneReconcileAtATime(t *testing.T) {
	var failure error
	env := ctrltest.Offline(t, sample.Setup, &sample.Reconciler{Hook: func(context.Context, *sample.Widget) (ctrl.Result, error) {
		return ctrl.Done(), failure
	}}, project)
	w, cm := sample.NewWidget("a", "one"), configMap("a")
	reconcile := func(wantWrites ...string) {
		t.Helper()
		before := len(env.Writes())
		if result, err := env.Reconcile(w); !errors.Is(err, failure) || !result.IsDone() {
			t.Fatalf("got %v, %v", result, err)
		}
		if got := env.Writes()[before:]; !slices.Equal(got, wantWrites) {
			t.Fatalf("the reconcile wrote %q, want %q", got, wantWrites)
		}
	}
	env.Create(w)
	reconcile("patch widgets a", "patch configmaps a", "patch widgets/status a")
	if env.Get(cm); cm.Data["note"] != "one" || !meta.IsStatusConditionTrue(w.Status.Conditions, "Ready") || len(w.Finalizers) != 1 {
		t.Fatalf("got %v and %v", w, cm)
	}
	reconcile()

	env.Update(w, func() { w.Spec.Note = "" })
	failure = errors.New("out of paint")
	reconcile("patch configmaps a", "patch widgets/status a")
	if env.Get(cm); cm.Data != nil || !meta.IsStatusConditionFalse(w.Status.Conditions, "Ready") {
		t.Fatalf("got %v and %v", w, cm)
	}

	env.Delete(w)
	failure = nil
	reconcile("patch widgets a")
	if events := env.Events(w); env.Exists(w) || len(events) != 2 || events[1].Reason != "Finalized" {
		t.Errorf("exists: %v; events: %v", env.Exists(w), events)
	}
}

// The same requests go to a real server and to the offline one.
func TestOfflineAnswersLikeAServer(t *testing.T) {
	t.Parallel()
	want := converse(t, ctrltest.StartServer(t, project))
	got := converse(t, ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-server +offline:\n%s", diff)
	}
}

func converse(t *testing.T, env *ctrltest.Env) (transcript []string) {
	ctx, client := t.Context(), kubernetes.NewForConfigOrDie(env.Config())
	secrets := client.CoreV1().Secrets(env.Namespace)
	version := ""
	note := func(s *corev1.Secret, err error) {
		if err != nil {
			transcript = append(transcript, "error "+string(apierrors.ReasonForError(err)))
			return
		}
		transcript = append(transcript, fmt.Sprintf("%s %v %q changed=%v deleting=%v", s.Data, s.Labels, s.Finalizers, s.ResourceVersion != version, s.DeletionTimestamp != nil))
		version = s.ResourceVersion
	}
	patch := func(kind types.PatchType, body string) {
		note(secrets.Patch(ctx, "s", kind, []byte(body), metav1.PatchOptions{}))
	}
	apply := func(manager string, force bool, labels map[string]string) {
		note(secrets.Apply(ctx, corev1ac.Secret("s", env.Namespace).WithLabels(labels), metav1.ApplyOptions{FieldManager: manager, Force: force}))
	}

	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s", Finalizers: []string{"a.io/x"}}, StringData: map[string]string{"k": "v"}}
	note(secrets.Get(ctx, "s", metav1.GetOptions{}))
	env.Create(s.DeepCopy())
	note(secrets.Create(ctx, s, metav1.CreateOptions{}))
	stale, err := secrets.Get(ctx, "s", metav1.GetOptions{})
	note(stale, err)
	note(secrets.Update(ctx, stale, metav1.UpdateOptions{}))
	patch(types.MergePatchType, `{"metadata":{"labels":{"a":"1"}}}`)
	note(secrets.Update(ctx, stale, metav1.UpdateOptions{}))
	patch(types.StrategicMergePatchType, `{"metadata":{"finalizers":["a.io/y"]}}`)
	patch(types.JSONPatchType, `[{"op":"replace","path":"/metadata/labels/a","value":"2"}]`)
	apply("one", false, map[string]string{"a": "3", "b": "1"})
	apply("one", true, map[string]string{"a": "3", "b": "1"})
	apply("one", true, map[string]string{"a": "3", "b": "1"})
	apply("one", true, map[string]string{"a": "3"})
	for _, o := range []metav1.ListOptions{{LabelSelector: "a=3"}, {LabelSelector: "b"}, {FieldSelector: "metadata.name=s"}, {FieldSelector: "metadata.name=t"}} {
		list, err := secrets.List(ctx, o)
		transcript = append(transcript, fmt.Sprint(len(list.Items), err))
	}
	note(s, secrets.Delete(ctx, "s", *metav1.NewPreconditionDeleteOptions("other")))
	env.Delete(s)
	note(secrets.Get(ctx, "s", metav1.GetOptions{}))
	env.Update(s, func() { s.Finalizers = nil })
	note(secrets.Get(ctx, "s", metav1.GetOptions{}))

	w := sample.NewWidget("w", "one")
	w.Status.Token = "dropped"
	for _, step := range []func(){
		func() { env.Create(w) },
		func() { env.UpdateStatus(w, func() { w.Spec.Note, w.Status.Token = "dropped", "kept" }) },
		func() { env.Update(w, func() { w.Spec.Note, w.Status.Token = "two", "dropped" }) },
		func() { env.Update(w, func() { w.Labels = map[string]string{"a": "b"} }) },
	} {
		step()
		transcript = append(transcript, fmt.Sprint(w.Generation, w.Spec, w.Status))
	}
	var none appsv1.DeploymentList
	env.List(&none)
	return append(transcript, fmt.Sprint(len(none.Items)))
}
