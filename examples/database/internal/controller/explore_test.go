//go:build explore

package controller_test

import (
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller/backup"
	"github.com/ctrlgen/ctrlgen/examples/database/internal/controller/database"
)

// createDatabase returns a step that creates "orders". Its class is made here, once: runs that made
// a cluster-scoped object could not be parallel.
func createDatabase(t *testing.T) ctrltest.Step {
	env := ctrltest.Start(t, controller.Setup, &controller.Reconcilers{}, withServiceMonitors)
	class := &dbv1.DatabaseClass{ObjectMeta: named(env.Namespace), Spec: dbv1.DatabaseClassSpec{Image: "postgres:17"}}
	env.Create(class)
	return ctrltest.Step{Name: "create database", Do: func(env *ctrltest.Env) {
		env.Create(&dbv1.Database{ObjectMeta: named("orders"), Spec: dbv1.DatabaseSpec{ClassName: class.Name}})
	}}
}

func changing(change func(*dbv1.DatabaseSpec)) func(*ctrltest.Env) {
	return func(env *ctrltest.Env) {
		db := &dbv1.Database{ObjectMeta: named("orders")}
		env.Update(db, func() { change(&db.Spec) })
	}
}

func TestExploreDatabase(t *testing.T) {
	newReconciler := func(*ctrltest.Env) *database.Reconciler { return &database.Reconciler{} }
	ctrltest.Explore(t, database.Setup, newReconciler, []ctrltest.Step{
		createDatabase(t),
		{Name: "roll out", Do: func(env *ctrltest.Env) { env.RollOut(&appsv1.StatefulSet{ObjectMeta: named("orders")}) }},
		{Name: "scale up", Do: changing(func(spec *dbv1.DatabaseSpec) { spec.Replicas, spec.Monitoring = new(int32(3)), true })},
		{Name: "grow", Do: changing(func(spec *dbv1.DatabaseSpec) {
			spec.Storage, spec.Monitoring = new(resource.MustParse("2Gi")), false
		})},
	}, withServiceMonitors,
		// The servers know only the lost password, so the controller asks for it and makes no other.
		ctrltest.WithoutPlans("/delete-secrets-"))
}

func TestExploreBackup(t *testing.T) {
	newReconciler := func(*ctrltest.Env) *backup.Reconciler { return &backup.Reconciler{} }
	create := createDatabase(t)
	ctrltest.Explore(t, backup.Setup, newReconciler, []ctrltest.Step{
		{Name: "create", Do: func(env *ctrltest.Env) {
			create.Do(env)
			env.Create(&dbv1.Backup{ObjectMeta: named("nightly"), Spec: dbv1.BackupSpec{DatabaseName: "orders"}})
		}},
		{Name: "complete", Do: func(env *ctrltest.Env) { env.CompleteJob(&batchv1.Job{ObjectMeta: named("nightly")}) }},
	}, withServiceMonitors,
		// A Backup runs once, so neither its Job nor its volume comes back, and one that is deleted unseen tells nobody.
		ctrltest.WithoutPlans("/delete-(jobs|persistentvolumeclaims)-", "^delete-all/together-with-"))
}
