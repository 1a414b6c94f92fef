// Package database reconciles Database objects.
package database

import (
	"context"
	"errors"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

// Reconciler runs the servers of each Database.
//
// +ctrlgen:reconciles:kind=Database,ready=Ready,stalled=true
// +ctrlgen:watches:kind=DatabaseClass,ref=.spec.className
// +ctrlgen:watches:kind=core/v1.PersistentVolumeClaim,name=Claims,selector=db.example.com/database,map=databaseOf,writes=patch
// +ctrlgen:owns:kind=core/v1.Secret,adoptFunc=offeredTo,writes=create;patch
// +ctrlgen:owns:kind=core/v1.ConfigMap,adopt=true
// +ctrlgen:owns:kind=core/v1.Service,adopt=true
// +ctrlgen:owns:kind=apps/v1.StatefulSet,adopt=true,ready=true,replace=orphan
// +ctrlgen:owns:kind=policy/v1.PodDisruptionBudget,adopt=true,prune=true
// +ctrlgen:owns:kind=monitoring.coreos.com/v1.ServiceMonitor,adopt=true,prune=true,unstructured=true,optional=true
// +ctrlgen:options:clientsets=false
type Reconciler struct {
	Deps
}

// Reconcile keeps a Database's children. After Done, the runtime prunes those that were not applied, and Ready waits for
// the StatefulSet.
func (r *Reconciler) Reconcile(ctx context.Context, db *dbv1.Database) (ctrl.Result, error) {
	if db.Spec.Paused {
		return ctrl.Unchanged(), nil
	}
	class, err := r.DatabaseClasses.Get(db.Spec.ClassName)
	if apierrors.IsNotFound(err) {
		return ctrl.Waiting("NoClass", err.Error()), nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	pod, err := podFor(db, class)
	if err != nil {
		return ctrl.Stalled("InvalidPodTemplate", err.Error()), nil
	}

	if _, err := r.Secrets.EnsureObject(ctx, db, newPasswordFor(db)); err != nil {
		return ctrl.Result{}, err
	}
	if _, err := r.ConfigMaps.ApplyObject(ctx, db, configFor(db)); err != nil {
		return ctrl.Result{}, err
	}
	for _, service := range servicesFor(db) {
		if _, err := r.Services.ApplyObject(ctx, db, service); err != nil {
			return ctrl.Result{}, err
		}
	}
	servers, err := r.StatefulSets.ApplyObject(ctx, db, statefulSetFor(db, pod))
	if err != nil {
		return ctrl.Result{}, err
	}
	db.Status.Replicas = servers.Status.Replicas
	db.Status.Selector = labelsOf(db).String()

	if *db.Spec.Replicas > 1 {
		if _, err := r.PodDisruptionBudgets.ApplyObject(ctx, db, budgetFor(db)); err != nil {
			return ctrl.Result{}, err
		}
	}
	if db.Spec.Monitoring && r.ServiceMonitorsAvailable() {
		if _, err := r.ServiceMonitors.ApplyObject(ctx, db, monitorFor(db)); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Done(), ctrl.WithReason("CannotGrow", r.growVolumes(ctx, db))
}

// growVolumes brings the claims up to spec.storage, which a StatefulSet does only for new ones.
func (r *Reconciler) growVolumes(ctx context.Context, db *dbv1.Database) error {
	claims, err := r.Claims.PersistentVolumeClaims(db.Namespace).List(labels.SelectorFromSet(labelsOf(db)))
	for _, claim := range claims {
		err = errors.Join(err, r.ClaimsClient.Patch(ctx, claim, func(claim *corev1.PersistentVolumeClaim) {
			requests := claim.Spec.Resources.Requests
			if claim.Status.Phase == corev1.ClaimBound && requests.Storage().Cmp(*db.Spec.Storage) < 0 {
				requests[corev1.ResourceStorage] = *db.Spec.Storage
			}
		}))
	}
	return err
}

// databaseOf goes by the label that a StatefulSet copies from its selector to its claims.
func databaseOf(claim *corev1.PersistentVolumeClaim) ([]ctrl.Key, error) {
	return []ctrl.Key{{Namespace: claim.Namespace, Name: claim.Labels[databaseLabel]}}, nil
}

// offeredTo accepts a password whose author has labelled it for this Database.
func offeredTo(db *dbv1.Database, secret *corev1.Secret) bool {
	return secret.Labels["db.example.com/password-for"] == db.Name
}
