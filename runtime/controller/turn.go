package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

const (
	// wrapUpTimeout limits the writes that follow a hook. They do not share the
	// hook's timeout, which may be spent.
	wrapUpTimeout = 30 * time.Second
	// asideTimeout limits a write that the reconcile can do without.
	asideTimeout = 10 * time.Second
	// quietErrors is how many errors in a row may be put down to bad luck.
	quietErrors = 4
)

// turn is one reconcile of one key.
type turn struct {
	*reconciler
	key      ctrl.Key
	ended    atomic.Bool
	versions status.Versions
	// draft is nil until the object is given to Reconcile or Finalize.
	draft *status.Draft
	// queued is nil in RunOnce. notes is nil then too, and unless the group explains.
	queued *queue.Turn
	notes  *history.Reconcile

	// errors is how many reconciles of the key in a row have failed before this one.
	errors int
	// resendErr is why an unsaved status could not be sent again.
	resendErr error
	// readySaved is set once the ready condition has the outcome.
	readySaved bool
	// awaitsEvent is set if the result waits only for children, whose events make a requeue needless.
	awaitsEvent bool
}

// ownWriter returns the writer of the turn's own object.
func (t *turn) ownWriter() write.Writer { return t.writer(t.decl.primary, t.key, t) }

// run takes an object through its lifecycle. timed is work with the timeout.
func (t *turn) run(work, timed context.Context, item *store.Item) (ctrl.Result, error) {
	d := t.decl
	if d.finalizer != "" && !item.Terminating {
		var err error
		item, err = t.setFinalizer(timed, item, true)
		if err != nil {
			return ctrl.Result{}, fmt.Errorf("adding finalizer %s: %w", d.finalizer, err)
		}
		if !d.due(item) {
			return ctrl.Done(), nil
		}
	}
	finalizing := item.Terminating && d.finalizer != ""
	fn := d.reconcile
	if finalizing {
		fn = d.finalize
	} else if t.pending.statuses.Awaited(t.key) {
		return ctrl.Result{}, t.resendErr
	}

	t.begin(item)
	t.running.Store(t.key, t)
	defer t.running.Delete(t.key)
	rounds := d.beginRounds(item)
	defer rounds.end()

	result, err := waitIfReplacing(t.call(timed, fn, t.draft.Object()))
	if err == nil {
		err = t.checkEdits()
	}
	if !finalizing && err == nil && result.IsDone() && work.Err() == nil {
		result, err = t.settleChildren(work, rounds, result)
	}
	if work.Err() != nil {
		// Write nothing more: the lease may be another's by now (G12).
		return result, errors.Join(err, work.Err())
	}

	ctx, cancel := context.WithTimeout(work, wrapUpTimeout)
	defer cancel()
	if finalizing && err == nil && result.IsDone() {
		return result, t.release(ctx)
	}
	return result, t.saveOutcome(ctx, result, err)
}

func (t *turn) begin(item *store.Item) {
	t.draft = t.pending.statuses.Draft(t.ownWriter(), &t.versions, item, t.decl.primary.Form().Copy(item.Value))
}

