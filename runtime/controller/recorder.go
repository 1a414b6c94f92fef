package controller

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/runtime/internal/events"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Recorder records events.k8s.io/v1 events. It never blocks, and events are
// best effort. A repeated event becomes a series, a reason is made one word,
// and a note is cut to the server's limit. Warnings have a rate limit. A failed
// reconcile records one by itself.
type Recorder struct {
	reconciler *reconciler
}

// Normal records that something went as it should. obj is a reconciled object,
// or any other that has its apiVersion and kind set, as cached ones do.
func (r *Recorder) Normal(obj metav1.Object, reason, format string, args ...any) {
	r.record(obj, events.Normal, reason, fmt.Sprintf(format, args...))
}

// Warning is [Recorder.Normal] for something that needs attention.
func (r *Recorder) Warning(obj metav1.Object, reason, format string, args ...any) {
	r.record(obj, events.Warning, reason, fmt.Sprintf(format, args...))
}

func (r *Recorder) record(obj metav1.Object, eventType, reason, note string) {
	kind := r.reconciler.decl.primary.Resource().GroupVersionKind()
	if typed, ok := obj.(runtime.Object); ok && typed.GetObjectKind().GroupVersionKind().Kind != "" {
		kind = typed.GetObjectKind().GroupVersionKind()
	}
	r.reconciler.record(kind, kube.IdentityOf(obj), eventType, reason, note)
}

func (r *reconciler) record(kind schema.GroupVersionKind, about kube.Identity, eventType, reason, note string) {
	r.events.Add(events.Event{
		Controller: r.decl.name,
		Manager:    r.decl.opts.FieldManager,
		Kind:       kind,
		Key:        about.Key,
		UID:        about.UID,
		Type:       eventType,
		Reason:     reason,
		Note:       note,
	})
}
