package ctrltest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

var project = ctrltest.WithProject(sample.Dir())

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestLifecycle(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project)
	w, cm := sample.NewWidget("a", "one"), configMap("a")
	env.Create(w)
	env.WaitForCondition(w, "Ready", metav1.ConditionTrue)
	if env.Get(cm); cm.Data["note"] != "one" || cm.Namespace != env.Namespace {
		t.Fatalf("got %v", cm)
	}
	env.WaitForIdle()
	if want := []string{"patch widgets a", "patch configmaps a", "patch widgets/status a"}; !slices.Equal(env.Writes(), want) {
		t.Errorf("the writes are %q, want %q", env.Writes(), want)
	}

	// Ready is True already, but for the old generation.
	env.Update(w, func() { w.Spec.Note = "" })
	if condition := env.WaitForCondition(w, "Ready", metav1.ConditionTrue); condition.ObservedGeneration != 2 {
		t.Errorf("got the condition %v", condition)
	}
	if env.Get(cm); cm.Data != nil {
		t.Errorf("a refreshed object kept %v", cm.Data)
	}

	env.Stop()
	env.Delete(cm)
	if env.Exists(cm) {
		t.Fatal("a stopped controller repaired the ConfigMap")
	}
	env.Restart()
	env.WaitFor(cm, nil)
	var list corev1.ConfigMapList
	if env.List(&list); len(list.Items) != 1 {
		t.Errorf("the namespace holds %v", list.Items)
	}

	env.Delete(w)
	env.WaitForDeletion(w)
	if event := env.WaitForEvent(w, "Finalized"); event.Note != "a is done with" {
		t.Errorf("got %v", event)
	}
}

func TestIdleMeansThatEveryChangeWasHandled(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project)
	for i := range 20 {
		w := sample.NewWidget(fmt.Sprint("w", i), "")
		env.Create(w)
		env.WaitForIdle()
		if env.Get(w); w.Status.ObservedGeneration != 1 {
			t.Fatalf("idle, but %s has the status %v", w.Name, w.Status)
		}
	}
}

func TestTestsShareAServerAndNothingElse(t *testing.T) {
	var hosts []string
	for range 2 {
		t.Run("", func(t *testing.T) {
			env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project)
			hosts = append(hosts, env.Config().Host)
			env.Create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "same-name", Finalizers: []string{"example.com/held"}}})
			env.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "same-name"}})
			elsewhere := sample.NewWidget("a", "")
			elsewhere.Namespace = env.NewNamespace()
			env.Create(elsewhere)
			env.WaitForIdle()
			if writes := env.Writes(); writes != nil {
				t.Errorf("the controller looked beyond its namespace: %q", writes)
			}
		})
	}
	if hosts[0] != hosts[1] {
		t.Errorf("the servers are %q", hosts)
	}
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project, ctrltest.WithAllNamespaces(), ctrltest.WithSelector("mine"))
	mine, other := sample.NewWidget("mine", ""), sample.NewWidget("other", "")
	mine.Namespace, mine.Labels = env.NewNamespace(), map[string]string{"mine": ""}
	env.Create(other)
	env.Create(mine)
	env.WaitForIdle()
	env.Get(mine)
	if env.Get(other); mine.Status.ObservedGeneration != 1 || other.Status.ObservedGeneration != 0 {
		t.Errorf("selected: %v; not selected: %v", mine.Status, other.Status)
	}
}

func TestGarbageCollection(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project, ctrltest.WithGarbageCollection(), ctrltest.WithOwnServer())
	w, cm := sample.NewWidget("a", ""), configMap("a")
	env.Create(w)
	env.WaitFor(cm, nil)
	env.Delete(w)
	env.WaitForDeletion(cm)
}

func TestAnotherProjectsKind(t *testing.T) {
	t.Parallel()
	type Heirloom struct{ sample.Widget }
	crds := ctrltest.WithCRDs("testdata/relics.yaml")
	named := ctrltest.WithScheme(func(s *apiruntime.Scheme) error {
		s.AddKnownTypeWithName(schema.GroupVersionKind{Group: "museum.example.com", Version: "v1", Kind: "Relic"}, &Heirloom{})
		return nil
	})
	for name, env := range map[string]*ctrltest.Env{
		"server":  ctrltest.StartServer(t, project, crds, named),
		"offline": ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project, crds, named),
	} {
		t.Run(name, func(t *testing.T) {
			env := env.For(t)
			typed := &Heirloom{*sample.NewWidget("vase", "")}
			env.Create(typed)
			env.UpdateStatus(typed, func() { typed.Status.Token = "no subresource" })
			var list unstructured.UnstructuredList
			list.SetAPIVersion("museum.example.com/v1")
			list.SetKind("RelicList")
			if env.List(&list); len(list.Items) != 1 || list.Items[0].GetNamespace() != "" || list.Items[0].Object["status"] == nil {
				t.Errorf("got %v", list.Items)
			}
		})
	}
}

