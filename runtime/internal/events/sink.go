// Package events sends events.k8s.io/v1 events in the background, and folds
// repeated ones into a series. client-go's recorder would link every built-in API
// into the program.
package events

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	bufferSize  = 2048
	sendTimeout = 10 * time.Second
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

// Sink buffers the events of a process. They are best effort: it drops what does
// not fit or is refused, and logs how many.
type Sink struct {
	buffer  chan Event
	pending atomic.Int64
	dropped atomic.Int64

	// These belong to the goroutine that sends.
	sender     *sender
	complained time.Time
}

// NewSink returns a sink whose events name instance as their source.
func NewSink(client *kube.Client, instance string) *Sink {
	return &Sink{buffer: make(chan Event, bufferSize), sender: newSender(client, instance)}
}

// Add never blocks. It fits the reason and the note to the server's rules.
func (s *Sink) Add(e Event) {
	e.Reason = kube.ValidReason(e.Reason, e.Type)
	e.Note = kube.Truncate(e.Note, maxNote)
	s.pending.Add(1)
	select {
	case s.buffer <- e:
	default:
		s.pending.Add(-1)
		s.dropped.Add(1)
	}
}

// Idle reports whether every event has been sent or dropped.
func (s *Sink) Idle() bool { return s.pending.Load() == 0 }

// Run sends events until ctx ends.
func (s *Sink) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-s.buffer:
			s.deliver(ctx, e)
		}
	}
}

// Flush sends what is buffered, in place of Run.
func (s *Sink) Flush(ctx context.Context) {
	for len(s.buffer) > 0 {
		s.deliver(ctx, <-s.buffer)
	}
}

// Linger gives Run a moment to send what the last reconciles recorded.
func (s *Sink) Linger(abort <-chan struct{}) {
	start := time.Now()
	for !s.Idle() && !await.Closed(abort) && time.Since(start) < lingerLimit {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *Sink) deliver(ctx context.Context, e Event) {
	defer s.pending.Add(-1)
	timed, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := s.sender.send(timed, e)
	// A namespace that is being deleted takes no more events, and needs none.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, "NamespaceTerminating") {
		s.dropped.Add(1)
	}
	if s.dropped.Load() > 0 && ctx.Err() == nil && time.Since(s.complained) > time.Minute {
		s.complained = time.Now()
		klog.FromContext(ctx).Error(err, "Events were not recorded", "count", s.dropped.Swap(0))
	}
}
