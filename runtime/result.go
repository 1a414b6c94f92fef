package runtime

import "time"

// Result is how a reconcile ended, if it returned no error. The zero value is [Done].
// A Result that is returned along with an error is ignored.
type Result struct {
	state   state
	reason  string
	message string
	delay   time.Duration
}

type state uint8

const (
	done state = iota
	waiting
	stalled
	unchanged
)

func (s state) String() string {
	return [...]string{done: "done", waiting: "waiting", stalled: "stalled", unchanged: "unchanged"}[s]
}

// Done says that the object is as it should be. Only Done makes an object
// ready or lets its finalizer go.
func Done() Result { return Result{} }

// Waiting says that the work is not finished, though nothing went wrong. The
// key is requeued with backoff, or sooner on a change. The reason, one word
// in CamelCase, and the message go into the ready condition.
func Waiting(reason, message string) Result {
	return Result{state: waiting, reason: reason, message: message}
}

// Stalled says that the work has failed for good. Like a [TerminalError], it is
// reported as a failure, and the key waits for a change. The reason, one word in
// CamelCase, and the message go into the ready condition and a warning event.
//
// Choose it for a state that Reconcile has found, such as a Job that has failed, and
// TerminalError for an error that a call has returned. With [Result.After] it is still
// reported as a failure, but the key is also requeued after that delay, and resyncs do
// not skip it: use that where the cure may come with no event.
func Stalled(reason, message string) Result {
	return Result{state: stalled, reason: reason, message: message}
}

// Unchanged says that the spec was not acted on, as for a paused object. The ready
// condition and observedGeneration stay as they are, and what the reconcile changed
// in the status is saved. The key is reconciled again on a change or a resync.
func Unchanged() Result { return Result{state: unchanged} }

// WithReason sets the reason and the message of the ready condition, which for
// [Done] are otherwise "Reconciled" and none. Those of [Unchanged] are only logged.
func (r Result) WithReason(reason, message string) Result {
	r.reason, r.message = reason, message
	return r
}

// After requeues the key after d, or sooner on a change, and resets the
// key's backoff. If d is not positive, as when a deadline has just gone by,
// the next reconcile is due at once.
func (r Result) After(d time.Duration) Result {
	r.delay = max(d, time.Nanosecond)
	return r
}

// IsDone reports whether r came from [Done].
func (r Result) IsDone() bool { return r.state == done }

// IsWaiting reports whether r came from [Waiting].
func (r Result) IsWaiting() bool { return r.state == waiting }

// IsStalled reports whether r came from [Stalled].
func (r Result) IsStalled() bool { return r.state == stalled }

// IsUnchanged reports whether r came from [Unchanged].
func (r Result) IsUnchanged() bool { return r.state == unchanged }

// Reason returns the reason as it was given, or "".
func (r Result) Reason() string { return r.reason }

// Message returns the message as it was given, or "".
func (r Result) Message() string { return r.message }

// Delay returns the delay set by [Result.After], or zero if there is none.
func (r Result) Delay() time.Duration { return r.delay }

// String describes the result for a log or a test failure.
func (r Result) String() string {
	text := r.state.String()
	if r.state == waiting || r.reason != "" || r.message != "" {
		text += " (" + r.reason + ": " + r.message + ")"
	}
	if r.delay > 0 {
		text += ", again after " + r.delay.String()
	}
	return text
}
