package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
)

const finalizer = "shop.example.com/cleanup"

type widgets struct {
	client.Client
	tuned bool
}

func setupWidgets(m ctrl.Manager, tuned bool) error {
	var options []builder.ForOption
	if tuned {
		options = append(options, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	}
	return ctrl.NewControllerManagedBy(m).
		For(&shopv1.Widget{}, options...).
		Owns(&corev1.ConfigMap{}).
		Complete(&widgets{m.GetClient(), tuned})
}

// Reconcile does all three writes in one call.
func (r *widgets) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var w shopv1.Widget
	if err := r.Get(ctx, request.NamespacedName, &w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if w.DeletionTimestamp != nil {
		if controllerutil.RemoveFinalizer(&w, finalizer) {
			return ctrl.Result{}, r.Update(ctx, &w)
		}
		return ctrl.Result{}, nil
	}
	if controllerutil.AddFinalizer(&w, finalizer) {
		if err := r.Update(ctx, &w); err != nil {
			return ctrl.Result{}, err
		}
	}

	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.Name, Namespace: w.Namespace}}
	if _, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		child.Data = w.Spec.Data
		return ctrl.SetControllerReference(&w, child, r.Scheme())
	}); err != nil {
		return ctrl.Result{}, err
	}

	before := w.Status.DeepCopy()
	w.Status.Keys, w.Status.ObservedGeneration = int32(len(w.Spec.Data)), w.Generation
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionTrue,
		Reason:             "Reconciled",
		ObservedGeneration: w.Generation,
	})
	if r.tuned && equality.Semantic.DeepEqual(before, &w.Status) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Update(ctx, &w)
}
