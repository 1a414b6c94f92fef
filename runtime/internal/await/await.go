// Package await waits for channels and goroutines, with a way to give up.
package await

import (
	"context"
	"time"
)

// Within waits until done is closed, and reports whether it is. It gives up
// after limit, or when abort is closed. abort may be nil.
func Within(limit time.Duration, done, abort <-chan struct{}) bool {
	select {
	case <-done:
	case <-abort:
	case <-time.After(limit):
	}
	return Closed(done)
}

// Group returns a channel that is closed once every goroutine of group has returned.
func Group(group interface{ Wait() }) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}

// Receive waits for ch, and reports whether it yields before ctx ends.
func Receive[T any](ctx context.Context, ch <-chan T) bool {
	select {
	case <-ch:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Closed reports whether ch is closed, without waiting.
func Closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
