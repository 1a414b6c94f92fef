// Package queue is a controller's work queue. It differs from client-go's in
// that it has two lanes, remembers why a key was added, keeps one timer a key
// that a newer reconcile replaces, and can drain selectively.
package queue

import (
	"container/list"
	"maps"
	"sync"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// Lane is the priority of a key.
type Lane int

const (
	// Fresh is for changes.
	Fresh Lane = iota
	// Backlog is for the initial list and resyncs.
	Backlog
)

// Share is the backlog's part while both lanes hold keys: one turn in Share (G10).
const Share = 8

// Queue hands each key to one worker at a time (G1). A key that has nothing
// queued, running or scheduled costs no memory, unless it is parked.
type Queue[K comparable] struct {
	backoff func(failures int) time.Duration
	metrics *metrics

	mu          sync.Mutex
	wake        sync.Cond
	entries     map[K]*entry[K]
	peak        int // the most that entries has held
	running     map[K]*entry[K]
	lanes       [2]list.List
	freshInARow int          // fresh keys handed out while the backlog waited
	timers      int          // entries that have a timer
	pending     func(K) bool // not nil once draining
	closed      bool
	handed      uint64
	manual      manual
}

type entry[K comparable] struct {
	key     K
	lane    Lane
	causes  causes        // of the next turn
	place   *list.Element // in its lane, while queued
	since   time.Time     // when it was queued or handed out
	dirty   bool          // added while running
	parked  bool
	streak  retry.Streak
	timer   *time.Timer
	timedBy CauseType // why the timer is set
	retryAt time.Time // when the timer fires, if it is a backoff
	turn    Turn
}

// Turn is what the queue knows of a running key, and what is to become of it.
type Turn struct {
	// Number counts the turns of all keys, from 1.
	Number uint64
	// Causes are those of every Add since the key's last turn. The first is the
	// one that gave the key its place in the queue.
	Causes []Cause
	// Errors is how many of the key's turns in a row have failed before this one.
	Errors int
	// Next is for the worker to set before it calls Done.
	Next retry.Step
}

// New returns an empty queue.
func New[K comparable](backoff func(failures int) time.Duration) *Queue[K] {
	q := &Queue[K]{backoff: backoff, entries: map[K]*entry[K]{}, running: map[K]*entry[K]{}}
	q.wake.L = &q.mu
	return q
}

// Add queues key, or moves it up to the fresh lane. A running key is queued
// when it is done. The backlog lane skips keys that are parked or in
// backoff. It returns the number of the last turn so far: cause goes to a later one.
func (q *Queue[K]) Add(key K, lane Lane, cause Cause) (after uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.pending != nil && !q.pending(key) {
		return q.handed
	}
	e := q.entries[key]
	if e == nil {
		e = &entry[K]{key: key}
		q.entries[key] = e
	}
	if lane == Backlog && (e.parked || !e.retryAt.IsZero()) {
		return q.handed
	}
	waiting := e.place != nil || e.dirty
	promoted := waiting && lane < e.lane
	e.causes = e.causes.add(cause, promoted)
	switch {
	case waiting && !promoted:
	case q.running[key] != nil:
		e.dirty, e.lane = true, lane
	case promoted:
		q.lanes[e.lane].Remove(e.place)
		e.lane, e.place = lane, q.lanes[lane].PushBack(e)
	default:
		e.lane = lane
		q.push(e)
	}
	return q.handed
}

func (q *Queue[K]) push(e *entry[K]) {
	q.stopTimer(e)
	e.parked, e.dirty, e.since = false, false, time.Now()
	e.place = q.lanes[e.lane].PushBack(e)
	q.metrics.added()
	q.wake.Signal()
}

func (q *Queue[K]) unqueue(e *entry[K]) {
	q.lanes[e.lane].Remove(e.place)
	e.place = nil
	q.metrics.removed(e.since)
}

// Get blocks until it can hand out a key. It returns false once the queue is
// closed, or has drained.
func (q *Queue[K]) Get() (key K, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.closed && (q.queued() == 0 || q.manual.paused && q.pending == nil) {
		if q.pending != nil && len(q.running)+q.timers == 0 {
			q.wake.Broadcast()
			return key, false
		}
		q.wake.Wait()
	}
	if q.closed {
		return key, false
	}

	lane := Fresh
	switch {
	case q.lanes[Backlog].Len() == 0:
		q.freshInARow = 0
	case q.lanes[Fresh].Len() == 0 || q.freshInARow == Share-1:
		lane, q.freshInARow = Backlog, 0
	default:
		q.freshInARow++
	}
	e := q.lanes[lane].Front().Value.(*entry[K])
	q.unqueue(e)
	e.since = time.Now()
	q.handed++
	e.turn, e.causes = Turn{Number: q.handed, Causes: e.causes, Errors: e.streak.Errors}, nil
	q.running[e.key] = e
	return e.key, true
}

func (q *Queue[K]) queued() int { return q.lanes[Fresh].Len() + q.lanes[Backlog].Len() }

// Turn returns the record of a running key. It is the worker's until Done.
func (q *Queue[K]) Turn(key K) *Turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	return &q.running[key].turn
}

