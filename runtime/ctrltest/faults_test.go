package ctrltest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

var errCut = errors.New("the line is cut")

func TestFailedRequestsOnAServer(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project)
	// It is worded as RBAC's refusal, which would fail the test if the server had sent it.
	denial := errors.New(`User "x" cannot patch resource "configmaps" in API group "" at the cluster scope`)
	stop := env.FailRequests("patch configmaps a", apierrors.NewForbidden(corev1.Resource("configmaps"), "a", denial))
	a, b := sample.NewWidget("a", ""), sample.NewWidget("b", "")
	env.Create(a)
	env.Create(b)
	env.WaitForCondition(b, "Ready", metav1.ConditionTrue)
	env.Restart()
	env.WaitForIdle()
	if ready := env.WaitForCondition(a, "Ready", metav1.ConditionFalse); !strings.Contains(ready.Message, `User "x"`) {
		t.Errorf("the condition is %v", ready)
	}
	if env.Exists(configMap("a")) || slices.Contains(env.Writes(), "patch configmaps a") {
		t.Errorf("the request went through: %q", env.Writes())
	}
	stop()
	env.WaitForCondition(a, "Ready", metav1.ConditionTrue)

	env.FailNextRequest("patch widgets/status", errCut)
	env.Update(b, func() { b.Spec.Note = "new" })
	env.WaitForCondition(b, "Ready", metav1.ConditionTrue)
	if count := strings.Count(env.Log(), errCut.Error()); count != 1 {
		t.Errorf("the log has the failure %d times", count)
	}
}

func TestFailedRequestsOffline(t *testing.T) {
	env := ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project)
	w := sample.NewWidget("a", "")
	env.Create(w)
	env.FailNextRequest("patch configmaps", errCut)
	env.FailNextRequest("patch configmaps", apierrors.NewServiceUnavailable("busy"))
	if _, err := env.Reconcile(w); !errors.Is(err, errCut) {
		t.Errorf("the first error is %v", err)
	}
	if _, err := env.Reconcile(w); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("the second error is %v", err)
	}
	if _, err := env.Reconcile(w); err != nil || !env.Exists(configMap("a")) {
		t.Errorf("the third reconcile made no ConfigMap: %v", err)
	}

	env.Delete(w)
	t.Run("a subtest's fault ends with it", func(t *testing.T) {
		env := env.For(t)
		env.FailRequests("patch widgets", errCut)
		for range 2 {
			if _, err := env.Reconcile(w); !errors.Is(err, errCut) || !env.Exists(w) {
				t.Errorf("the finalizer was removed: %v", err)
			}
		}
	})
	if _, err := env.Reconcile(w); err != nil || env.Exists(w) {
		t.Errorf("the finalizer is still there: %v", err)
	}
}

func TestEachVerbOfAPlainClientCanFail(t *testing.T) {
	t.Parallel()
	var client kubernetes.Interface
	setup := func(g *controller.Group, r *sample.Reconciler) (err error) {
		client, err = kubernetes.NewForConfigAndClient(g.Config(), g.HTTPClient())
		return errors.Join(err, sample.Setup(g, r))
	}
	env := ctrltest.Start(t, setup, &sample.Reconciler{}, project)
	env.Stop()
	ctx, api := t.Context(), client.CoreV1().ConfigMaps(env.Namespace)
	errorOf := func(_ any, err error) error { return err }
	for request, send := range map[string]func() error{
		"get configmaps a":            func() error { return errorOf(api.Get(ctx, "a", metav1.GetOptions{})) },
		"list configmaps":             func() error { return errorOf(api.List(ctx, metav1.ListOptions{})) },
		"watch configmaps":            func() error { return errorOf(api.Watch(ctx, metav1.ListOptions{})) },
		"update configmaps a":         func() error { return errorOf(api.Update(ctx, configMap("a"), metav1.UpdateOptions{})) },
		"delete configmaps a":         func() error { return api.Delete(ctx, "a", metav1.DeleteOptions{}) },
		"deletecollection configmaps": func() error { return api.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}) },
	} {
		env.FailNextRequest(request, errCut)
		if err := send(); !errors.Is(err, errCut) {
			t.Errorf("%s: %v", request, err)
		}
	}

	env.FailNextRequest("create configmaps a", errCut)
	other := errorOf(api.Create(ctx, configMap("b"), metav1.CreateOptions{}))
	dryRun := errorOf(api.Create(ctx, configMap("a"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
	chosen := errorOf(api.Create(ctx, configMap("a"), metav1.CreateOptions{}))
	if other != nil || dryRun != nil || !errors.Is(chosen, errCut) {
		t.Errorf("another name: %v\na dry run: %v\nthe chosen one: %v", other, dryRun, chosen)
	}
}

func TestAFaultThatCannotHappenIsExplained(t *testing.T) {
	t.Parallel()
	offline := func(t testing.TB) *ctrltest.Env {
		done := func(context.Context, *sample.Widget) (ctrl.Result, error) { return ctrl.Done(), nil }
		return ctrltest.Offline(t, sample.Setup, &sample.Reconciler{Hook: done}, project)
	}
	wantFailure(t, func(t testing.TB) { offline(t).FailRequests("apply configmaps", errCut) }, "is no request", "patch configmaps")
	wantFailure(t, func(t testing.TB) { offline(t).FailRequests("", errCut) }, "is no request")
	wantFailure(t, func(t testing.TB) { offline(t).FailRequests("patch configmaps", nil) }, "needs an error")
	wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, project).FailRequests("get pods", errCut) }, "not StartServer")
	wantFailure(t, func(t testing.TB) {
		env, w := offline(t), sample.NewWidget("a", "")
		env.FailNextRequest("patch configmap", errCut)
		env.Create(w)
		if _, err := env.Reconcile(w); err != nil {
			t.Fatal(err)
		}
	}, `"patch configmap" was to fail`, `"patch configmaps a"`)
	wantFailure(t, func(t testing.TB) {
		env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project)
		env.FailNextRequest("list configmaps", errCut)
		env.WaitForIdle() // its lists are not the controller's
	}, `"list configmaps" was to fail`)
}
