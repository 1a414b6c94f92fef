package runtime

import "time"

// Result is how a reconcile ended, if it did not fail. The zero value is [Done].
// A Result that is returned along with an error is ignored.
type Result struct {
	waiting bool
	reason  string
	message string
	delay   time.Duration
}

// Done says that the object is as it should be. Only Done makes an object
// ready or lets its finalizer go.
func Done() Result { return Result{} }

// Waiting says that the work is not finished, though nothing went wrong. The
// key is requeued with backoff, or sooner on a change. The reason, one word
// in CamelCase, and the message go into the ready condition.
func Waiting(reason, message string) Result {
	return Result{waiting: true, reason: reason, message: message}
}

// After requeues the key after d, or sooner on a change, and resets the
// key's backoff. If d is not positive, as when a deadline has just gone by,
// the next reconcile is due at once.
func (r Result) After(d time.Duration) Result {
	r.delay = max(d, time.Nanosecond)
	return r
}

// IsDone reports whether r came from [Done].
func (r Result) IsDone() bool { return !r.waiting }

// Reason returns the reason given to [Waiting].
func (r Result) Reason() string { return r.reason }

// Message returns the message given to [Waiting].
func (r Result) Message() string { return r.message }

// Delay returns the delay set by [Result.After], or zero if there is none.
func (r Result) Delay() time.Duration { return r.delay }

// String describes the result for a log or a test failure.
func (r Result) String() string {
	text := "done"
	if r.waiting {
		text = "waiting (" + r.reason + ": " + r.message + ")"
	}
	if r.delay > 0 {
		text += ", again after " + r.delay.String()
	}
	return text
}
