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
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
)

const finalizer = "shop.example.com/cleanup"

type widgets struct {
	client.Client
	tuned bool
}

func setupWidgets(m ctrl.Manager, tuned bool) error {
	return controllerOf(m, tuned, &corev1.ConfigMap{}).Complete(&widgets{m.GetClient(), tuned})
}

// controllerOf, if it is tuned, passes over a Widget's own status and the creation of its children.
func controllerOf(m ctrl.Manager, tuned bool, children ...client.Object) *builder.Builder {
	var forWidgets, forChildren []predicate.Predicate
	if tuned {
		forWidgets = append(forWidgets, predicate.GenerationChangedPredicate{})
		forChildren = append(forChildren, predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})
	}
	b := ctrl.NewControllerManagedBy(m).For(&shopv1.Widget{}, builder.WithPredicates(forWidgets...))
	for _, child := range children {
		b.Owns(child, builder.WithPredicates(forChildren...))
	}
	return b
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

	return ctrl.Result{}, r.saveStatus(ctx, &w)
}

func (r *widgets) saveStatus(ctx context.Context, w *shopv1.Widget) error {
	before := w.Status.DeepCopy()
	w.Status.Keys, w.Status.ObservedGeneration = int32(len(w.Spec.Data)), w.Generation
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionTrue,
		Reason:             "Reconciled",
		ObservedGeneration: w.Generation,
	})
	if r.tuned && equality.Semantic.DeepEqual(before, &w.Status) {
		return nil
	}
	return r.Status().Update(ctx, w)
}
