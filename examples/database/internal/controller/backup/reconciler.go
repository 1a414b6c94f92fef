// Package backup reconciles Backup objects.
package backup

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

// Reconciler runs one Job for each Backup, and tells the Database of its success.
//
// +ctrlgen:reconciles:kind=Backup,ready=Ready,stalled=true
// +ctrlgen:watches:kind=Database,ref=.spec.databaseName,trigger=generation,writes=status
// +ctrlgen:reads:kind=DatabaseClass
// +ctrlgen:owns:kind=core/v1.PersistentVolumeClaim,name=Claims,writes=create
// +ctrlgen:owns:kind=batch/v1.Job,writes=create;patch
// +ctrlgen:options:clientsets=false
type Reconciler struct {
	Deps
}

// Reconcile goes by the Backup's status, which outlasts the Job.
func (r *Reconciler) Reconcile(ctx context.Context, backup *dbv1.Backup) (ctrl.Result, error) {
	if backup.Status.StartTime == nil {
		if err := r.start(ctx, backup); apierrors.IsNotFound(err) {
			return ctrl.Waiting("NotFound", err.Error()), nil
		} else if err != nil {
			return ctrl.Result{}, err
		}
	}
	if backup.Status.CompletionTime == nil && backup.Status.Failure == "" {
		if err := r.follow(backup); err != nil {
			return ctrl.Result{}, err
		}
	}
	claim, err := r.Claims.Get(backup, claimName(backup))
	switch {
	case backup.Status.Failure != "":
		return ctrl.Stalled("JobFailed", backup.Status.Failure), nil
	case apierrors.IsNotFound(err), err == nil && claim.DeletionTimestamp != nil:
		return ctrl.Stalled("ClaimDeleted", "the dump is lost with the claim "+claimName(backup)+": create another Backup"), nil
	case err != nil:
		return ctrl.Result{}, err
	case backup.Status.CompletionTime == nil:
		return ctrl.Waiting("Running", "the Job has not ended"), nil
	}
	return ctrl.Done().WithReason("Completed", "the dump is in the claim "+claimName(backup)), r.announce(ctx, backup)
}

// start creates the Job. Its error is NotFound while the Database or its class is missing.
func (r *Reconciler) start(ctx context.Context, backup *dbv1.Backup) error {
	db, err := r.Databases.Databases(backup.Namespace).Get(backup.Spec.DatabaseName)
	if err != nil {
		return err
	}
	class, err := r.DatabaseClasses.Get(db.Spec.ClassName)
	if err != nil {
		return err
	}
	if _, err := r.Claims.EnsureObject(ctx, backup, claimFor(backup, db)); err != nil {
		return err
	}
	job, err := r.Jobs.EnsureObject(ctx, backup, jobFor(backup, db, class))
	if err != nil {
		return err
	}
	backup.Status.StartTime = &job.CreationTimestamp
	return nil
}

// follow copies the Job's end into the status.
func (r *Reconciler) follow(backup *dbv1.Backup) error {
	job, err := r.Jobs.Get(backup, backup.Name)
	if apierrors.IsNotFound(err) {
		backup.Status.Failure = "the Job was deleted before its end was seen"
		return nil
	} else if err != nil {
		return err
	}
	backup.Status.CompletionTime = job.Status.CompletionTime
	for _, c := range job.Status.Conditions {
		if c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue {
			backup.Status.Failure = c.Reason + ": " + c.Message
		}
	}
	return nil
}

// announce sets the Database's lastBackup, unless that is as late already or the Database has gone.
func (r *Reconciler) announce(ctx context.Context, backup *dbv1.Backup) error {
	db, err := r.Databases.Databases(backup.Namespace).Get(backup.Spec.DatabaseName)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	if backup.Status.StartTime.Before(&db.CreationTimestamp) {
		return nil // the dump is of an earlier Database of that name
	}
	completed := backup.Status.CompletionTime
	return r.DatabaseClient.PatchStatus(ctx, db, func(db *dbv1.Database) {
		if last := db.Status.LastBackup; last == nil || last.Time.Before(completed) {
			db.Status.LastBackup = &dbv1.BackupRecord{Name: backup.Name, Time: *completed}
		}
	})
}
