// Package template reconciles Templates.
package template

import (
	"context"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	templatesv1alpha1 "github.com/ctrlgen/ctrlgen/examples/template/api/templates/v1alpha1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler keeps a ConfigMap with the name and the data of each Template.
// Other code in the process can get, list, create, update and delete Templates through its TemplateClient.
//
// +ctrlgen:reconciles:kind=Template,ready=Ready,writes=create;update;delete
// +ctrlgen:owns:kind=core/v1.ConfigMap,takeOver=true
type Reconciler struct {
	Deps
}

// Reconcile needs no finalizer beside it, for the garbage collector deletes the ConfigMap with its owner.
func (r *Reconciler) Reconcile(ctx context.Context, t *templatesv1alpha1.Template) (ctrl.Result, error) {
	before, missing := r.ConfigMaps.Get(t, t.Name)

	// Apply refuses a ConfigMap that is not ours. As for any error, Ready turns False and a warning is recorded.
	after, err := r.ConfigMaps.Apply(ctx, t, corev1ac.ConfigMap(t.Name, t.Namespace).WithData(t.Spec.Data))
	if err != nil {
		return ctrl.Result{}, err
	}
	if missing != nil || after.ResourceVersion != before.ResourceVersion {
		r.Events.Normal(t, "Synced", "ConfigMap %s holds the data of generation %d", after.Name, t.Generation)
	}
	return ctrl.Done(), nil
}
