package controller_test

import (
	"errors"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

// newBackup creates a Backup of "orders", and names its Job.
func (w world) newBackup(name string) (*dbv1.Backup, *batchv1.Job) {
	w.t.Helper()
	backup := &dbv1.Backup{ObjectMeta: named(name), Spec: dbv1.BackupSpec{DatabaseName: "orders"}}
	w.Create(backup)
	return backup, &batchv1.Job{ObjectMeta: named(name)}
}

// mustNotRunAgain deletes a Job, as its TTL would.
func (w world) mustNotRunAgain(job *batchv1.Job) {
	w.t.Helper()
	w.equal("the writes once the Job has gone", w.writesDuring(func() { w.Delete(job) }), []string(nil))
	w.equal("the writes after a restart", w.writesDuring(w.Restart), []string(nil))
}

func TestABackupRunsItsJobOnceAndTellsTheDatabase(t *testing.T) {
	w := start(t)
	backup, job := w.newBackup("first")
	w.waitForReason(backup, "NotFound")
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.rollOut(db)
	w.waitForReason(backup, "Running")
	w.equal("the verdict", w.verdict(backup), kstatus.InProgressStatus)

	w.CompleteJob(job)
	w.waitForReason(backup, "Completed")
	w.equal("the verdict", w.verdict(backup), kstatus.CurrentStatus)
	w.WaitForCondition(db, "Ready", metav1.ConditionTrue)
	w.equal("lastBackup", db.Status.LastBackup, &dbv1.BackupRecord{Name: "first", Time: *job.Status.CompletionTime})
	w.mustBeRestricted(job.Spec.Template)
	w.mustNotRunAgain(job)

	w.Delete(db)
	w.WaitForIdle()
	w.Get(backup)
	w.equal("the verdict once the Database has gone", w.verdict(backup), kstatus.CurrentStatus)

	// Times count in seconds, and the successor may come within this one.
	w.UpdateStatus(backup, func() { backup.Status.StartTime.Time = backup.Status.StartTime.Add(-time.Minute) })
	successor := w.newDatabase(dbv1.DatabaseSpec{})
	w.WaitForIdle()
	w.Get(successor)
	w.equal("a successor has a lastBackup", successor.Status.LastBackup != nil, false)
}

func TestABackupTakesNoClaimOfADatabase(t *testing.T) {
	w := start(t)
	w.newDatabase(dbv1.DatabaseSpec{})
	const secondPods = "data-orders-1"
	_, job := w.newBackup(secondPods)
	w.WaitFor(job, nil)
	w.Get(&corev1.PersistentVolumeClaim{ObjectMeta: named(job.Spec.Template.Spec.Volumes[0].PersistentVolumeClaim.ClaimName)})
	w.equal("the second Pod's claim exists", w.Exists(&corev1.PersistentVolumeClaim{ObjectMeta: named(secondPods)}), false)
}

func TestAFailedBackupIsStalled(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	backup, job := w.newBackup("first")
	w.FailJob(job, "out of space")
	w.contains("the message", w.waitForReason(backup, "JobFailed"), "out of space")
	w.equal("the verdict", w.verdict(backup), kstatus.FailedStatus)
	w.equal("the type of the event", w.WaitForEvent(backup, "JobFailed").Type, "Warning")
	w.mustNotRunAgain(job)
	w.Get(db)
	w.equal("the Database has a lastBackup", db.Status.LastBackup != nil, false)
}

func TestAJobThatIsDeletedWhileItRunsIsNotRunAgain(t *testing.T) {
	w := start(t)
	w.newDatabase(dbv1.DatabaseSpec{})
	backup, job := w.newBackup("first")
	w.waitForReason(backup, "Running")
	w.Stop()
	w.Delete(job)
	w.Restart()
	w.contains("the message", w.waitForReason(backup, "JobFailed"), "deleted")
	w.equal("there is a Job", w.Exists(job), false)
}

func TestABackupWhoseClaimIsDeletedIsStalled(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	complete, job := w.newBackup("complete")
	w.CompleteJob(job)
	w.waitForReason(complete, "Completed")
	running, job := w.newBackup("running")
	w.waitForReason(running, "Running")
	for _, backup := range []*dbv1.Backup{complete, running} {
		w.Delete(&corev1.PersistentVolumeClaim{ObjectMeta: named(backup.Name + "-dump")})
		w.waitForReason(backup, "ClaimDeleted")
		w.equal("the verdict", w.verdict(backup), kstatus.FailedStatus)
	}

	w.UpdateStatus(db, func() { db.Status.LastBackup = nil })
	w.CompleteJob(job)
	w.WaitForIdle()
	w.Get(db)
	w.equal("the Database is told of a lost dump", db.Status.LastBackup != nil, false)
}

func TestABackupOutlastsFailedWrites(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	w.rollOut(db)
	lost := errors.New("the connection is lost")

	// The process ends between creating the Job and recording that.
	stop := w.FailRequests("patch backups/status", lost)
	backup, job := w.newBackup("first")
	w.WaitFor(job, nil)
	first := job.UID
	w.Stop()
	stop()
	w.Restart()
	w.waitForReason(backup, "Running")

	stop = w.FailRequests("patch databases/status", lost)
	w.CompleteJob(job)
	w.equal("the Job", job.UID, first)
	w.contains("the message", w.waitForReason(backup, "Error"), lost.Error())
	w.Delete(job)
	stop()
	w.waitForReason(backup, "Completed")
	w.Get(db)
	w.equal("lastBackup", db.Status.LastBackup, &dbv1.BackupRecord{Name: "first", Time: *backup.Status.CompletionTime})
}

func TestLastBackupNeverGoesBack(t *testing.T) {
	w := start(t)
	db := w.newDatabase(dbv1.DatabaseSpec{})
	for _, step := range []struct {
		name, want string
		last       time.Duration
	}{
		{name: "newer", last: -time.Hour, want: "newer"},
		{name: "older", last: time.Hour, want: "other"},
	} {
		w.UpdateStatus(db, func() {
			db.Status.LastBackup = &dbv1.BackupRecord{Name: "other", Time: metav1.NewTime(time.Now().Add(step.last))}
		})
		w.WaitForIdle()
		backup, job := w.newBackup(step.name)
		w.CompleteJob(job)
		w.waitForReason(backup, "Completed")
		w.Get(db)
		w.equal("lastBackup", db.Status.LastBackup.Name, step.want)
	}
}
