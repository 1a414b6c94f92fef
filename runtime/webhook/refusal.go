package webhook

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// refusal says to the client why its request is refused. Of API errors, only Invalid and BadRequest are passed on as they
// are: a client would take the NotFound of a lookup for that of its own object.
func refusal(kind kube.Resource, name string, err error) *metav1.Status {
	if faults, only := fieldErrors(err); only {
		return &apierrors.NewInvalid(kind.GroupVersionKind().GroupKind(), name, faults).ErrStatus
	}
	if status, ok := compat.AsType[*apierrors.StatusError](err); ok && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) {
		return &status.ErrStatus
	}
	return &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: err.Error()}
}

// orNil returns nil for an error that is made of nil field errors, as from `return check(obj)` where that returns a pointer.
func orNil(err error) error {
	if faults, only := fieldErrors(err); only && len(faults) == 0 {
		return nil
	}
	return err
}

// fieldErrors returns those that an error holds, and whether it is made of nothing else.
func fieldErrors(err error) (faults field.ErrorList, only bool) {
	var parts []error
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself, since every part counts.
	case *field.Error:
		if err == nil {
			return nil, true
		}
		return field.ErrorList{err}, true
	case interface{ Errors() []error }:
		parts = err.Errors()
	case interface{ Unwrap() []error }:
		parts = err.Unwrap()
	default:
		if inner := errors.Unwrap(err); inner != nil {
			parts = []error{inner}
		}
	}
	only = len(parts) > 0
	for _, part := range parts {
		inner, innerOnly := fieldErrors(part)
		faults = append(faults, inner...)
		only = only && innerOnly
	}
	return faults, only
}
