package controller

import (
	"cmp"
	"errors"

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
	isReplacing := func(part error) bool { return errors.Is(part, ErrReplacing) }
	if ctrl.IsTerminal(err) || !everyPart(err, isReplacing) {
		return result, err
	}
	return ctrl.Waiting(cmp.Or(retry.Reason(err), "Replacing"), err.Error()), nil
}
