package controller

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Recorder records events.k8s.io/v1 events. It never blocks, and events are
// best effort. A repeated event becomes a series, a reason is made one word,
// and a note is cut to the server's limit. A failed pass records a warning by
// itself.
type Recorder struct {
	handle *Handle
}

// Normal records that something went as it should. obj is a reconciled object,
// or any other that has its apiVersion and kind set, as cached ones do.
func (r *Recorder) Normal(obj metav1.Object, reason, format string, args ...any) {
	r.record(obj, eventNormal, reason, fmt.Sprintf(format, args...))
}

// Warning is [Recorder.Normal] for something that needs attention.
func (r *Recorder) Warning(obj metav1.Object, reason, format string, args ...any) {
	r.record(obj, eventWarning, reason, fmt.Sprintf(format, args...))
}

func (r *Recorder) record(obj metav1.Object, eventType, reason, note string) {
	kind := r.handle.primary.Resource().GroupVersionKind()
	if typed, ok := obj.(runtime.Object); ok && typed.GetObjectKind().GroupVersionKind().Kind != "" {
		kind = typed.GetObjectKind().GroupVersionKind()
	}
	r.handle.record(kind, kube.IdentityOf(obj), eventType, reason, note)
}

func (h *Handle) record(kind schema.GroupVersionKind, about kube.Identity, eventType, reason, note string) {
	h.group.events.add(event{
		controller: h.name, manager: h.opts.FieldManager, kind: kind, key: about.Key, uid: about.UID,
		eventType: eventType, reason: validReason(reason, eventType), note: truncate(note, maxEventNote),
	})
}

const (
	eventNormal  = "Normal"
	eventWarning = "Warning"

	eventBuffer = 2048
	// A series ends after seriesGap of silence, and is updated at most once in seriesPeriod.
	seriesGap    = 6 * time.Minute
	seriesPeriod = 10 * time.Second
	seriesKept   = 1024
	eventTimeout = 10 * time.Second
	// eventLinger is how long a shutdown waits for events to be sent.
	eventLinger = time.Second
)

// event is comparable, and equal events make a series.
type event struct {
	controller, manager     string
	kind                    schema.GroupVersionKind
	key                     ctrl.Key
	uid                     types.UID
	eventType, reason, note string
}

type series struct {
	key        ctrl.Key
	count      int64
	seen, sent time.Time
}

// eventSink sends the events of a group. client-go's would link every built-in
// API into the program.
type eventSink struct {
	client   *kube.Client
	resource kube.Resource
	instance string
	queue    chan event
	pending  atomic.Int64
	dropped  atomic.Int64

	// These belong to the sender.
	series     *lru.Cache
	serial     int64
	complained time.Time
}

func newEventSink(client *kube.Client, instance string) *eventSink {
	return &eventSink{
		client: client,
		resource: kube.Resource{
			GroupVersionResource: schema.GroupVersionResource{Group: "events.k8s.io", Version: "v1", Resource: "events"},
			Kind:                 "Event", Namespaced: true,
		}.Metadata(),
		instance: truncate(instance, maxReason),
		queue:    make(chan event, eventBuffer),
		series:   lru.New(seriesKept),
	}
}

func (s *eventSink) add(e event) {
	s.pending.Add(1)
	select {
	case s.queue <- e:
	default:
		s.pending.Add(-1)
		s.dropped.Add(1)
	}
}

func (s *eventSink) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-s.queue:
			s.deliver(ctx, e)
		}
	}
}

// flush sends what is queued, in place of run.
func (s *eventSink) flush(ctx context.Context) {
	for len(s.queue) > 0 {
		s.deliver(ctx, <-s.queue)
	}
}

// linger gives run a moment to send what the last passes recorded.
func (s *eventSink) linger(abort <-chan struct{}) {
	for start := time.Now(); s.pending.Load() > 0 && !await.Closed(abort) && time.Since(start) < eventLinger; {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *eventSink) deliver(ctx context.Context, e event) {
	defer s.pending.Add(-1)
	timed, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	err := s.send(timed, e)
	// A namespace that is being deleted takes no more events, and needs none.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, "NamespaceTerminating") {
		s.dropped.Add(1)
	}
	if s.dropped.Load() > 0 && ctx.Err() == nil && time.Since(s.complained) > time.Minute {
		s.complained = time.Now()
		klog.FromContext(ctx).Error(err, "Events were not recorded", "count", s.dropped.Swap(0))
	}
}

func (s *eventSink) send(ctx context.Context, e event) error {
	now := time.Now()
	if value, ok := s.series.Get(e); ok && now.Sub(value.(*series).seen) < seriesGap {
		run := value.(*series)
		run.count++
		if run.seen = now; run.count > 2 && now.Sub(run.sent) < seriesPeriod {
			return nil
		}
		run.sent = now
		_, err := s.client.Patch(ctx, s.resource, run.key, kube.Patch{Manager: e.manager, Body: jsontree.Object{
			"series": jsontree.Object{"count": run.count, "lastObservedTime": metav1.NewMicroTime(now)},
		}})
		if !apierrors.IsNotFound(err) {
			return err
		}
	}

	s.serial = max(s.serial+1, now.UnixNano())
	suffix := "." + strconv.FormatInt(s.serial, 16)
	key := ctrl.Key{Namespace: e.key.Namespace, Name: e.key.Name + suffix}
	if key.Namespace == "" {
		key.Namespace = metav1.NamespaceDefault
	}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		key.Name = "event" + suffix
	}
	_, err := s.client.Create(ctx, s.resource, &unstructured.Unstructured{Object: jsontree.Object{
		"apiVersion": s.resource.GroupVersion().String(), "kind": s.resource.Kind,
		"metadata": jsontree.Object{"namespace": key.Namespace, "name": key.Name},
		"regarding": jsontree.Object{
			"apiVersion": e.kind.GroupVersion().String(), "kind": e.kind.Kind,
			"namespace": e.key.Namespace, "name": e.key.Name, "uid": string(e.uid),
		},
		"eventTime": now.UTC().Format(metav1.RFC3339Micro), "action": "Reconcile",
		"type": e.eventType, "reason": e.reason, "note": e.note,
		"reportingController": reporterPrefix + e.controller, "reportingInstance": s.instance,
	}}, e.manager)
	if err == nil {
		s.series.Add(e, &series{key: key, count: 1, seen: now, sent: now})
	}
	return err
}
