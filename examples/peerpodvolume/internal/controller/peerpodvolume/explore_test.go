//go:build explore

package peerpodvolume

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/peerpodvolume/api/confidentialcontainers/v1alpha1"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

// attachments are hooks that keep each volume's ID in an outside system.
type attachments struct{ *ctrltest.Outside }

func (a attachments) Sync(_ context.Context, volume *v1alpha1.PeerpodVolume) error {
	err := a.Write("attach", func(attached map[string]string) error {
		attached[volume.Name] = *volume.Spec.VolumeID
		return nil
	})
	if err == nil {
		volume.Status.State = new("attached")
	}
	return err
}

func (a attachments) Delete(_ context.Context, volume *v1alpha1.PeerpodVolume) error {
	return a.Write("detach", func(attached map[string]string) error {
		delete(attached, volume.Name)
		return nil
	})
}

func TestExplore(t *testing.T) {
	newReconciler := func(env *ctrltest.Env) *Reconciler { return &Reconciler{Hooks: attachments{env.Outside("volumes")}} }
	ctrltest.Explore(t, Setup, newReconciler, []ctrltest.Step{
		{Name: "create", Do: func(env *ctrltest.Env) { create(env, "", "data", nil) }},
		{Name: "provision", Do: func(env *ctrltest.Env) {
			volume := &v1alpha1.PeerpodVolume{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
			env.Update(volume, func() { volume.Spec.VolumeID = new("vol-1") })
		}},
	},
		// With no finalizer, a deletion is missed if the process ends before the hook has run.
		ctrltest.WithoutPlans("^delete-all/(while-down|crash-before-)", "/crash-.*-through-delete-all$"))
}
