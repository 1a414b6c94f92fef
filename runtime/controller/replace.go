package controller

import (
	"cmp"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// ErrReplacing is in the error of an Apply that has deleted a child to replace it, while the
// old one is still there. Return it: that counts as Waiting, with the reason Replacing, and
// not as a failure. The end of the old child starts the reconcile that makes the new one.
var ErrReplacing = children.ErrReplacing

// waitIfReplacing turns the error of a hook into Waiting, if nothing has failed.
func waitIfReplacing(result ctrl.Result, err error) (ctrl.Result, error) {
	if !errors.Is(err, ErrReplacing) || ctrl.IsTerminal(err) || hasOtherCause(err) {
		return result, err
	}
	return ctrl.Waiting(cmp.Or(retry.Reason(err), "Replacing"), err.Error()), nil
}

// hasOtherCause reports whether err joins anything but ErrReplacing.
func hasOtherCause(err error) bool {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if joined, ok := inner.(interface{ Unwrap() []error }); ok {
			return slices.ContainsFunc(joined.Unwrap(), hasOtherCause)
		}
	}
	return !errors.Is(err, ErrReplacing)
}

func isPropagation(policy metav1.DeletionPropagation) bool {
	return policy == metav1.DeletePropagationOrphan || policy == metav1.DeletePropagationBackground ||
		policy == metav1.DeletePropagationForeground
}

// replaceAdvice offers replacing only for kinds that are known to hold no data.
func replaceAdvice(kind schema.GroupKind) string {
	switch kind.String() {
	case "StatefulSet.apps", "Deployment.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return "undo the change, or add replace=orphan to +ctrlgen:owns, which replaces it while its Pods stay"
	case "Job.batch", "Service", "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return "undo the change, or add replace=background to +ctrlgen:owns"
	default:
		return "undo the change"
	}
}