// call runs one of the user's hooks.
func (t *turn) call(ctx context.Context, fn hook, value any) (result ctrl.Result, err error) {
	err = protect(func() (err error) {
		result, err = fn(ctx, value)
		return err
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = timeoutError{err, t.decl.opts.Timeout}
	}
	return result, err
}

// checkEdits returns an *EditError if the object has a change that nothing will save (G2).
func (t *turn) checkEdits() error {
	if path, found := t.draft.StrayEdit(); found {
		return &EditError{Field: path}
	}
	return nil
}

// saveOutcome saves the status however the hook ended (G6). It returns the hook's
// error, joined with its own.
func (t *turn) saveOutcome(ctx context.Context, result ctrl.Result, hookErr error) error {
	d := t.decl
	if !d.savesStatus {
		return hookErr
	}
	var ready *status.Ready
	if !t.lostRace(hookErr) {
		ready = t.readyOf(result, hookErr)
	}
	sent := t.sentSoFar()
	saveErr := t.draft.Save(ctx, ready)
	if saveErr != nil {
		return errors.Join(hookErr, saveErr)
	}
	t.noteUnchangedStatus(sent)
	t.readySaved = ready != nil
	return hookErr
}

// showFailure puts into the ready condition a failure that no save has put there, such
// as that of the status or the finalizer, if it is a refusal or has lasted (G16).
func (t *turn) showFailure(work context.Context, item *store.Item, err error) {
	if t.decl.ready == "" || t.readySaved || work.Err() != nil {
		return
	}
	unsaved := t.pending.statuses.Failure(t.key)
	if kube.Denied(unsaved) || errors.Is(unsaved, status.ErrNoSubresource) {
		return // the condition cannot be written either
	}
	if t.errors < quietErrors && !status.Refused(err) && !status.Refused(unsaved) {
		return
	}
	ctx, cancel := context.WithTimeout(work, asideTimeout)
	defer cancel()
	_ = protect(func() error { // the reconcile fails with err either way
		ready := t.readyOf(ctrl.Result{}, err)
		if t.draft == nil {
			ready.Stalled = false // only Reconcile and Finalize can give up on this object
			t.begin(item)
		}
		return t.draft.SaveOnly(ctx, *ready)
	})
}

// release saves the last status and removes the finalizer, once Finalize is done (G5).
// A status that cannot be saved does not hold the finalizer (G16).
func (t *turn) release(ctx context.Context) error {
	var saveErr error
	if t.decl.savesStatus {
		saveCtx, cancel := context.WithTimeout(ctx, asideTimeout)
		saveErr = t.draft.Save(saveCtx, nil)
		cancel()
	}
	if _, err := t.setFinalizer(ctx, t.draft.Newest(), false); err != nil {
		return errors.Join(saveErr, fmt.Errorf("removing finalizer %s: %w", t.decl.finalizer, err))
	}
	if !status.Refused(saveErr) {
		return saveErr // others' finalizers may keep the object, and then it is sent again
	}
	t.pending.statuses.Drop(t.key, "the finalizer has gone, though saving the status was refused")
	return nil
}

// setFinalizer adds or removes the finalizer, and leaves others as they are (G5). It
// returns the resulting version, or nil if the object has gone or left the cache's scope.
func (t *turn) setFinalizer(ctx context.Context, first *store.Item, present bool) (result *store.Item, err error) {
	d, w := t.decl, t.ownWriter()
	err = write.RetryOnConflict(ctx, w, t.key, first, func(on write.Basis) (bool, error) {
		item := on.Item
		switch {
		case item == nil || item.UID != first.UID:
			return false, nil
		case on.Fresh && present && w.Cached(t.key) == nil:
			return false, nil // it is another replica's now
		case item.Meta() == nil:
			return false, item.Err()
		case d.hasFinalizer(item) == present, present && item.Terminating:
			result = item
			return false, nil
		}
		finalizers := slices.Clone(item.Meta().GetFinalizers())
		finalizers = slices.DeleteFunc(finalizers, func(name string) bool { return name == d.finalizer })
		if present {
			finalizers = append(finalizers, d.finalizer)
		}
		body := jsontree.Object{"metadata": jsontree.Object{"finalizers": finalizers}}
		reply, err := w.Patch(ctx, item.Identity, "", body)
		result = reply.Item
		return write.Stale(err), err
	})
	return result, err
}

// finishPending does what earlier reconciles and deletions left for this key. due
// tells whether Reconcile or Finalize is to follow.
func (t *turn) finishPending(ctx context.Context, due bool) error {
	p, w := &t.pending, t.ownWriter()
	t.fillTombstone(p.tombstones.first(t.key)) // before the unsaved status ends with its object
	if err := p.doubts.Resolve(ctx, t.key); err != nil {
		p.statuses.Postponed(w, t.key, err)
		return fmt.Errorf("learning the outcome of an earlier write: %w", err)
	}
	// What was refused is left to the save that follows the hook, which may change it.
	if !due || !status.Refused(p.statuses.Failure(t.key)) || p.statuses.Awaited(t.key) {
		t.resend(ctx)
	}
	for {
		deleted := p.tombstones.first(t.key)
		if deleted == nil {
			return nil
		}
		if err := t.callDeleted(ctx, deleted); err != nil {
			return err
		}
		p.tombstones.dropFirst(t.key)
	}
}

// resend sends an unsaved status again, and leaves most of the time to what follows.
func (t *turn) resend(ctx context.Context) {
	limit := asideTimeout
	if timeout := t.decl.opts.Timeout; timeout > 0 {
		limit = min(limit, timeout/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	t.resendErr = t.pending.statuses.Resend(ctx, t.ownWriter(), t.key)
}

// fillTombstone works out the value of a tombstone, which may be nil, unless it has one.
func (t *turn) fillTombstone(deleted *tombstone) {
	if deleted != nil && deleted.value == nil {
		deleted.value = t.decl.primary.Form().Copy(deleted.last.Value)
		t.pending.statuses.ShowDeleted(deleted.last, deleted.value)
	}
}

// callDeleted gives a tombstone to Deleted (G8). After the last attempt it drops it.
func (t *turn) callDeleted(ctx context.Context, deleted *tombstone) error {
	d := t.decl
	if deleted.attempts == 0 && d.primary.Selective() {
		// The watch also reports a deletion for an object that only stopped matching.
		live, err := d.primary.Recheck(ctx, d.primary.Resource().Metadata(), t.key)
		if err == nil && live.Value.GetUID() == deleted.last.UID {
			return nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("checking that the object is deleted: %w", err)
		}
	}
	deleted.attempts++
	t.fillTombstone(deleted)
	_, err := t.call(ctx, d.deleted, d.primary.Form().Copy(deleted.value))
	if err == nil {
		return nil
	}
	if !ctrl.IsTerminal(err) && deleted.attempts < d.opts.DeletedAttempts {
		return err
	}
	t.pending.tombstones.dropFirst(t.key)
	t.router.enqueue(t.key, queue.Cause{Type: queue.GivenUp})
	return ctrl.TerminalError(fmt.Errorf("giving up on Deleted after attempt %d: %w", deleted.attempts, err))
}
