package status

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// Hopeless reports whether the same status would be refused however often it was sent.
func Hopeless(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || tooLarge(err) || errors.Is(err, ErrNoSubresource)
}

// Refused reports whether a write was refused, as opposed to having failed. Unlike kube.Refused,
// it leaves out what says nothing of this write, such as a 401 or a 429.
func Refused(err error) bool { return Hopeless(err) || apierrors.IsForbidden(err) }

// refusesReason reports whether the schema may have refused the reason of a condition. A CEL
// rule names only what it stands on: the condition, the list, the status or the object.
func refusesReason(err error) bool {
	return slices.ContainsFunc(faultsOf(err).causes, func(cause metav1.StatusCause) bool {
		return reasonOrAbove.MatchString(cause.Field)
	})
}

var reasonOrAbove = regexp.MustCompile(`^(<nil>|status|(status\.)?conditions(\[[^]]*\](\.reason)?)?)?$`)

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
