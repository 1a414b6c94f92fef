package retry

import "github.com/ctrlgen/ctrlgen/runtime/internal/compat"

// WithReason gives err the reason of its condition and its event.
func WithReason(reason string, err error) error { return reasonError{err, reason} }

// Reason returns the outermost reason that err was given, or "".
func Reason(err error) string {
	e, _ := compat.AsType[reasonError](err)
	return e.reason
}

type reasonError struct {
	error
	reason string
}

func (e reasonError) Unwrap() error { return e.error }
