package leader

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
)

// ErrLost is the cause, for errors.Is, of a term that ended against its holder's will.
var ErrLost = errors.New("lost the lease")

// Term is one period as the leader. The Lease is renewed throughout.
type Term struct {
	elector *Elector
	ctx     context.Context
	end     context.CancelCauseFunc
	stopped chan struct{}
	lease   *coordinationv1.Lease // as last written; only renew uses it until stopped is closed
}

func (e *Elector) begin(ctx context.Context, lease *coordinationv1.Lease, sent time.Time) *Term {
	t := &Term{elector: e, lease: lease, stopped: make(chan struct{})}
	t.ctx, t.end = context.WithCancelCause(ctx)
	go t.renew(sent)
	return t
}

// Context ends with the term. If renewals fail, that is a third of the lease's
// duration before another can take over, and context.Cause wraps ErrLost.
func (t *Term) Context() context.Context { return t.ctx }

// renew keeps the Lease until the term ends. It counts time from when a renewal was sent,
// because no candidate can have seen the renewal earlier than that.
func (t *Term) renew(sent time.Time) {
	defer close(t.stopped)
	e := t.elector
	safe := e.duration * 2 / 3
	deadline := time.AfterFunc(safe-time.Since(sent), func() {
		t.end(fmt.Errorf("%w %s: it could not be renewed for %v", ErrLost, e.leases, safe))
	})
	defer deadline.Stop()
	pause := e.period()
	for await.Receive(t.ctx, time.After(pause-time.Since(sent))) {
		sent = time.Now()
		err := t.write(t.ctx, e.claim)
		if errors.Is(err, ErrLost) {
			t.end(err)
			return
		}
		e.report(t.ctx, err)
		pause = e.period() / 4
		if err == nil {
			deadline.Reset(safe - time.Since(sent))
			pause = e.period()
		}
	}
}

// write edits the Lease if it is still ours. Our copy is out of date after a lost
// reply, an edit by hand or a deletion, none of which ends the term.
func (t *Term) write(ctx context.Context, edit func(*coordinationv1.Lease) *coordinationv1.Lease) error {
	e := t.elector
	for {
		lease, err := e.leases.put(ctx, edit(t.lease))
		if err == nil {
			t.lease = lease
			return nil
		}
		gone := apierrors.IsNotFound(err) && t.lease.ResourceVersion != ""
		if !gone && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return err
		}
		lease, err = e.leases.get(ctx)
		if err != nil {
			return err
		}
		if holder := holderOf(lease); lease.ResourceVersion != "" && holder != e.identity {
			return fmt.Errorf("%w %s: its holder is now %q", ErrLost, e.leases, holder)
		}
		t.lease = lease
	}
}

// Release ends the term and frees the Lease, so that a candidate takes it at once.
// Call it only when all work has stopped. After an error the Lease runs out by itself.
func (t *Term) Release(ctx context.Context) error {
	t.Abandon()
	if cause := context.Cause(t.ctx); errors.Is(cause, ErrLost) {
		return cause
	}
	err := t.write(ctx, func(lease *coordinationv1.Lease) *coordinationv1.Lease {
		lease = t.elector.claim(lease)
		lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new(""), new(int32(1))
		return lease
	})
	if err != nil {
		return fmt.Errorf("releasing lease %s: %w", t.elector.leases, err)
	}
	klog.FromContext(t.ctx).Info("Released the lease")
	return nil
}

// Abandon ends the term and leaves the Lease to run out. It is for a holder that
// could not stop its work.
func (t *Term) Abandon() {
	t.end(nil)
	<-t.stopped
}
