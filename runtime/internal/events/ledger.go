package events

import (
	"container/list"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A series ends after seriesGap of silence, which is longer than the longest backoff.
	// A repeat updates its count at most once in seriesPeriod.
	seriesGap    = 6 * time.Minute
	seriesPeriod = 10 * time.Second
	// seriesKept bounds how many series are remembered, and how many wait in each lane.
	seriesKept = 8192

	// A topic may start noteBurst series at once, and then one in each notePeriod.
	noteBurst  = 10
	notePeriod = 10 * time.Minute

	// The limit on all requests but those that create a normal event.
	requestsPerSecond = 10
	requestBurst      = 200
)

// series is one Event object, and how often its event has happened.
type series struct {
	event Event
	// serial names the object, so that a repeated create makes no second one.
	serial int64
	// count is the true one. settled is the last that the server took or refused.
	count, settled    int64
	created           bool
	first, seen, sent time.Time
	// busy is set from when the series is queued until its request has ended.
	busy bool
	// lane is the one for its create.
	lane  lane
	place *list.Element // in ledger.bySeen
}

// topic is the warnings on one object that differ only in their notes.
type topic struct {
	notes  *rate.Limiter
	newest *series
}

func topicOf(e Event) Event {
	e.Note = ""
	return e
}

// lane orders the requests that wait. The lowest goes first.
type lane int

const (
	normalEvents lane = iota
	firstWarnings
	repeats
	lanes
)

// request is a copy of a series for the sender, which holds no lock.
type request struct {
	series
	of *series
}

// ledger folds events into series, and decides which request is next. What exceeds
// the rate limit waits, so that in a mass failure every object still gets its warning.
// It sends nothing, reads no clock, and is not safe for concurrent use.
type ledger struct {
	series  map[Event]*series
	topics  map[Event]*topic
	bySeen  list.List // the longest silent first
	waiting [lanes][]*series
	limit   *rate.Limiter
	serial  int64
	// dropped counts the requests that found their lane full, or were refused.
	dropped int
}

func newLedger() *ledger {
	return &ledger{
		series: map[Event]*series{},
		topics: map[Event]*topic{},
		limit:  rate.NewLimiter(requestsPerSecond, requestBurst),
	}
}

func (l *ledger) add(e Event, now time.Time) {
	l.expire(now)
	s := l.seriesOf(e, now)
	s.count++
	s.seen = now
	l.bySeen.MoveToBack(s.place)
	if s.settled < 2 || now.Sub(s.sent) >= seriesPeriod {
		l.enqueue(s)
	}
}

// seriesOf returns the series in which e counts. The server lets no note change, so a
// warning whose topic has had too many notes counts under the last of them.
func (l *ledger) seriesOf(e Event, now time.Time) *series {
	if s := l.series[e]; s != nil {
		return s
	}
	if e.Type != Warning {
		return l.begin(e, normalEvents, now)
	}
	t, in := l.topics[topicOf(e)], repeats
	if t == nil {
		t, in = &topic{notes: rate.NewLimiter(rate.Every(notePeriod), noteBurst)}, firstWarnings
		l.topics[topicOf(e)] = t
	}
	if t.notes.AllowN(now, 1) {
		t.newest = l.begin(e, in, now)
	}
	return t.newest
}

func (l *ledger) begin(e Event, in lane, now time.Time) *series {
	l.serial = max(l.serial+1, now.UnixNano())
	s := &series{event: e, serial: l.serial, first: now, lane: in}
	s.place = l.bySeen.PushBack(s)
	l.series[e] = s
	return s
}

// expire forgets the series that have ended, and makes room for one more. One that
// waits in a lane is still sent.
func (l *ledger) expire(now time.Time) {
	for l.bySeen.Len() > 0 {
		s := l.bySeen.Front().Value.(*series)
		if now.Sub(s.seen) < seriesGap && l.bySeen.Len() <= seriesKept {
			return
		}
		l.bySeen.Remove(s.place)
		delete(l.series, s.event)
		if t := l.topics[topicOf(s.event)]; t != nil && t.newest == s {
			delete(l.topics, topicOf(s.event))
		}
	}
}

// sweep queues the counts that no repeat has brought to the server, and the requests that failed.
func (l *ledger) sweep(now time.Time) {
	l.expire(now)
	for place := l.bySeen.Front(); place != nil; place = place.Next() {
		if s := place.Value.(*series); s.count > s.settled {
			l.enqueue(s)
		}
	}
}

func (l *ledger) enqueue(s *series) {
	in := s.lane
	if s.created {
		in = repeats
	}
	switch {
	case s.busy:
	case len(l.waiting[in]) >= seriesKept:
		l.dropped++
		s.settled = s.count
	default:
		s.busy = true
		l.waiting[in] = append(l.waiting[in], s)
	}
}

// due reports whether next would return a request.
func (l *ledger) due(now time.Time) bool {
	return len(l.waiting[normalEvents]) > 0 || l.backlog() && l.limit.TokensAt(now) >= 1
}

// backlog reports whether any request waits that the rate limit covers.
func (l *ledger) backlog() bool { return len(l.waiting[firstWarnings])+len(l.waiting[repeats]) > 0 }

// next returns the request to send now, if there is one. done must follow.
func (l *ledger) next(now time.Time) (request, bool) {
	if len(l.waiting[normalEvents]) == 0 && (!l.backlog() || !l.limit.AllowN(now, 1)) {
		return request{}, false
	}
	return l.take(now)
}

// take is next without the rate limit.
func (l *ledger) take(now time.Time) (request, bool) {
	for in, queue := range l.waiting {
		if len(queue) > 0 {
			s := queue[0]
			queue[0], l.waiting[in] = nil, queue[1:]
			s.sent = now
			return request{series: *s, of: s}, true
		}
	}
	return request{}, false
}

// result is how a request ended.
type result int

const (
	stored result = iota
	// failed leaves the request to the next repeat or sweep.
	failed
	refused
	// unwanted is a refusal that nobody needs to hear of.
	unwanted
	// expired means that the server no longer has the Event that was to be updated.
	expired
)

func (l *ledger) done(r request, how result) {
	s := r.of
	s.busy = false
	switch {
	case how == stored && !r.created:
		s.created, s.settled = true, 1
		if s.count > 1 {
			l.enqueue(s)
		}
	case how == expired:
		s.created, s.settled = false, 0
		l.enqueue(s)
	case how == refused:
		l.dropped++
		s.settled = r.count
	case how != failed:
		s.settled = r.count
	}
}
