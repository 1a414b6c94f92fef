package controller

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
)

func (t *turn) outcomeOf(result ctrl.Result, err error, took time.Duration) Outcome {
	if err == nil {
		return Outcome{Result: result, Duration: took}
	}
	return Outcome{
		Err:      err,
		Conflict: t.lostRace(err),
		Panicked: errors.As(err, new(*ctrl.PanicError)),
		TimedOut: errors.As(err, new(timeoutError)),
		Duration: took,
	}
}

// readyOf returns an outcome as the ready condition, or nil if that is to stay as it is.
func (t *turn) readyOf(result ctrl.Result, err error) *status.Ready {
	if t.decl.ready == "" || err == nil && result.IsUnchanged() {
		return nil
	}
	ready := &status.Ready{Type: t.decl.ready, Status: metav1.ConditionFalse, KeepsStalled: t.decl.stalled}
	ready.Reason, ready.PlainReason, ready.Message = conditionText(result, err)
	if err != nil {
		ready.Stalled = ctrl.IsTerminal(err)
	} else if result.IsDone() {
		ready.Status = metav1.ConditionTrue
	} else {
		ready.Stalled = result.IsStalled()
	}
	return ready
}

// conditionText returns the words of an outcome's condition and event. reason is the user's,
// made valid, or else plain, which is the runtime's own.
func conditionText(result ctrl.Result, err error) (reason, plain, message string) {
	reason, message = result.Reason(), result.Message()
	switch {
	case err != nil:
		reason, plain, message = retry.Reason(err), failureReason(err), err.Error()
	case result.IsDone():
		plain = "Reconciled"
	case result.IsStalled():
		plain = "Stalled"
	default:
		plain = "Waiting"
	}
	return kube.ValidReason(reason, plain), plain, message
}

// failureReason is the reason for an error that the user gave none.
func failureReason(err error) string {
	switch {
	case errors.As(err, new(*ctrl.PanicError)):
		return "Panic"
	case errors.As(err, new(timeoutError)):
		return "Timeout"
	case errors.As(err, new(*NotOursError)):
		return "NotOurs"
	case errors.As(err, new(*ImmutableError)):
		return "ImmutableField"
	case errors.As(err, new(*ForeignFieldError)):
		return "ForeignField"
	case errors.As(err, new(*EditError)):
		return "UnsavedEdit"
	case ctrl.IsTerminal(err):
		return "TerminalError"
	default:
		return "Error"
	}
}

// backoffLimit caps the backoff for failures that somebody will fix with no event
// to say so (G14). It is zero for others.
func backoffLimit(err error) time.Duration {
	switch {
	case kube.Denied(err), errors.Is(err, kube.ErrNotServed), errors.Is(err, status.ErrNoSubresource):
		return 5 * time.Second
	case errors.As(err, new(*NotOursError)):
		return 30 * time.Second
	default:
		return 0
	}
}

// lostRace reports whether err is a conflict that a retry may yet heal (G9, G16).
func (t *turn) lostRace(err error) bool { return t.errors < quietErrors && isConflict(err) }

// isConflict reports whether err is nothing but writes that lost a race. A conflict
// with another field manager is none: it is there again on every retry.
func isConflict(err error) bool {
	return everyPart(err, func(part error) bool {
		return apierrors.IsConflict(part) && !ctrl.IsTerminal(part) &&
			!apierrors.HasStatusCause(part, metav1.CauseTypeFieldManagerConflict)
	})
}

// everyPart reports whether holds is true of err, and of each error that is joined in it.
func everyPart(err error, holds func(error) bool) bool {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		joined, ok := inner.(interface{ Unwrap() []error })
		if ok && slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !everyPart(part, holds) }) {
			return false
		}
	}
	return holds(err)
}

// timeoutError is the failure of a hook whose time ran out.
type timeoutError struct {
	error
	limit time.Duration
}

func (e timeoutError) Error() string { return fmt.Sprintf("timed out after %v: %v", e.limit, e.error) }
func (e timeoutError) Unwrap() error { return e.error }

// protect turns a panic of fn into its error.
func protect(fn func() error) (err error) {
	value, stack := guard.Call(func() { err = fn() })
	if stack != nil {
		return &ctrl.PanicError{Value: value, Stack: stack}
	}
	return err
}
