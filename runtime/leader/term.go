package leader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// ErrLost is the cause, for errors.Is, of a term that ended against its holder's will.
var ErrLost = errors.New("lost the lease")

// maxWatchPause limits the backoff of a leader whose watches show nothing.
const maxWatchPause = 30 * time.Second

// Term is one period as the leader. The Lease is renewed and watched throughout.
type Term struct {
	elector *Elector
	ctx     context.Context
	end     context.CancelCauseFunc
	running compat.WaitGroup
	lease   atomic.Pointer[coordinationv1.Lease] // as last written or read, and ours then
	early   chan struct{}                        // brings the next renewal forward
}

func (e *Elector) begin(ctx context.Context, lease *coordinationv1.Lease, sent time.Time) *Term {
	t := &Term{elector: e, early: make(chan struct{}, 1)}
	t.lease.Store(lease)
	t.ctx, t.end = context.WithCancelCause(ctx)
	t.running.Go(func() { t.renew(sent) })
	t.running.Go(t.watch)
	return t
}

// Context ends with the term. If renewals fail, that is a third of the lease's
// duration before another can take over. If somebody deletes the Lease or changes its
// holder, it is as soon as that is seen. In both cases context.Cause wraps ErrLost.
func (t *Term) Context() context.Context { return t.ctx }

// renew keeps the Lease until the term ends. It counts time from when a renewal was sent,
// because no candidate can have seen the renewal earlier than that.
func (t *Term) renew(sent time.Time) {
	e := t.elector
	safe := e.duration * 2 / 3
	deadline := time.AfterFunc(safe-time.Since(sent), func() {
		t.end(fmt.Errorf("%w %s: it could not be renewed for %v", ErrLost, e.leases, safe))
	})
	defer deadline.Stop()
	pause := e.period()
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-t.early:
		case <-time.After(pause - time.Since(sent)):
		}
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

func (t *Term) renewEarly() {
	select {
	case t.early <- struct{}{}:
	default:
	}
}

// watch ends the term as soon as the Lease is no longer ours. While it fails, the next renewal finds that out.
func (t *Term) watch() {
	e := t.elector
	pause, logged := e.pollPeriod(), false
	for {
		// From a version that was ours, so that an earlier holder is not taken for a later one.
		err := e.leases.watchAfter(t.ctx, t.lease.Load().ResourceVersion, func(lease *coordinationv1.Lease) {
			pause, logged = e.pollPeriod(), false
			if err := e.checkHeld(lease); err != nil {
				t.end(err)
			} else if e.durationOf(lease) < e.duration {
				t.renewEarly() // Candidates go by the Lease's duration, which may now run out before the next renewal.
			}
		})
		switch {
		case apierrors.IsResourceExpired(err):
			t.renewEarly() // That shows what was missed, and gives a version to go on from.
		case !logged && t.ctx.Err() == nil && !errors.Is(err, io.EOF):
			klog.FromContext(t.ctx).Error(err, "Cannot watch the lease, so only a renewal shows an edit; retrying")
			logged = true
		}
		if !await.Receive(t.ctx, time.After(pause)) {
			return
		}
		pause = min(2*pause, maxWatchPause)
	}
}

// checkHeld returns an ErrLost unless lease is ours.
func (e *Elector) checkHeld(lease *coordinationv1.Lease) error {
	switch holder := holderOf(lease); {
	case lease.ResourceVersion == "":
		return fmt.Errorf("%w %s: it was deleted", ErrLost, e.leases)
	case holder == "":
		return fmt.Errorf("%w %s: its holder was cleared", ErrLost, e.leases)
	case holder != e.identity:
		return fmt.Errorf("%w %s: its holder is now %q", ErrLost, e.leases, holder)
	}
	return nil
}

// write edits the Lease if it is still ours. Our copy is out of date after a lost
// reply or an edit that leaves the holder alone, neither of which ends the term.
func (t *Term) write(ctx context.Context, edit func(*coordinationv1.Lease) *coordinationv1.Lease) error {
	e := t.elector
	for {
		lease, err := e.leases.put(ctx, edit(t.lease.Load()))
		if err == nil {
			t.lease.Store(lease)
			return nil
		}
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
		lease, err = e.leases.get(ctx)
		if err != nil {
			return err
		}
		if err := e.checkHeld(lease); err != nil {
			return err
		}
		t.lease.Store(lease)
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
		lease.Spec.HolderIdentity = ptr.To("")
		lease.Spec.LeaseDurationSeconds = ptr.To(int32(releasedDuration / time.Second))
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
	t.running.Wait()
}
