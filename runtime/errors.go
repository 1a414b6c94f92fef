package runtime

import (
	"fmt"
	"strings"

	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// TerminalError marks err as one that retrying cannot fix, such as an invalid
// spec. The key is reconciled again when something changes. It returns nil if
// err is nil.
func TerminalError(err error) error {
	if err == nil {
		return nil
	}
	return retry.Terminal(err)
}

// IsTerminal reports whether err is or wraps a [TerminalError].
func IsTerminal(err error) bool { return retry.IsTerminal(err) }

// WithReason gives err a reason, one word in CamelCase, for the ready condition and the
// warning event. It changes neither the text of err nor how it is retried. Of several
// reasons the outermost counts. It returns nil if err is nil.
func WithReason(reason string, err error) error {
	if err == nil || reason == "" {
		return err
	}
	return retry.WithReason(reason, err)
}

// PanicError is the error of a reconcile that panicked.
type PanicError struct {
	// Value is the argument of panic.
	Value any
	// Stack is the stack of the goroutine at that moment.
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// StuckError reports reconciles that ignored the end of their context during a
// shutdown. Their goroutines are still running, so the process should exit.
type StuckError struct {
	// Keys names the reconciles, in sorted order.
	Keys []string
}

func (e *StuckError) Error() string {
	return "reconciles did not return after their context was cancelled: " + strings.Join(e.Keys, ", ")
}
