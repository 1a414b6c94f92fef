// Package widget is ctrlgen's side of the benchmark, with no tuning.
package widget

import (
	"context"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler gives each Widget a finalizer, a ConfigMap and a status.
//
// +ctrlgen:ignore
// +ctrlgen:reconciles:kind=Widget,status=true,ready=Ready,finalizer=shop.example.com/cleanup
// +ctrlgen:owns:kind=core/v1.ConfigMap
type Reconciler struct {
	Deps
}

// Reconcile keeps the ConfigMap.
func (r *Reconciler) Reconcile(ctx context.Context, w *shopv1.Widget) (ctrl.Result, error) {
	if _, err := r.ConfigMaps.Apply(ctx, w, corev1ac.ConfigMap(w.Name, w.Namespace).WithData(w.Spec.Data)); err != nil {
		return ctrl.Result{}, err
	}
	w.Status.Keys = int32(len(w.Spec.Data))
	return ctrl.Done(), nil
}

// Finalize has nothing to clean up.
func (r *Reconciler) Finalize(context.Context, *shopv1.Widget) (ctrl.Result, error) {
	return ctrl.Done(), nil
}
