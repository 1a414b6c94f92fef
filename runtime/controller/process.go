package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// settleDelay is how often a successor checks whether the watch has reported
// the deletion of its predecessor. That event usually wakes it sooner.
const settleDelay = 200 * time.Millisecond

// process runs the pass for a key that the queue handed out, and tells the
// queue what follows. With debtsOnly it calls neither Reconcile nor Finalize.
func (h *Handle) process(ctx context.Context, key ctrl.Key, debtsOnly bool) {
	turn := h.queue.Turn(key)
	outcome, unsettled := h.runPass(ctx, key, publicCauses(turn.Causes), debtsOnly)
	exists := h.primary.Item(key) != nil
	turn.Next = retry.Next(outcome.Result, outcome.Err)
	switch {
	case outcome.Err != nil && turn.Next.Action == retry.Backoff:
		turn.Next.Delay = retryLimit(outcome.Err)
	case h.debts.owed(key), !exists && h.debts.exist(key):
		turn.Next = retry.Step{Action: retry.Backoff}
	case !exists:
		turn.Next = retry.Step{Action: retry.Forget}
	case outcome.Err == nil && unsettled:
		turn.Next = retry.Step{Action: retry.After, Delay: settleDelay}
	}
}

// retryLimit caps the backoff for failures that somebody will mend with no
// event to say so. It is zero for others.
func retryLimit(err error) time.Duration {
	switch {
	case kube.Denied(err), errors.Is(err, kube.ErrNotServed), errors.Is(err, errNoSubresource):
		return 5 * time.Second
	case errors.As(err, new(*NotOursError)):
		return 30 * time.Second
	default:
		return 0
	}
}

// due reports whether an object is to be reconciled or finalized.
func (h *Handle) due(item *mirror.Item) bool {
	switch {
	case item == nil || item.Err() != nil:
		return false
	case !item.Terminating:
		return true
	case h.finalizer != "":
		return h.guards(item)
	default:
		return !h.collected
	}
}

// current returns the object that a pass for key would get, if there is one.
func (h *Handle) current(key ctrl.Key, debtsOnly bool) (item *mirror.Item, unsettled bool) {
	item, settled := h.primary.Current(key)
	switch {
	case debtsOnly || !h.due(item):
		return nil, false
	case !settled && h.deleted != nil:
		return nil, true
	default:
		return item, false
	}
}

// runPass does all that is due for a key. If there is nothing, it is not a pass.
func (h *Handle) runPass(ctx context.Context, key ctrl.Key, causes []Cause, debtsOnly bool) (outcome Outcome, unsettled bool) {
	// The object first: a deletion that it follows is among the debts by then.
	item, unsettled := h.current(key, debtsOnly)
	indebted := h.debts.exist(key)
	if item == nil && !indebted {
		return outcome, unsettled
	}

	start, why := time.Now(), causes[0].String()
	log := h.log.WithValues("key", kube.Name(key), "why", why)
	ctx = klog.NewContext(ctx, log)
	if observe := h.group.opts.Observer.Pass; observe != nil {
		var done func(Outcome)
		if ctx, done = observe(ctx, Pass{Controller: h.name, Key: key, Why: why, Causes: causes}); done != nil {
			defer func() { done(outcome) }()
		}
	}
	p := &pass{handle: h, key: key}
	defer p.ended.Store(true)
	work := context.WithValue(ctx, passKey{}, p)
	timed, cancel := guard.WithTimeout(work, h.opts.Timeout)
	defer cancel()

	// This is what the observer hears if the goroutine exits, as in t.Fatal.
	outcome.Err = errors.New("the pass ended its goroutine")
	var result ctrl.Result
	err := protect(func() (err error) {
		for indebted {
			if err := p.payDebts(timed); err != nil {
				return err
			}
			item, unsettled = h.current(key, debtsOnly)
			indebted = h.debts.firstTombstone(key) != nil
		}
		if item != nil {
			result, err = p.run(work, timed, item)
		}
		return err
	})

	outcome = Outcome{Err: err, Conflict: isConflict(err), TimedOut: errors.As(err, new(timeoutError)), Duration: time.Since(start)}
	panicked, _ := errors.AsType[*ctrl.PanicError](err)
	if outcome.Panicked = panicked != nil; outcome.Panicked {
		log = log.WithValues("stack", string(panicked.Stack))
	}
	switch {
	case err == nil:
		outcome.Result = result
		log.V(1).Info("Reconcile ended", "result", result, "took", outcome.Duration)
	case outcome.Conflict:
		log.V(1).Info("Reconcile met a conflict, and will be repeated", "conflict", err)
	case ctx.Err() != nil && !outcome.Panicked:
		log.Info("Reconcile was cancelled by the shutdown", "cause", err)
	default:
		log.Error(err, "Reconcile failed", "terminal", ctrl.IsTerminal(err))
		if item != nil {
			h.record(h.primary.Resource().GroupVersionKind(), item.Identity, eventWarning, failureReason(err), err.Error())
		}
	}
	return outcome, unsettled
}

