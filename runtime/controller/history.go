package controller

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/events"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// This file fills the history of a group that explains. Without one, its functions are not called or return at once.

// changedFields returns those of one event. It is nil in a group that does not explain.
type changedFields func() explanation.Fields

// changesOf puts off comparing until it is known that the event is no echo, and then does so once for all keys.
func (r *router) changesOf(c *mirror.Cache, event store.Event) changedFields {
	if r.history == nil {
		return nil
	}
	return lazyChanges(c, event)
}

func lazyChanges(c *mirror.Cache, event store.Event) changedFields {
	holder := c.Part(event.States()[0].Key.Namespace).Store
	return sync.OnceValue(func() explanation.Fields { return history.Changed(holder, event) })
}

// enqueueChange is enqueue for an event whose fields the history is to show.
func (r *router) enqueueChange(key ctrl.Key, why queue.Cause, changed changedFields) {
	if r.active.Load() {
		key = r.decl.normal(key)
		r.history.Queue(key, why, changed(), func() uint64 { return r.queue.Add(key, queue.Fresh, why) })
	}
}

// noteFiltered notes that a trigger has kept an event from starting a reconcile of key.
func (r *router) noteFiltered(event store.Event, key ctrl.Key, why queue.Cause, changed changedFields) {
	key = r.decl.normal(key)
	event.UnlessEcho(r.decl.author(key), func() { r.history.Filter(key, why, changed()) })
}

// noteSkipped notes why nothing was due in the turn.
func (t *turn) noteSkipped(pendingOnly, unsettled bool) {
	if t.router.history == nil || t.queued == nil {
		return
	}
	why := explanation.Terminating
	switch item := t.decl.primary.Item(t.key); {
	case pendingOnly:
		why = explanation.ShuttingDown
	case unsettled:
		why = explanation.Predecessor
	case t.decl.awaitsNamespace(t.key.Namespace):
		why = explanation.NotSynced
	case item != nil && item.Err() != nil:
		why = explanation.Undecodable
	case item != nil && item.Terminating:
	case t.decl.primary.Selective():
		why = explanation.NotCached
	default:
		why = explanation.NotFound
	}
	t.router.history.Skip(t.key, t.queued, why)
}

// noteBegin starts the turn's record, and warns of a loop that this reconcile shows.
func (t *turn) noteBegin(log klog.Logger, id string, item *store.Item) {
	res := t.decl.primary.Resource()
	var loop *explanation.Loop
	t.notes, loop = t.router.history.Begin(res, t.key, t.queued, id)
	if loop == nil {
		return
	}
	field, writer := loop.Field.Path, loop.Field.Writer
	if loop.Recreated {
		field = "the existence"
	} else if field == "" {
		field = "a field that is not shown"
	}
	if writer == "" {
		writer = "an unknown writer"
	}
	object := loop.Kind + " " + loop.Name
	values := []any{"changed", object, "field", field, "writer", writer}
	if len(loop.Answer) > 0 {
		values = append(values, "reconcileWrites", strings.Join(loop.Answer, ", "))
	}
	log.Error(nil, "An object is reconciled in a loop", values...)
	if item != nil {
		note := fmt.Sprintf("reconciled %d times within %v because %s keeps changing %s of %s",
			history.LoopCount, history.LoopWindow, writer, field, object)
		t.record(res.GroupVersionKind(), item.Identity, events.Warning, "ReconcileLoop", note)
	}
}

func (t *turn) noteEnd(outcome Outcome, unsettled bool) {
	noted := explanation.Outcome{Took: outcome.Duration}
	noted.Result, noted.Reason = outcome.Summary()
	if wait, returns := t.router.queue.Forecast(t.key, t.next(outcome, unsettled)); returns && wait > 0 {
		noted.Next = time.Now().Add(wait)
	}
	t.notes.End(noted)
}

// sentSoFar and noteUnchangedStatus surround a save of the status, which does not say whether it sent anything.
func (t *turn) sentSoFar() int {
	if t.notes == nil {
		return 0
	}
	return t.notes.Count()
}

func (t *turn) noteUnchangedStatus(sentBefore int) {
	if t.notes != nil && t.notes.Count() == sentBefore {
		t.notes.Skipped(t.decl.primary.Form(), history.Request{Verb: "patch", Subresource: "status", Key: t.key})
	}
}

// notingTransport notes the writes that a reconcile makes through a clientset, past the runtime.
type notingTransport struct{ next http.RoundTripper }

func noteWrites(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return notingTransport{next}
}

func (n notingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := n.next.RoundTrip(r)
	t, ok := r.Context().Value(turnKey{}).(*turn)
	if !ok || t.notes == nil || t.ended.Load() || r.Method == http.MethodGet {
		return reply, err
	}
	call := kube.CallOf(r)
	if call.Resource == "" || call.DryRun {
		return reply, err
	}
	w := explanation.Write{Verb: call.Verb, Kind: call.Resource, Subresource: call.Subresource}
	if call.Key.Name != "" {
		w.Name = kube.Name(call.Key)
	}
	for _, c := range t.decl.caches {
		if res := c.Resource(); res.Group == call.Group && res.Resource == call.Resource {
			w.Kind = res.Kind
		}
	}
	if err != nil {
		w.Failure = kube.NoReply
	} else if reply.StatusCode >= http.StatusBadRequest {
		w.Failure = kube.StatusName(reply.StatusCode)
	}
	t.notes.Add(w)
	return reply, err
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (n notingTransport) WrappedRoundTripper() http.RoundTripper { return n.next }
