package controller

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/events"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// settleDelay is how often a successor checks whether the watch has reported
// the deletion of its predecessor. That event usually wakes it sooner.
const settleDelay = 200 * time.Millisecond

// reconciler does what is due for a key, and reports how that ended.
type reconciler struct {
	decl     *declaration
	router   *router
	events   *events.Sink
	observer Observer

	pending pending
	// running holds the *turn of each key whose object is with Reconcile or Finalize.
	running sync.Map
}

// process reconciles a key that the queue handed out, and tells the queue what
// follows (G9). With pendingOnly it calls neither Reconcile nor Finalize.
func (r *reconciler) process(ctx context.Context, key ctrl.Key, pendingOnly bool) {
	queued := r.router.queue.Turn(key)
	t := &turn{reconciler: r, key: key, errors: queued.Errors, queued: queued}
	queued.Next = t.next(t.reconcile(ctx, publicCauses(queued.Causes), pendingOnly))
}

// next returns what is to follow the turn. It changes nothing.
func (t *turn) next(outcome Outcome, unsettled bool) retry.Step {
	r, key := t.reconciler, t.key
	exists := r.decl.primary.Item(key) != nil
	next := retry.Next(outcome.Result, outcome.Err)
	unsaved := r.pending.statuses.Failure(key)
	switch {
	case outcome.StatusDropped && unsaved != nil:
		next = retry.Step{Action: retry.Backoff, Delay: settleDelay} // the rest may well be accepted
	case outcome.Err != nil && next.Action == retry.Backoff:
		next.Delay = backoffLimit(outcome.Err)
	case unsaved != nil && !status.Hopeless(unsaved):
		next = retry.Step{Action: retry.Backoff, Delay: backoffLimit(unsaved)}
	case r.pending.tombstones.first(key) != nil, !exists && r.pending.has(key):
		next = retry.Step{Action: retry.Backoff}
	case !exists:
		next = retry.Step{Action: retry.Forget}
	case outcome.Err == nil && unsettled:
		next = retry.Step{Action: retry.After, Delay: settleDelay}
	case outcome.Err == nil && t.awaitsEvent:
		next = retry.Step{Action: retry.Forget}
	}
	return next
}

// current returns the object to reconcile, if there is one. unsettled means that there
// is one, but that it must wait until Deleted has had its predecessor (G8).
func (r *reconciler) current(key ctrl.Key, pendingOnly bool) (item *store.Item, unsettled bool) {
	item, settled := r.decl.primary.Part(key.Namespace).Store.Current(key)
	switch {
	case pendingOnly || !r.decl.due(item) || r.decl.awaitsNamespace(key.Namespace):
		return nil, false
	case !settled && r.decl.deleted != nil:
		return nil, true
	default:
		return item, false
	}
}

// reconcile does all that is due for a key. If nothing is, neither the log nor the
// observer hears of it.
func (t *turn) reconcile(ctx context.Context, causes []Cause, pendingOnly bool) (outcome Outcome, unsettled bool) {
	r, key := t.reconciler, t.key
	// Read the object before the pending work. If it is a successor, the tombstone
	// of its predecessor was added before it could be read, and so is not missed.
	item, unsettled := r.current(key, pendingOnly)
	hasPending := r.pending.has(key)
	if item == nil && !hasPending {
		t.noteSkipped(pendingOnly, unsettled)
		return outcome, unsettled
	}

	start, why, id := time.Now(), causes[0].String(), newID()
	log := klog.FromContext(ctx).WithValues("key", kube.Name(key), "why", why, "reconcileID", id)
	ctx = klog.NewContext(ctx, log)
	if r.router.history != nil && t.queued != nil {
		t.noteBegin(log, id, item)
		defer func() { t.noteEnd(outcome, unsettled) }()
	}
	if observe := r.observer.Pass; observe != nil {
		var done func(Outcome)
		ctx, done = observe(ctx, Pass{Controller: r.decl.name, Key: key, ID: id, Why: why, Causes: causes})
		if done != nil {
			defer func() { done(outcome) }()
		}
	}
	defer t.ended.Store(true)
	work := context.WithValue(ctx, turnKey{}, t)
	timed, cancel := guard.WithTimeout(work, r.decl.opts.Timeout)
	defer cancel()

	// This is what the observer hears if the goroutine exits, as in t.Fatal.
	outcome.Err = errors.New("the reconcile ended its goroutine")
	var result ctrl.Result
	err := protect(func() (err error) {
		for hasPending {
			if err := t.finishPending(timed, item != nil); err != nil {
				return err
			}
			item, unsettled = r.current(key, pendingOnly)
			hasPending = r.pending.tombstones.first(key) != nil
		}
		if item == nil {
			return t.resendErr
		}
		result, err = t.run(work, timed, item)
		return err
	})
	if err != nil && item != nil {
		t.showFailure(work, item, err)
	}
	outcome = t.outcomeOf(result, err, time.Since(start))
	if dropped := r.pending.statuses.TakeDrops(key); dropped != nil {
		outcome.StatusDropped = true
		log.Error(dropped, "An unsaved status was dropped")
	}
	t.report(ctx, log, outcome, item, unsettled)
	return outcome, unsettled
}

// newID returns 12 random hexadecimal digits, of which the first is a letter so that no tool takes them for a number.
func newID() string {
	const lowest, end = 0xa << 44, 1 << 48
	return strconv.FormatUint(lowest+rand.Uint64N(end-lowest), 16)
}

// report logs an outcome, and records a failure as an event on item, if there is one.
func (t *turn) report(ctx context.Context, log klog.Logger, outcome Outcome, item *store.Item, unsettled bool) {
	err := outcome.Err
	if panicked, ok := compat.AsType[*ctrl.PanicError](err); ok {
		log = log.WithValues("stack", string(panicked.Stack))
	}
	switch {
	case err == nil && outcome.Result.IsStalled():
		log.Error(nil, "Reconcile stalled", "reason", outcome.Result.Reason(), "message", outcome.Result.Message())
		t.warn(item, outcome)
	case err == nil:
		if log := log.V(1); log.Enabled() {
			log.Info("Reconcile ended", "result", outcome.Result, "took", outcome.Duration)
		}
	case outcome.Conflict:
		log.V(1).Info("Reconcile met a conflict, and will be repeated", "conflict", err)
	case ctx.Err() != nil && !outcome.Panicked:
		log.Info("Reconcile was cancelled by the shutdown", "cause", err)
	default:
		values := []any{"terminal", ctrl.IsTerminal(err)}
		if wait, returns := t.router.queue.Forecast(t.key, t.next(outcome, unsettled)); returns {
			values = append(values, "retryIn", wait)
		}
		log.Error(err, "Reconcile failed", values...)
		t.warn(item, outcome)
	}
}

func (r *reconciler) warn(item *store.Item, outcome Outcome) {
	if item != nil {
		reason, _, message := conditionText(outcome.Result, outcome.Err)
		r.record(r.decl.primary.Resource().GroupVersionKind(), item.Identity, events.Warning, reason, message)
	}
}