// protect turns a panic of fn into its error.
func protect(fn func() error) (err error) {
	if value, stack := guard.Call(func() { err = fn() }); stack != nil {
		return &ctrl.PanicError{Value: value, Stack: stack}
	}
	return err
}

func isConflict(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			if !isConflict(part) {
				return false
			}
		}
	}
	return apierrors.IsConflict(err) && !ctrl.IsTerminal(err)
}

// timeoutError is the failure of a hook whose time ran out.
type timeoutError struct {
	error
	limit time.Duration
}

func (e timeoutError) Error() string { return fmt.Sprintf("timed out after %v: %v", e.limit, e.error) }
func (e timeoutError) Unwrap() error { return e.error }

// call runs one of the user's hooks.
func (h *Handle) call(ctx context.Context, fn hook, value any) (result ctrl.Result, err error) {
	err = protect(func() (err error) {
		result, err = fn(ctx, value)
		return err
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = timeoutError{err, h.opts.Timeout}
	}
	return result, err
}

// payDebts does what earlier passes and deletions left for this key.
func (p *pass) payDebts(ctx context.Context) error {
	h := p.handle
	if err := h.resolveDoubts(ctx, p.key); err != nil {
		h.debts.with(p.key, func(e *debt) {
			if e.unsaved != nil && p.costsAttempt(err) {
				e.unsaved.attempts++
			}
		})
		return fmt.Errorf("learning the outcome of an earlier write: %w", err)
	}
	if change := h.debts.swapUnsaved(p.key, nil); change != nil {
		if err := p.commitStatus(ctx, change); err != nil {
			return err
		}
	}
	for t := h.debts.firstTombstone(p.key); t != nil; t = h.debts.firstTombstone(p.key) {
		if err := h.deliver(ctx, t); err != nil {
			return err
		}
		h.debts.dropTombstone(p.key)
	}
	return nil
}

// deliver passes a tombstone to Deleted.
func (h *Handle) deliver(ctx context.Context, t *tombstone) error {
	if t.attempts == 0 && h.primary.Selective() {
		// The watch says the same of an object that only stopped matching.
		live, err := h.primary.Live(ctx, h.primary.Resource().Metadata(), t.last.Key)
		if err == nil && live.Value.GetUID() == t.last.UID {
			return nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("checking that the object is deleted: %w", err)
		}
	}
	t.attempts++
	_, err := h.call(ctx, h.deleted, privateCopy(h.primary, t.last.Value))
	if err == nil || !ctrl.IsTerminal(err) && t.attempts < h.opts.DeletedAttempts {
		return err
	}
	h.debts.dropTombstone(t.last.Key)
	h.enqueue(t.last.Key, queue.Cause{Type: queue.GivenUp})
	return ctrl.TerminalError(fmt.Errorf("giving up on Deleted after attempt %d: %w", t.attempts, err))
}
