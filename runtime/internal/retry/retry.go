// Package retry decides what follows a reconcile (G9). Bare workers and
// controllers share the decision, and each carries it out on its own queue.
package retry

import (
	"cmp"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// Action is what becomes of a key after a reconcile.
type Action int

const (
	// Backoff requeues the key after its backoff, which grows.
	Backoff Action = iota
	// Forget resets the backoff.
	Forget
	// After resets the backoff, and requeues the key after a delay.
	After
	// Park resets the backoff. The key waits for a change, and resyncs skip it.
	Park
)

// Step is an action with its delay.
type Step struct {
	Action Action
	// Delay is the time to wait for After. For Backoff it caps the wait, if it is set.
	Delay time.Duration
	// Waiting is set for a Backoff that follows no error.
	Waiting bool
}

// maxInherited is how many steps of backoff a run of errors passes on to the waiting
// that follows: what has just failed is not polled at the fastest rate, nor left for minutes.
const maxInherited = 4

// Streak counts a key's backoffs since it last succeeded. Errors are counted apart,
// so that the first one after a long wait is retried at once.
type Streak struct {
	// Errors is how many reconciles in a row have ended with one.
	Errors int
	waits  int
}

// Then returns the streak after one more step.
func (s Streak) Then(step Step) Streak {
	switch {
	case step.Action != Backoff:
		return Streak{}
	case step.Waiting:
		return Streak{waits: s.waits + min(s.Errors, maxInherited) + 1}
	default:
		return Streak{Errors: s.Errors + 1, waits: s.waits}
	}
}

// Length returns the count that sets the delay of the last step.
func (s Streak) Length() int { return cmp.Or(s.Errors, s.waits) }

// Result is the runtime's Result, which this package cannot import.
type Result interface {
	IsDone() bool
	IsStalled() bool
	IsUnchanged() bool
	Delay() time.Duration
}

// Next returns the step that follows a reconcile's result and error.
func Next[R Result](result R, err error) Step {
	switch {
	case IsTerminal(err):
		return Step{Action: Park}
	case err != nil:
		return Step{Action: Backoff}
	case result.Delay() > 0:
		return Step{Action: After, Delay: result.Delay()}
	case result.IsStalled():
		return Step{Action: Park}
	case result.IsDone(), result.IsUnchanged():
		return Step{Action: Forget}
	default:
		return Step{Action: Backoff, Waiting: true}
	}
}

// Terminal marks err as one that is not retried.
func Terminal(err error) error { return terminalError{err} }

// IsTerminal reports whether err is or wraps a [Terminal] error.
func IsTerminal(err error) bool {
	_, ok := compat.AsType[terminalError](err)
	return ok
}

type terminalError struct{ error }

func (e terminalError) Unwrap() error { return e.error }
