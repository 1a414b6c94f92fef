package children

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// NotOursError becomes the controller package's error of that name.
type NotOursError struct {
	Key kube.Key
	// Holder says who has the object, and Remedy what to do.
	Holder, Remedy string
}

func (e *NotOursError) Error() string { return e.Holder }

// ImmutableError becomes the controller package's error of that name.
type ImmutableError struct {
	Key    kube.Key
	Fields []string
	Err    error
	// Obstacle says why the child was not replaced, though the set is declared so.
	Obstacle string
}

func (e *ImmutableError) Error() string { return e.Err.Error() }

// ForeignFieldError becomes the controller package's error of that name.
type ForeignFieldError struct {
	Key    kube.Key
	Fields []ForeignField
	Err    error
}

func (e *ForeignFieldError) Error() string { return e.Err.Error() }

// ForeignField becomes the controller package's type of that name.
type ForeignField struct{ Path, Manager string }

// invalidCauses returns a copy of the causes of an Invalid error, and nil for any other.
func invalidCauses(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return slices.Clone(status.Status().Details.Causes)
}

// immutableFields returns the fields that the refusal of an update calls immutable.
func immutableFields(err error) (fields []string) {
	for _, cause := range invalidCauses(err) {
		if saysImmutable(cause) && !slices.Contains(fields, cause.Field) {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

// saysImmutable goes by the wordings of the built-in kinds and of the usual CEL
// rules, for the API has no cause type for an immutable field.
func saysImmutable(cause metav1.StatusCause) bool {
	text := strings.ToLower(cause.Message)
	if cause.Type == metav1.CauseTypeForbidden && strings.Contains(text, "updates to") {
		return true
	}
	wordings := []string{
		"immutable", "oldself", "may not change", "cannot change", "cannot be changed",
		"can not be changed", "may not be changed", "may not be updated",
	}
	return slices.ContainsFunc(wordings, func(wording string) bool { return strings.Contains(text, wording) })
}
