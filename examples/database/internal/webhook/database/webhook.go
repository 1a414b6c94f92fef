// Package database defaults and validates Database objects.
package database

import (
	"context"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

// Webhook gives each Database a class, and makes sure that the class exists.
//
// +ctrlgen:admits:kind=Database,default=true,validate=true
// +ctrlgen:reads:kind=DatabaseClass
type Webhook struct {
	Deps
}

// Default chooses the class "standard".
func (w *Webhook) Default(_ context.Context, db *dbv1.Database) error {
	if db.Spec.ClassName == "" {
		db.Spec.ClassName = "standard"
	}
	return nil
}

// Validate refuses a class that does not exist. A Database whose class has been deleted can still be changed.
func (w *Webhook) Validate(ctx context.Context, old, db *dbv1.Database) (webhook.Warnings, error) {
	if old != nil && old.Spec.ClassName == db.Spec.ClassName {
		return nil, nil
	}
	_, err := w.DatabaseClasses.Get(ctx, ctrl.Key{Name: db.Spec.ClassName})
	if apierrors.IsNotFound(err) {
		return nil, field.NotFound(field.NewPath("spec", "className"), db.Spec.ClassName)
	}
	return nil, err
}
