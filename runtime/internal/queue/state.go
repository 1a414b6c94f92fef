package queue

import (
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// State is where a key stands. It is the zero value for one that waits for nothing.
type State struct {
	Running, Queued, Parked bool
	// Requeues is set while it waits for the delay that a reconcile asked for.
	Requeues bool
	// RetryAt is set during a backoff.
	RetryAt time.Time
	// Errors is how many of its turns in a row have failed.
	Errors int
	// Draining is set for every key in a shutdown.
	Draining bool
}

// State returns where a key stands.
func (q *Queue[K]) State(key K) State {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := State{Draining: q.closed || q.pending != nil}
	if e := q.entries[key]; e != nil {
		s.Running, s.Queued, s.Parked = q.running[key] != nil, e.place != nil, e.parked
		s.Requeues, s.RetryAt, s.Errors = e.timer != nil && e.timedBy == Requeue, e.retryAt, e.streak.Errors
	}
	return s
}

// Forecast returns how long a running key would wait if its turn ended now, with next. It is
// false if the key would not come back by itself, or is not running. It changes nothing.
func (q *Queue[K]) Forecast(key K, next retry.Step) (wait time.Duration, returns bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.running[key]
	if e == nil {
		return 0, false
	}
	outcome, wait := q.fateOf(e, next)
	return wait, outcome != forgotten && outcome != parked
}
