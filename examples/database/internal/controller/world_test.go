package controller_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller"
)

var withServiceMonitors = ctrltest.WithCRDs("../../config/standin")

// world is a namespace in which both controllers run, with a class of its own.
type world struct {
	*ctrltest.Env
	t     *testing.T
	class *dbv1.DatabaseClass
}

// start uses the server that the tests of this package share.
func start(t *testing.T) world {
	return startWith(t, withServiceMonitors, ctrltest.WithGarbageCollection())
}

func startWith(t *testing.T, options ...ctrltest.Option) world {
	t.Parallel()
	w := world{Env: ctrltest.Start(t, controller.Setup, &controller.Reconcilers{}, options...), t: t}
	w.class = &dbv1.DatabaseClass{ObjectMeta: named(w.Namespace), Spec: dbv1.DatabaseClassSpec{Image: "postgres:17"}}
	w.Create(w.class)
	return w
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// newDatabase creates the Database "orders".
func (w world) newDatabase(spec dbv1.DatabaseSpec) *dbv1.Database {
	w.t.Helper()
	spec.ClassName = w.class.Name
	db := &dbv1.Database{ObjectMeta: named("orders"), Spec: spec}
	w.Create(db)
	return db
}

// rollOut does the cluster's part for the Database's present spec, and returns its StatefulSet.
func (w world) rollOut(db *dbv1.Database) *appsv1.StatefulSet {
	w.t.Helper()
	w.WaitFor(db, func() bool { return db.Status.ObservedGeneration == db.Generation && db.Status.Selector != "" })
	servers := &appsv1.StatefulSet{ObjectMeta: named(db.Name)}
	w.RollOut(servers)
	w.WaitForCondition(db, "Ready", metav1.ConditionTrue)
	return servers
}

// object is a Database or a Backup.
type object interface {
	metav1.Object
	runtime.Object
}

// waitForReason returns the message of the condition Ready, once that has the reason.
func (w world) waitForReason(obj object, reason string) (message string) {
	w.t.Helper()
	w.WaitFor(obj, func() bool {
		conditions, err := kstatus.GetObjectWithConditions(w.content(obj).Object)
		w.must(err)
		for _, c := range conditions.Status.Conditions {
			if c.Type == "Ready" && c.Reason == reason {
				message = c.Message
				return true
			}
		}
		return false
	})
	return message
}

// verdict is what Flux and Helm make of an object.
func (w world) verdict(obj object) kstatus.Status {
	w.t.Helper()
	result, err := kstatus.Compute(w.content(obj))
	w.must(err)
	return result.Status
}

func (w world) content(obj object) *unstructured.Unstructured {
	w.t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	w.must(err)
	return &unstructured.Unstructured{Object: content}
}

// writesDuring returns what the controllers write because of change.
func (w world) writesDuring(change func()) []string {
	w.t.Helper()
	w.WaitForIdle()
	before := len(w.Writes())
	change()
	w.WaitForIdle()
	return slices.Concat(w.Writes()[before:])
}

// mustBeRestricted has the server check a Pod against the restricted level of Pod Security.
func (w world) mustBeRestricted(template corev1.PodTemplateSpec) {
	w.t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: named(w.Namespace)}
	w.Update(namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })
	pods := kubernetes.NewForConfigOrDie(w.Config()).CoreV1().Pods(w.Namespace)
	admit := func(spec corev1.PodSpec) error {
		pod := &corev1.Pod{ObjectMeta: named("trial"), Spec: spec}
		_, err := pods.Create(w.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	w.Eventually(func() error {
		err := admit(corev1.PodSpec{Containers: []corev1.Container{{Name: "plain", Image: "plain"}}})
		switch {
		case err == nil:
			return errors.New("the level is not enforced yet")
		case strings.Contains(err.Error(), "restricted"):
			return nil
		default:
			return err
		}
	})
	w.must(admit(template.Spec))
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) equal(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w world) contains(what, text, part string) {
	w.t.Helper()
	if !strings.Contains(text, part) {
		w.t.Errorf("%s lacks %q: %s", what, part, text)
	}
}
