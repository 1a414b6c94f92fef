package backup

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/postgres"
)

const (
	// script waits for a server that is still starting.
	script = "until pg_isready; do sleep 5; done; pg_dumpall --file=/backup/dump.sql"
	// deadline is how long a Job may run, and retention how long it stays afterwards.
	deadline  = 6 * time.Hour
	retention = 7 * 24 * time.Hour
)

// claimName ends in no number, so no StatefulSet takes the claim for its own, and loses its data with the Backup.
func claimName(backup *dbv1.Backup) string { return backup.Name + "-dump" }

func claimFor(backup *dbv1.Backup, db *dbv1.Database) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claimName(backup)}, Spec: postgres.Volume(*db.Spec.Storage)}
}

func jobFor(backup *dbv1.Backup, db *dbv1.Database, class *dbv1.DatabaseClass) *batchv1.Job {
	pod := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers: []corev1.Container{{
			Name:    "dump",
			Image:   class.Spec.Image,
			Command: []string{"sh", "-c", script},
			Env: []corev1.EnvVar{
				{Name: "PGHOST", Value: db.Name}, {Name: "PGUSER", Value: postgres.User}, postgres.Password("PGPASSWORD", db),
			},
			VolumeMounts: []corev1.VolumeMount{{Name: "backup", MountPath: "/backup"}},
		}},
		Volumes: []corev1.Volume{{Name: "backup", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(backup)},
		}}},
	}
	postgres.Restrict(&pod)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: backup.Name},
		Spec: batchv1.JobSpec{
			ActiveDeadlineSeconds:   ptr.To(int64(deadline.Seconds())),
			TTLSecondsAfterFinished: ptr.To(int32(retention.Seconds())),
			Template:                corev1.PodTemplateSpec{Spec: pod},
		},
	}
}
