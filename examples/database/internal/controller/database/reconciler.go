// Package database reconciles Database objects.
package database

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/postgres"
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

	secret, err := r.ensureSecret(ctx, db)
	if err != nil {
		return ctrl.Result{}, err
	}
	if len(secret.Data[postgres.PasswordKey]) == 0 {
		remedy := fmt.Sprintf("put the Database's password into the Secret %s, under the key %q", secret.Name, postgres.PasswordKey)
		return ctrl.Stalled("NoPassword", remedy), nil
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
	if apierrors.IsInvalid(err) {
		return ctrl.Stalled("InvalidStatefulSet", err.Error()), nil
	} else if err != nil {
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

// ensureSecret makes a password only for a Database with no servers or volumes yet, since those would not know it.
// For any other, a lost Secret comes back empty.
func (r *Reconciler) ensureSecret(ctx context.Context, db *dbv1.Database) (*corev1.Secret, error) {
	servers, err := r.StatefulSets.List(db)
	if err != nil {
		return nil, err
	}
	claims, err := r.claimsOf(db)
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{ObjectMeta: named(db, postgres.SecretName(db))}
	if len(servers) == 0 && len(claims) == 0 {
		secret.Data = map[string][]byte{postgres.PasswordKey: []byte(rand.Text())}
	}
	return r.Secrets.EnsureObject(ctx, db, secret)
}

// claimsOf returns the claims to a Database's volumes, but for those that are being deleted.
func (r *Reconciler) claimsOf(db *dbv1.Database) ([]*corev1.PersistentVolumeClaim, error) {
	claims, err := r.Claims.PersistentVolumeClaims(db.Namespace).List(labels.SelectorFromSet(labelsOf(db)))
	return slices.DeleteFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }), err
}

// growVolumes brings the claims up to spec.storage, which a StatefulSet does only for new ones.
func (r *Reconciler) growVolumes(ctx context.Context, db *dbv1.Database) error {
	claims, err := r.claimsOf(db)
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
