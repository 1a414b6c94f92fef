package queue

import (
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// fate is what becomes of a key when its turn ends.
type fate int

const (
	forgotten fate = iota
	parked
	queuedAgain
	delayed
	backedOff
)

// fateOf decides what follows the turn of a running key, and how long the key then waits. It changes nothing.
func (q *Queue[K]) fateOf(e *entry[K], next retry.Step) (fate, time.Duration) {
	switch {
	case q.closed:
		return forgotten, 0
	case e.dirty && !e.ignoresAdd(next):
		return queuedAgain, 0
	case next.Action == retry.Forget, q.pending != nil && !q.pending(e.key):
		return forgotten, 0
	case next.Action == retry.Park:
		return parked, 0
	case next.Action == retry.After:
		return delayed, next.Delay
	default:
		return backedOff, q.backoffOf(e.streak.Then(next), next)
	}
}

// ignoresAdd reports whether a key that was added while it ran waits all the same. A resync
// neither cuts a backoff short nor wakes a parked key.
func (e *entry[K]) ignoresAdd(next retry.Step) bool {
	return e.lane == Backlog && (next.Action == retry.Backoff || next.Action == retry.Park)
}

// backoffOf returns the delay of a step. streak includes that step.
func (q *Queue[K]) backoffOf(streak retry.Streak, next retry.Step) time.Duration {
	delay := q.backoff(streak.Length())
	if next.Delay > 0 {
		delay = min(delay, next.Delay)
	}
	return delay
}
