// Package guard protects the runtime from a user's function that panics or
// takes too long.
package guard

import (
	"context"
	"runtime/debug"
	"time"
)

// Call calls fn. If it panics, the results are the panic's value and its stack.
func Call(fn func()) (value any, stack []byte) {
	defer func() {
		value = recover()
		if value != nil {
			stack = debug.Stack()
		}
	}()
	fn()
	return nil, nil
}

// WithTimeout is context.WithTimeout, where a negative timeout means none.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout < 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