func TestResync(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project, ctrltest.WithResync(50*time.Millisecond))
	env.Create(sample.NewWidget("a", ""))
	env.Eventually(func() error {
		if !strings.Contains(env.Log(), "why=resync") {
			return errors.New("no resync yet")
		}
		return nil
	})
}

func TestUpdateStatusPlaysTheKubelet(t *testing.T) {
	t.Parallel()
	env := ctrltest.StartServer(t, project)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "p-"},
		Spec:       corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}
	env.Create(pod)
	env.UpdateStatus(pod, func() {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	})
	env.WaitForCondition(pod, "Ready", metav1.ConditionTrue)
	env.Delete(pod)
	env.WaitForDeletion(pod)
}

func TestTheKubeconfigHasTheBoundRulesOnly(t *testing.T) {
	t.Parallel()
	env := ctrltest.StartServer(t, project)
	cfg, err := clientcmd.BuildConfigFromFlags("", env.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	client := kubernetes.NewForConfigOrDie(cfg)
	_, own := client.CoordinationV1().Leases(env.Namespace).Get(t.Context(), "x", metav1.GetOptions{})
	_, foreign := client.CoordinationV1().Leases("default").Get(t.Context(), "x", metav1.GetOptions{})
	_, unbound := client.CoreV1().Secrets(env.Namespace).Get(t.Context(), "x", metav1.GetOptions{})
	if !apierrors.IsNotFound(own) || !apierrors.IsForbidden(foreign) || !apierrors.IsForbidden(unbound) {
		t.Errorf("its own lease: %v\nanother: %v\na secret: %v", own, foreign, unbound)
	}
}

// recorded is a test whose failure is kept, not reported.
type recorded struct {
	testing.TB
	output   strings.Builder
	failed   bool
	cleanups []func()
}

func (f *recorded) Log(args ...any)                   { fmt.Fprintln(&f.output, args...) }
func (f *recorded) Logf(format string, args ...any)   { f.Log(fmt.Sprintf(format, args...)) }
func (f *recorded) Errorf(format string, args ...any) { f.Logf(format, args...); f.failed = true }
func (f *recorded) Fatalf(format string, args ...any) { f.Errorf(format, args...); runtime.Goexit() }
func (f *recorded) Fatal(args ...any)                 { f.Fatalf("%s", fmt.Sprint(args...)) }
func (f *recorded) Helper()                           {}
func (f *recorded) Failed() bool                      { return f.failed }
func (f *recorded) Cleanup(cleanup func())            { f.cleanups = append(f.cleanups, cleanup) }

func record(t testing.TB, test func(testing.TB)) *recorded {
	f, done := &recorded{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(f)
	}()
	<-done
	for _, cleanup := range slices.Backward(f.cleanups) {
		cleanup()
	}
	return f
}

func wantFailure(t *testing.T, test func(testing.TB), want ...string) {
	t.Helper()
	f := record(t, test)
	for _, text := range want {
		if !f.failed || !strings.Contains(f.output.String(), text) {
			t.Errorf("want a failure with %q; failed: %v\n%s", text, f.failed, &f.output)
		}
	}
}

func TestAFailureShowsTheObjectItsEventsAndTheLog(t *testing.T) {
	t.Parallel()
	wantFailure(t, func(t testing.TB) {
		env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{Hook: func(ctx context.Context, _ *sample.Widget) (ctrl.Result, error) {
			klog.FromContext(ctx).Info("a line of the reconciler")
			return ctrl.Done(), ctrl.TerminalError(errors.New("out of paint"))
		}}, project, ctrltest.WithTimeout(10*time.Second))
		w := sample.NewWidget("a", "the spec")
		env.Create(w)
		env.WaitForCondition(w, "Ready", metav1.ConditionTrue)
	}, "to have Ready=True (for 10s): it is False", "the controller's last error:\ntime=",
		"note: the spec", "its events:\nWarning", "out of paint", "a line of the reconciler")
}

