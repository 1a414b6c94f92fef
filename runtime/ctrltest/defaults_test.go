package ctrltest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func TestOfflineDefaultsLikeAServer(t *testing.T) {
	t.Parallel()
	stored := func(env *ctrltest.Env) (states []any) {
		for _, spec := range []string{
			``,
			`, "spec": {"watts": 0, "shade": null}`,
			`, "spec": {"watts": null, "bulbs": [{}, {"lit": false}], "rooms": {"hall": {}}}`,
		} {
			lamp := new(unstructured.Unstructured)
			if err := lamp.UnmarshalJSON([]byte(`{"apiVersion": "museum.example.com/v1", "kind": "Lamp", "metadata": {"generateName": "l"}` + spec + `}`)); err != nil {
				t.Fatal(err)
			}
			env.Create(lamp)
			states = append(states, lamp.DeepCopy().Object["spec"], lamp.DeepCopy().Object["status"])
			env.Update(lamp, func() { unstructured.RemoveNestedField(lamp.Object, "spec", "watts") })
			states = append(states, lamp.Object["spec"], lamp.GetGeneration())
		}
		return states
	}
	lamps := ctrltest.WithCRDs("testdata/lamps.yaml")
	want := stored(ctrltest.StartServer(t, project, lamps))
	got := stored(ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project, lamps))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-server +offline:\n%s", diff)
	}
}
