package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// NotOursError says that a child's name is taken by an object that does not
// belong to the owner. That object was left alone.
type NotOursError struct {
	Kind string
	Key  ctrl.Key

	holder string
}

func (e *NotOursError) Error() string {
	return fmt.Sprintf("%s %s exists and is not ours (%s): delete it, or use another name", e.Kind, kube.Name(e.Key), e.holder)
}

// ImmutableError says that a child cannot be changed as desired. To replace
// it, delete it; its deletion starts the pass that makes the new one.
type ImmutableError struct {
	Kind string
	Key  ctrl.Key
	// Fields are the paths that the server named, such as "spec.selector".
	Fields []string
	// Err is the server's refusal.
	Err error
}

func (e *ImmutableError) Error() string {
	return fmt.Sprintf("%s of %s %s cannot be changed: %v", strings.Join(e.Fields, " and "), e.Kind, kube.Name(e.Key), e.Err)
}

// Unwrap returns the server's refusal.
func (e *ImmutableError) Unwrap() error { return e.Err }

// immutableFields returns the fields that the refusal of an update calls
// immutable. The API has no cause type for that, so it goes by the wordings of
// the built-in kinds and of the usual CEL rules.
func immutableFields(err error) (fields []string) {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	wordings := []string{"immutable", "oldself", "may not change", "cannot change", "cannot be changed", "can not be changed", "may not be changed", "may not be updated"}
	for _, cause := range status.Status().Details.Causes {
		text := strings.ToLower(cause.Message)
		immutable := slices.ContainsFunc(wordings, func(wording string) bool { return strings.Contains(text, wording) }) ||
			cause.Type == metav1.CauseTypeForbidden && strings.Contains(text, "updates to")
		if immutable && !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

// EditError says that a pass changed the reconciled object in a way that
// nothing saves.
type EditError struct {
	// Field is the path of the first changed field, such as ".spec.replicas".
	Field string
}

func (e *EditError) Error() string {
	remedy := "send it through a declared write, or edit a copy"
	if strings.HasPrefix(e.Field, ".status") {
		remedy = "declare status to have it saved"
	}
	return fmt.Sprintf("the pass changed %s, which is not saved: %s", e.Field, remedy)
}