func TestARefusedRequestFailsTheTestWithTheRemedy(t *testing.T) {
	t.Parallel()
	setup := func(g *controller.Group, r *sample.Reconciler) error {
		client, err := kubernetes.NewForConfigAndClient(g.Config(), g.HTTPClient())
		r.Hook = func(ctx context.Context, w *sample.Widget) (ctrl.Result, error) {
			_, err := client.CoreV1().Secrets(w.Namespace).Get(ctx, "s", metav1.GetOptions{})
			return ctrl.Done(), err
		}
		return errors.Join(err, sample.Setup(g, r))
	}
	wantFailure(t, func(t testing.TB) {
		env := ctrltest.Start(t, setup, &sample.Reconciler{}, project, ctrltest.WithTimeout(time.Hour))
		w := sample.NewWidget("a", "")
		env.Create(w)
		env.WaitForCondition(w, "Ready", metav1.ConditionTrue)
	}, `cannot get resource "secrets"`, "+kubebuilder:rbac")
}

func TestAWaitNamesTheVerbThatABindingNeeds(t *testing.T) {
	t.Parallel()
	setup := func(g *controller.Group, r *sample.Reconciler) error {
		client, err := kubernetes.NewForConfigAndClient(g.Config(), g.HTTPClient())
		r.Hook = func(ctx context.Context, w *sample.Widget) (ctrl.Result, error) {
			binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}}
			_, err := client.RbacV1().RoleBindings(w.Namespace).Create(ctx, binding, metav1.CreateOptions{})
			return ctrl.Done(), err
		}
		return errors.Join(err, sample.Setup(g, r))
	}
	wantFailure(t, func(t testing.TB) {
		env := ctrltest.Start(t, setup, &sample.Reconciler{}, project, ctrltest.WithTimeout(10*time.Second))
		rule := rbacv1.PolicyRule{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"rolebindings"}, Verbs: []string{"create"}}
		if err := env.Server().Grant(t.Context(), "controller", env.Namespace, rule); err != nil {
			t.Fatal(err)
		}
		w := sample.NewWidget("a", "")
		env.Create(w)
		env.WaitForCondition(w, "Ready", metav1.ConditionFalse) // a test may expect this
		env.WaitForCondition(w, "Ready", metav1.ConditionTrue)
	}, "to have Ready=True", "verbs=bind", "attempting to grant")
}

func TestAProjectForChosenNamespacesCanBeTestedInAll(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	roles := filepath.Join(dir, "config/rbac/role.yaml")
	copyErr := os.CopyFS(dir, os.DirFS(sample.Dir()))
	content, readErr := os.ReadFile(roles)
	narrowed := strings.NewReplacer("ClusterRole", "Role", "metadata: {name: manager}", "metadata: {name: manager, namespace: chosen}").
		Replace(string(content))
	if err := errors.Join(copyErr, readErr, os.WriteFile(roles, []byte(narrowed), 0o666)); err != nil {
		t.Fatal(err)
	}
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, ctrltest.WithProject(dir), ctrltest.WithOwnServer(), ctrltest.WithAllNamespaces())
	w := sample.NewWidget("a", "one")
	w.Namespace = metav1.NamespaceDefault
	env.Create(w)
	env.WaitForCondition(w, "Ready", metav1.ConditionTrue)
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	type Stranger struct{ sample.Widget }
	wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, ctrltest.WithProject(t.TempDir())) }, "config/rbac", "run ctrlgen generate")
	wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, project).Create(&Stranger{}) }, "Stranger", "WithCRDs")
	wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, project).Get(configMap("absent")) }, "absent does not exist")
	for _, option := range []ctrltest.Option{ctrltest.WithIgnored("secrets"), ctrltest.WithoutPlans("restart")} {
		wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, project, option) }, "only for Explore")
	}
	wantFailure(t, func(t testing.TB) {
		ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project, ctrltest.WithMigration())
	}, "this Setup declares none", "migrate=true")
	wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, project, ctrltest.WithMigration()) }, "only for Start")
	wantFailure(t, func(t testing.TB) {
		ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project, ctrltest.WithMigration())
	}, "only for Start")
	wantFailure(t, func(t testing.TB) {
		ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project).Create(&authenticationv1.TokenReview{})
	}, "nobody answers a TokenReview", "ctrltest.Start")
	wantFailure(t, func(t testing.TB) {
		ctrltest.Start(t, func(g *controller.Group, r *sample.Reconciler) error {
			g.Handle("undeclared")
			return sample.Setup(g, r)
		}, &sample.Reconciler{}, project, ctrltest.WithTimeout(time.Hour))
	}, `"undeclared" is referred to`)
	wantFailure(t, func(t testing.TB) {
		ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project).WaitFor(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "d"}}, nil)
	}, "only Reconcile runs the controller")
}
