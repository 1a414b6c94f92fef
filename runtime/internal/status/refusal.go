package status

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// Hopeless reports whether the same status would be refused however often it was sent.
func Hopeless(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || tooLarge(err) || errors.Is(err, ErrNoSubresource)
}

// Refused reports whether a write was refused, as opposed to having failed.
func Refused(err error) bool { return Hopeless(err) || apierrors.IsForbidden(err) }

// tooLarge also goes by text, for the server passes the refusals of etcd and of its
// client on as a 500 with no reason.
func tooLarge(err error) bool {
	status, ok := compat.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	text := status.ErrStatus.Message
	return apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(text, "request is too large") || strings.Contains(text, "message larger than max")
}
