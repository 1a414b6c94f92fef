package database

import (
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

func newClass(env *ctrltest.Env, name string) *dbv1.DatabaseClass {
	class := &dbv1.DatabaseClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: dbv1.DatabaseClassSpec{Image: "postgres:17"}}
	env.Create(class)
	return class
}

func newDatabase(class string) *dbv1.Database {
	return &dbv1.Database{ObjectMeta: metav1.ObjectMeta{Name: "orders"}, Spec: dbv1.DatabaseSpec{ClassName: class}}
}

func TestADatabaseWithNoClassGetsTheStandardOne(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, Setup, &Webhook{})
	newClass(env, "standard")
	db := newDatabase("")
	env.Create(db)
	if db.Spec.ClassName != "standard" {
		t.Errorf("its class is %q", db.Spec.ClassName)
	}
}

func TestAClassMustExistWhenItIsChosen(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, Setup, &Webhook{})
	refused := func(err error, class string) {
		t.Helper()
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), `spec.className: Not found: "`+class+`"`) {
			t.Errorf("got %v", err)
		}
	}
	db := newDatabase("gold")
	refused(env.TryCreate(db), "gold")
	class := newClass(env, "gold")
	env.Create(db)

	env.Restart()
	env.Delete(class)
	env.Update(db, func() { db.Spec.Paused = true })
	refused(env.TryUpdate(db, func() { db.Spec.ClassName = "silver" }), "silver")
}