// Done unlocks a key, and schedules it as its Turn says. A scheduled key
// returns to the lane that it came from.
func (q *Queue[K]) Done(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.running[key]
	delete(q.running, key)
	q.metrics.finished(e.since)

	next := e.turn.Next
	outcome, wait := q.fateOf(e, next)
	e.turn = Turn{}
	e.streak = e.streak.Then(next)
	if e.ignoresAdd(next) {
		e.dirty, e.causes = false, nil
	}
	switch outcome {
	case forgotten:
		q.forget(key)
	case parked:
		e.parked = true
	case queuedAgain:
		q.push(e)
	case delayed:
		q.schedule(e, wait, Requeue)
	case backedOff:
		q.schedule(e, wait, Retry)
		e.retryAt = time.Now().Add(wait)
	}
	if q.pending != nil {
		q.wake.Broadcast()
	}
}

func (q *Queue[K]) schedule(e *entry[K], delay time.Duration, cause CauseType) {
	q.metrics.retried()
	q.timers++
	e.timedBy = cause
	if q.manual.clock {
		delay = never
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if e.timer == timer {
			q.fire(e)
		}
	})
	e.timer = timer
}

// fire queues a key that waited for its timer.
func (q *Queue[K]) fire(e *entry[K]) {
	e.causes = e.causes.add(Cause{Type: e.timedBy}, true)
	q.push(e)
}

func (q *Queue[K]) stopTimer(e *entry[K]) {
	if e.timer != nil {
		e.timer.Stop()
		e.timer, e.retryAt = nil, time.Time{}
		q.timers--
	}
}

// Drain begins a graceful shutdown (G11): Get returns false once nothing is left to
// do. Keys for which pending is true are due at once, and can still be added and
// retried. Other keys are dropped, except that with finish those already queued are
// reconciled. pending is called with the queue locked.
func (q *Queue[K]) Drain(finish bool, pending func(K) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pending = pending
	for key, e := range q.entries {
		e.streak = retry.Streak{} // a backoff that has grown could outlast the grace period
		switch {
		case pending(key):
			if e.timer != nil {
				q.fire(e)
			}
		case q.running[key] != nil:
			e.dirty = e.dirty && finish
		case e.place == nil || !finish:
			q.drop(e)
		}
	}
	q.wake.Broadcast()
}

// Close drops every key that is not running, and makes Get return false.
func (q *Queue[K]) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	for key, e := range q.entries {
		if q.running[key] == nil {
			q.drop(e)
		}
	}
	q.wake.Broadcast()
}

func (q *Queue[K]) drop(e *entry[K]) {
	q.stopTimer(e)
	if e.place != nil {
		q.unqueue(e)
	}
	q.forget(e.key)
}

// forget removes an entry. A map keeps the room that it has once needed, as for the first list, so one that has become
// mostly empty is replaced.
func (q *Queue[K]) forget(key K) {
	const smallest = 64
	q.peak = max(q.peak, len(q.entries))
	delete(q.entries, key)
	if q.peak > smallest && len(q.entries) < q.peak/8 {
		q.entries, q.peak = maps.Collect(maps.All(q.entries)), 0
	}
}

// Idle reports whether no key is queued, running, or to be retried within
// horizon. It also counts the keys handed out so far, so that a caller can
// tell whether the queue stayed idle between two calls.
func (q *Queue[K]) Idle(horizon time.Duration) (idle bool, handed uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queued()+len(q.running) > 0 {
		return false, q.handed
	}
	for _, e := range q.entries {
		if !e.retryAt.IsZero() && time.Until(e.retryAt) < horizon {
			return false, q.handed
		}
	}
	return true, q.handed
}

// Len returns the number of keys that the queue holds any state for.
func (q *Queue[K]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries)
}
