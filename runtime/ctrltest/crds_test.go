package ctrltest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

const lampsCRD = "lamps.museum.example.com"

// setupWithLamps has each Widget's token say whether the optional kind Lamp is there.
func setupWithLamps(g *controller.Group, r *sample.Reconciler) error {
	err := sample.Setup(g, r)
	kind := cache.Kind[*sample.Widget]{Group: "museum.example.com", Version: "v1", Kind: "Lamp", Resource: "lamps", Namespaced: true}
	lamps := controller.Reads(g.Handle("widget"), cache.Metadata(kind, cache.Options{Optional: true}))
	r.Hook = func(_ context.Context, w *sample.Widget) (ctrl.Result, error) {
		w.Status.Token = fmt.Sprint("lamps: ", lamps.Available())
		return ctrl.Done(), nil
	}
	return err
}

func TestAnOptionalCRDIsLeftOutAndInstalledLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const mayListLamps = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager},
  rules: [{apiGroups: [museum.example.com], resources: [lamps], verbs: [list, watch]}]}`
	err := os.CopyFS(dir, os.DirFS(sample.Dir()))
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "config/rbac/lamps.yaml"), []byte("---\n"+mayListLamps), 0o666)); err != nil {
		t.Fatal(err)
	}
	options := []ctrltest.Option{ctrltest.WithProject(dir), ctrltest.WithCRDs("testdata/lamps.yaml"), ctrltest.WithoutCRDs(lampsCRD)}
	check := func(t *testing.T, env *ctrltest.Env, reconcile func(*sample.Widget)) {
		w := sample.NewWidget("a", "")
		env.Create(w)
		reconcile(w)
		before := w.Status.Token
		env.InstallCRD(lampsCRD)
		reconcile(w)
		if before != "lamps: false" || w.Status.Token != "lamps: true" {
			t.Errorf("the reconciles saw %q, and then %q", before, w.Status.Token)
		}
		env.Create(newLamp())
	}
	t.Run("server", func(t *testing.T) {
		env := ctrltest.Start(t, setupWithLamps, &sample.Reconciler{}, options...)
		check(t, env, func(w *sample.Widget) {
			env.WaitForIdle()
			env.Get(w)
		})
	})
	t.Run("offline", func(t *testing.T) {
		env := ctrltest.Offline(t, setupWithLamps, &sample.Reconciler{}, options...)
		check(t, env, func(w *sample.Widget) {
			if _, err := env.Reconcile(w); err != nil {
				t.Fatal(err)
			}
		})
	})
}

func newLamp() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "museum.example.com/v1", "kind": "Lamp", "metadata": map[string]any{"name": "a"},
	}}
}

func TestMistakesAboutLeftOutCRDsAreExplained(t *testing.T) {
	t.Parallel()
	without := func(t testing.TB, name string) *ctrltest.Env {
		return ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project, ctrltest.WithCRDs("testdata/lamps.yaml"), ctrltest.WithoutCRDs(name))
	}
	wantFailure(t, func(t testing.TB) { without(t, "lamps") }, `there is no CRD "lamps"`, lampsCRD)
	wantFailure(t, func(t testing.TB) { ctrltest.StartServer(t, project, ctrltest.WithoutCRDs("lamps")) }, `there is no CRD "lamps"`)
	wantFailure(t, func(t testing.TB) { without(t, lampsCRD).InstallCRD("lamps") }, "is not among", lampsCRD)
	wantFailure(t, func(t testing.TB) { without(t, lampsCRD).Create(newLamp()) }, "left out until InstallCRD", lampsCRD)
}
