package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// wrapUpTimeout limits the writes that follow a hook. They do not share the
// hook's timeout, which may be spent.
const wrapUpTimeout = 30 * time.Second

// turn is one reconcile of one key.
type turn struct {
	*reconciler
	key      ctrl.Key
	ended    atomic.Bool
	versions status.Versions
	// draft is nil until the object is given to Reconcile or Finalize.
	draft *status.Draft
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
	}

	t.draft = t.pending.statuses.Draft(t.ownWriter(), &t.versions, item, d.primary.Form().Copy(item.Value))
	t.running.Store(t.key, t)
	defer t.running.Delete(t.key)

	result, err := t.call(timed, fn, t.draft.Object())
	if err == nil {
		err = t.checkEdits()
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
	if d.ready != "" && !isConflict(hookErr) {
		ready = new(readyOf(d.ready, result, hookErr))
	}
	saveErr := t.draft.Save(ctx, ready)
	if saveErr == nil {
		return hookErr
	}
	err := errors.Join(hookErr, saveErr)
	if ready != nil && status.Hopeless(saveErr) && !errors.Is(err, status.ErrNoSubresource) {
		_ = t.draft.SaveOnly(ctx, readyOf(d.ready, result, err)) // the reconcile fails with err either way
	}
	return err
}

// release saves the last status and removes the finalizer, once Finalize is done (G5).
func (t *turn) release(ctx context.Context) error {
	if t.decl.savesStatus {
		err := t.draft.Save(ctx, nil)
		if status.Hopeless(err) {
			klog.FromContext(ctx).Error(err, "The last status is dropped, so that the finalizer can go")
		} else if err != nil {
			return err
		}
	}
	if _, err := t.setFinalizer(ctx, t.draft.Newest(), false); err != nil {
		return fmt.Errorf("removing finalizer %s: %w", t.decl.finalizer, err)
	}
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

// finishPending does what earlier reconciles and deletions left for this key.
func (t *turn) finishPending(ctx context.Context) error {
	p, w := &t.pending, t.ownWriter()
	if err := p.doubts.Resolve(ctx, t.key); err != nil {
		p.statuses.Postponed(w, t.key, err)
		return fmt.Errorf("learning the outcome of an earlier write: %w", err)
	}
	if err := p.statuses.Resend(ctx, w, t.key); err != nil {
		return err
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

// callDeleted gives a tombstone to Deleted (G8). After the last attempt it drops it.
func (t *turn) callDeleted(ctx context.Context, deleted *tombstone) error {
	d := t.decl
	if deleted.attempts == 0 && d.primary.Selective() {
		// The watch also reports a deletion for an object that only stopped matching.
		live, err := d.primary.Live(ctx, d.primary.Resource().Metadata(), t.key)
		if err == nil && live.Value.GetUID() == deleted.last.UID {
			return nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("checking that the object is deleted: %w", err)
		}
	}
	deleted.attempts++
	_, err := t.call(ctx, d.deleted, d.primary.Form().Copy(deleted.last.Value))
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
