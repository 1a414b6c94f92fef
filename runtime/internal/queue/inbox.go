package queue

import (
	"context"
	"sync"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
)

// Inbox hands values to a function that may be slow, one at a time and in order,
// so that whoever adds one never waits. Like the buffer of a client-go handler, it
// has no limit.
type Inbox[T any] struct {
	handle func(T)
	added  chan struct{}

	mu      sync.Mutex
	waiting []T
	since   time.Time // when the running call began, if there is one
}

// NewInbox returns an empty inbox.
func NewInbox[T any](handle func(T)) *Inbox[T] {
	return &Inbox[T]{handle: handle, added: make(chan struct{}, 1)}
}

// Add returns at once.
func (in *Inbox[T]) Add(value T) {
	in.mu.Lock()
	in.waiting = append(in.waiting, value)
	in.mu.Unlock()
	select {
	case in.added <- struct{}{}:
	default:
	}
}

// Run handles values until ctx ends. Those that are left then are dropped.
func (in *Inbox[T]) Run(ctx context.Context) {
	for await.Receive(ctx, in.added) {
		in.Flush(ctx)
	}
}

// Flush handles the values that are waiting, in place of Run.
func (in *Inbox[T]) Flush(ctx context.Context) {
	for {
		value, ok := in.next(ctx)
		if !ok {
			return
		}
		in.handle(value)
	}
}

// next ends the running call, and begins another if a value is waiting.
func (in *Inbox[T]) next(ctx context.Context) (value T, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.waiting) == 0 || ctx.Err() != nil {
		in.waiting, in.since = nil, time.Time{}
		return value, false
	}
	value = in.waiting[0]
	clear(in.waiting[:1])
	in.waiting = in.waiting[1:]
	in.since = time.Now()
	return value, true
}

// Idle reports whether every value has been handled.
func (in *Inbox[T]) Idle() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.waiting) == 0 && in.since.IsZero()
}

// Stuck reports whether one call has been running for at least limit.
func (in *Inbox[T]) Stuck(limit time.Duration) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return !in.since.IsZero() && time.Since(in.since) >= limit
}
