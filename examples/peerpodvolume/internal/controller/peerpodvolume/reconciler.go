// Package peerpodvolume calls a program's hooks for each PeerpodVolume.
package peerpodvolume

import (
	"context"

	"github.com/ctrlgen/ctrlgen/examples/peerpodvolume/api/confidentialcontainers/v1alpha1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Hooks are what the embedding program supplies. A call that fails is retried with backoff, and no two calls for one
// volume run at once.
type Hooks interface {
	// Sync is called for a new or changed volume, and at each resync. What it sets in the status is saved.
	Sync(context.Context, *v1alpha1.PeerpodVolume) error
	// Delete gets the last state of a deleted volume. It misses one that is deleted while the program does not run,
	// or after its volumeID was cleared.
	Delete(context.Context, *v1alpha1.PeerpodVolume) error
}

// Reconciler calls the hooks for the volumes that have a volumeID, in the manager's namespace.
//
// +ctrlgen:reconciles:kind=PeerpodVolume,status=true,deleted=true
// +ctrlgen:options:clientsets=false
type Reconciler struct {
	Deps
	Hooks Hooks
}

// Reconcile calls the sync hook.
func (r *Reconciler) Reconcile(ctx context.Context, volume *v1alpha1.PeerpodVolume) (ctrl.Result, error) {
	if !hasID(volume) {
		return ctrl.Done(), nil
	}
	return ctrl.Done(), r.Hooks.Sync(ctx, volume)
}

// Deleted calls the delete hook.
func (r *Reconciler) Deleted(ctx context.Context, last *v1alpha1.PeerpodVolume) error {
	if !hasID(last) {
		return nil
	}
	return r.Hooks.Delete(ctx, last)
}

func hasID(volume *v1alpha1.PeerpodVolume) bool {
	return volume.Spec.VolumeID != nil && *volume.Spec.VolumeID != ""
}
