// Package queue is a controller's work queue. It differs from client-go's in
// that it has two lanes, remembers why a key was added, keeps one timer a key
// that a newer pass replaces, and can drain selectively.
package queue

import (
	"container/list"
	"sync"
	"time"
)

// Lane is the priority of a key.
type Lane int

const (
	// Fresh is for changes.
	Fresh Lane = iota
	// Backlog is for the initial list and resyncs.
	Backlog
)

// Share is the backlog's part while both lanes hold keys: one turn in Share.
const Share = 8

// Queue hands each key to one worker at a time. A key that has nothing queued,
// running or scheduled costs no memory, unless it is parked.
type Queue[K comparable] struct {
	backoff func(failures int) time.Duration
	metrics *metrics

	mu      sync.Mutex
	wake    sync.Cond
	entries map[K]*entry[K]
	running map[K]*entry[K]
	lanes   [2]list.List
	streak  int          // fresh keys handed out while the backlog waited
	timers  int          // entries that have a timer
	owed    func(K) bool // not nil once draining
	closed  bool
	handed  uint64
}

type entry[K comparable] struct {
	key      K
	lane     Lane
	why      string
	place    *list.Element // in its lane, while queued
	since    time.Time     // when it was queued or handed out
	dirty    bool          // added while running
	parked   bool
	failures int
	timer    *time.Timer
	retryAt  time.Time // when the timer fires, if it is a backoff
	pass     Pass
}

// Pass is what the queue knows of a running key, and what is to become of it.
type Pass struct {
	// Why is the reason of the Add that queued the key.
	Why string
	// Next and Delay are for the worker to set before it calls Done.
	Next  Next
	Delay time.Duration
}

// Next is what follows a pass.
type Next int

const (
	// Retry queues the key again after its backoff, or after Delay if that is set and shorter.
	Retry Next = iota
	// Forget resets the backoff.
	Forget
	// After resets the backoff, and queues the key after Delay.
	After
	// Park resets the backoff, and exempts the key from resyncs until its next pass.
	Park
)

// New returns an empty queue.
func New[K comparable](backoff func(failures int) time.Duration) *Queue[K] {
	q := &Queue[K]{backoff: backoff, entries: map[K]*entry[K]{}, running: map[K]*entry[K]{}}
	q.wake.L = &q.mu
	return q
}

// Add queues key, or moves it up to the fresh lane. A running key is queued
// when it is done. The backlog lane passes over keys that are parked or in
// backoff.
func (q *Queue[K]) Add(key K, lane Lane, why string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.owed != nil && !q.owed(key) {
		return
	}
	e := q.entries[key]
	if e == nil {
		e = &entry[K]{key: key}
		q.entries[key] = e
	}
	if lane == Backlog && (e.parked || !e.retryAt.IsZero()) {
		return
	}
	switch {
	case q.running[key] != nil:
		if !e.dirty || lane < e.lane {
			e.dirty, e.lane, e.why = true, lane, why
		}
	case e.place == nil:
		e.lane, e.why = lane, why
		q.push(e)
	case lane < e.lane:
		q.lanes[e.lane].Remove(e.place)
		e.lane, e.why, e.place = lane, why, q.lanes[lane].PushBack(e)
	}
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
	for !q.closed && q.queued() == 0 {
		if q.owed != nil && len(q.running)+q.timers == 0 {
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
		q.streak = 0
	case q.lanes[Fresh].Len() == 0 || q.streak == Share-1:
		lane, q.streak = Backlog, 0
	default:
		q.streak++
	}
	e := q.lanes[lane].Front().Value.(*entry[K])
	q.unqueue(e)
	e.since, e.pass = time.Now(), Pass{Why: e.why}
	q.running[e.key] = e
	q.handed++
	return e.key, true
}

func (q *Queue[K]) queued() int { return q.lanes[Fresh].Len() + q.lanes[Backlog].Len() }

// Pass returns the record of a running key. It is the worker's until Done.
func (q *Queue[K]) Pass(key K) *Pass {
	q.mu.Lock()
	defer q.mu.Unlock()
	return &q.running[key].pass
}

// Done unlocks a key, and schedules it as its Pass says. A scheduled key
// returns to the lane that it came from.
func (q *Queue[K]) Done(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.running[key]
	delete(q.running, key)
	q.metrics.finished(e.since)

	next := e.pass.Next
	if next == Retry {
		e.failures++
	} else {
		e.failures = 0
	}
	switch {
	case q.closed:
		delete(q.entries, key)
	case e.dirty && (e.lane == Fresh || next == Forget || next == After):
		q.push(e)
	case next == Forget, q.owed != nil && !q.owed(key):
		delete(q.entries, key)
	case next == Park:
		e.parked = true
	case next == After:
		q.schedule(e, e.pass.Delay, "requeue")
	default:
		delay := q.backoff(e.failures)
		if e.pass.Delay > 0 {
			delay = min(delay, e.pass.Delay)
		}
		q.schedule(e, delay, "retry")
		e.retryAt = time.Now().Add(delay)
	}
	if q.owed != nil {
		q.wake.Broadcast()
	}
}

func (q *Queue[K]) schedule(e *entry[K], delay time.Duration, why string) {
	q.metrics.retried()
	q.timers++
	e.why = why
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if e.timer == timer {
			q.push(e)
		}
	})
	e.timer = timer
}

func (q *Queue[K]) stopTimer(e *entry[K]) {
	if e.timer != nil {
		e.timer.Stop()
		e.timer, e.retryAt = nil, time.Time{}
		q.timers--
	}
}

// Drain makes Get return false once nothing is left to do. Keys for which owed
// is true are due at once, and can still be added and retried. Other keys are
// dropped, except that with finish those already queued get their pass. owed
// is called with the queue locked.
func (q *Queue[K]) Drain(finish bool, owed func(K) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.owed = owed
	for key, e := range q.entries {
		switch {
		case owed(key):
			if e.timer != nil {
				q.push(e)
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
	delete(q.entries, e.key)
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
