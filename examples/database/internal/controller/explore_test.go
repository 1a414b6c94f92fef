//go:build explore

package controller_test

import (
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller/backup"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller/database"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/postgres"
)

// newClasses makes a DatabaseClass and a StorageClass, and returns the name of both. Runs that made
// cluster-scoped objects themselves could not be parallel.
func newClasses(t *testing.T) string {
	env := ctrltest.Start(t, controller.Setup, &controller.Reconcilers{}, withServiceMonitors)
	env.Create(&dbv1.DatabaseClass{ObjectMeta: named(env.Namespace), Spec: dbv1.DatabaseClassSpec{Image: "postgres:17"}})
	env.Create(&storagev1.StorageClass{ObjectMeta: named(env.Namespace), Provisioner: "example.com/disks", AllowVolumeExpansion: new(true)})
	return env.Namespace
}

func createDatabase(env *ctrltest.Env, class string) {
	env.Create(&dbv1.Database{ObjectMeta: named("orders"), Spec: dbv1.DatabaseSpec{ClassName: class}})
}

func rollOut(env *ctrltest.Env) { env.RollOut(&appsv1.StatefulSet{ObjectMeta: named("orders")}) }

// bindVolume does what the StatefulSet's controller and a provisioner would.
func bindVolume(env *ctrltest.Env, class string) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("data-orders-0"), Spec: postgres.Volume(resource.MustParse("1Gi"))}
	claim.Labels, claim.Spec.StorageClassName = ordersLabel, &class
	env.Create(claim)
	env.UpdateStatus(claim, func() { claim.Status.Phase = corev1.ClaimBound })
}

func changing(change func(*dbv1.DatabaseSpec)) func(*ctrltest.Env) {
	return func(env *ctrltest.Env) {
		db := &dbv1.Database{ObjectMeta: named("orders")}
		env.Update(db, func() { change(&db.Spec) })
	}
}

func TestExploreDatabase(t *testing.T) {
	newReconciler := func(*ctrltest.Env) *database.Reconciler { return &database.Reconciler{} }
	class := newClasses(t)
	ctrltest.Explore(t, database.Setup, newReconciler, []ctrltest.Step{
		{Name: "create database", Do: func(env *ctrltest.Env) { createDatabase(env, class) }},
		{Name: "roll out", Do: rollOut},
		{Name: "scale up", Do: changing(func(spec *dbv1.DatabaseSpec) { spec.Replicas, spec.Monitoring = new(int32(3)), true })},
		{Name: "roll out with a volume", Do: func(env *ctrltest.Env) {
			rollOut(env)
			bindVolume(env, class)
		}},
		{Name: "grow", Do: changing(func(spec *dbv1.DatabaseSpec) {
			spec.Storage, spec.Monitoring = new(resource.MustParse("2Gi")), false
		})},
	}, withServiceMonitors,
		// The servers know only the lost password, so the controller asks for it and makes no other.
		ctrltest.WithoutPlans("/delete-secrets-"))
}

func TestExploreBackup(t *testing.T) {
	newReconciler := func(*ctrltest.Env) *backup.Reconciler { return &backup.Reconciler{} }
	class := newClasses(t)
	ctrltest.Explore(t, backup.Setup, newReconciler, []ctrltest.Step{
		{Name: "create", Do: func(env *ctrltest.Env) {
			createDatabase(env, class)
			env.Create(&dbv1.Backup{ObjectMeta: named("nightly"), Spec: dbv1.BackupSpec{DatabaseName: "orders"}})
		}},
		{Name: "complete", Do: func(env *ctrltest.Env) { env.CompleteJob(&batchv1.Job{ObjectMeta: named("nightly")}) }},
		{Name: "lose the dump", Do: func(env *ctrltest.Env) {
			env.Delete(&corev1.PersistentVolumeClaim{ObjectMeta: named("nightly-dump")})
			env.WaitForCondition(&dbv1.Backup{ObjectMeta: named("nightly")}, "Stalled", metav1.ConditionTrue)
		}},
	}, withServiceMonitors,
		// A Backup runs once, so neither its Job nor its claim comes back. The last step has what becomes of it instead.
		ctrltest.WithoutPlans("/delete-(jobs|persistentvolumeclaims)-"))
}
