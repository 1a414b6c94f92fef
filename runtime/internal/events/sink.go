// Package events sends events.k8s.io/v1 events in the background, folds repeated
// ones into a series, and bounds their rate. client-go's recorder would link every
// built-in API into the program.
package events

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// The types of events.
const (
	Normal  = "Normal"
	Warning = "Warning"
)

const (
	// maxNote is the server's limit, in bytes.
	maxNote     = 1024
	sendTimeout = 10 * time.Second
	// sweepPeriod is how often last counts are sent, and failed requests repeated.
	sweepPeriod = time.Minute
	// lingerLimit is how long a shutdown waits for events to be sent.
	lingerLimit = time.Second
)

// Event is comparable, and equal events make a series.
type Event struct {
	// Controller reports the event, and Manager is its field manager.
	Controller, Manager string
	// Kind, Key and UID say which object it is about.
	Kind schema.GroupVersionKind
	Key  kube.Key
	UID  types.UID

	Type, Reason, Note string
}

// Sink holds the events of a process. They are best effort: it drops what does
// not fit or is refused, and logs how many.
type Sink struct {
	sender *sender
	added  chan struct{}

	mu         sync.Mutex
	ledger     *ledger
	sending    int
	complained time.Time
}

// NewSink returns a sink whose events name instance as their source.
func NewSink(client *kube.Client, instance string) *Sink {
	return &Sink{sender: newSender(client, instance), added: make(chan struct{}, 1), ledger: newLedger()}
}

// Add never waits for the server. It fits the reason and the note to the server's rules.
func (s *Sink) Add(e Event) {
	e.Reason = kube.ValidReason(e.Reason, e.Type)
	// A cut note would keep the whole of its text in memory.
	e.Note = strings.Clone(kube.Truncate(e.Note, maxNote))
	s.mu.Lock()
	s.ledger.add(e, time.Now())
	s.mu.Unlock()
	select {
	case s.added <- struct{}{}:
	default:
	}
}

// Idle reports whether every event has been sent or dropped, or must wait for its time.
func (s *Sink) Idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sending == 0 && !s.ledger.due(time.Now())
}

// Run sends events until ctx ends.
func (s *Sink) Run(ctx context.Context) {
	sweep := time.NewTicker(sweepPeriod)
	defer sweep.Stop()
	for {
		var again <-chan time.Time
		switch {
		case s.deliver(ctx, s.ledger.next):
			again = time.After(0)
		case s.backlog():
			again = time.After(time.Second / requestsPerSecond)
		}
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-s.added:
		case <-sweep.C:
			s.mu.Lock()
			s.ledger.sweep(time.Now())
			s.mu.Unlock()
		}
	}
}

// Flush sends all that waits, in place of Run and with no rate limit.
func (s *Sink) Flush(ctx context.Context) {
	for more := true; more; {
		more = s.deliver(ctx, s.ledger.take)
	}
}

// Linger gives Run a moment to send what the last reconciles recorded.
func (s *Sink) Linger(abort <-chan struct{}) {
	start := time.Now()
	for !s.Idle() && !await.Closed(abort) && time.Since(start) < lingerLimit {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *Sink) backlog() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger.backlog()
}

// deliver sends the request that pick returns, and reports whether there was one.
func (s *Sink) deliver(ctx context.Context, pick func(time.Time) (request, bool)) bool {
	s.mu.Lock()
	r, ok := pick(time.Now())
	if ok {
		s.sending++
	}
	s.mu.Unlock()
	if !ok {
		return false
	}

	timed, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	how, err := s.sender.send(timed, r)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending--
	s.ledger.done(r, how)
	if (err != nil || s.ledger.dropped > 0) && ctx.Err() == nil && time.Since(s.complained) > time.Minute {
		klog.FromContext(ctx).Error(err, "Events were not recorded", "dropped", s.ledger.dropped)
		s.complained, s.ledger.dropped = time.Now(), 0
	}
	return true
}
