package queue

import (
	"math"
	"time"
)

const never = time.Duration(math.MaxInt64)

// manual is how a test steers a queue.
type manual struct {
	paused bool
	clock  bool
}

// Pause keeps Get from handing out keys, or lets it again. A drain ignores it.
func (q *Queue[K]) Pause(paused bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.manual.paused = paused
	q.wake.Broadcast()
}

// StopClock makes each later retry and requeue wait for FireTimers.
func (q *Queue[K]) StopClock() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.manual.clock = true
}

// FireTimers queues the keys that wait for a retry or a requeue, and reports whether there were any.
func (q *Queue[K]) FireTimers() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	waited := q.timers > 0
	for _, e := range q.entries {
		if e.timer != nil {
			q.fire(e)
		}
	}
	return waited
}

// AtRest is Idle whatever the timers.
func (q *Queue[K]) AtRest() (atRest bool, handed uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.queued()+len(q.running) == 0, q.handed
}
