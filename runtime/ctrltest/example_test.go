package ctrltest_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func Example() {
	// In a project, this is the body of a test, and needs no WithProject.
	asTest(func(t testing.TB) {
		env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, ctrltest.WithProject(sample.Dir()))

		w := sample.NewWidget("a", "hello")
		env.Create(w)
		env.WaitForCondition(w, "Ready", metav1.ConditionTrue)

		cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
		env.Get(cm)
		fmt.Println(cm.Data)
	})
	// Output: map[note:hello]
}

func ExampleOffline() {
	asTest(func(t testing.TB) {
		env := ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, ctrltest.WithProject(sample.Dir()))

		w := sample.NewWidget("a", "hello")
		env.Create(w)
		result, err := env.Reconcile(w)
		fmt.Println(result.IsDone(), err)
		fmt.Printf("%q\n", env.Writes())
	})
	// Output:
	// true <nil>
	// ["patch widgets a" "patch configmaps a" "patch widgets/status a"]
}

// asTest runs a test's body where there is no test, and prints its failure.
func asTest(test func(testing.TB)) { fmt.Print(&record(nil, test).output) }
