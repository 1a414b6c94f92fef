package manager

import (
	"context"
	"errors"
	"time"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// How long the release of the lease may take, after a graceful shutdown and after a forced one.
const (
	releaseTimeout        = 5 * time.Second
	abortedReleaseTimeout = time.Second
)

// An election is this replica's bid for the lease.
type election struct {
	manager *Manager
	running compat.WaitGroup
	term    *leader.Term // nil unless the lease was won
}

// startElection competes for the lease, if the manager has one, until ctx ends. It begins once synced is closed, so that
// a replica that can read nothing does not keep the lease from one that can.
func (m *Manager) startElection(ctx context.Context, synced <-chan struct{}) *election {
	e := &election{manager: m}
	if m.elector != nil {
		e.running.Go(func() { e.campaign(ctx, synced) })
	}
	return e
}

func (e *election) campaign(ctx context.Context, synced <-chan struct{}) {
	m := e.manager
	leading := m.metrics.Leading(m.options.leaseName())
	if !await.Receive(ctx, synced) {
		return
	}
	term, err := m.elector.Acquire(ctx)
	if err != nil { // ctx has ended
		return
	}
	e.term = term
	leading.Set(1)
	context.AfterFunc(term.Context(), func() {
		if cause := context.Cause(term.Context()); errors.Is(cause, leader.ErrLost) {
			m.abort(cause)
			m.log.Error(cause, "Cancelling all work")
		}
		leading.Set(0)
	})
	if ctx.Err() == nil {
		close(m.elected)
	}
}

// resign releases the lease if it was won, unless the outcome of the shutdown says that work is still running.
func (e *election) resign(ctx context.Context, outcome error) {
	m := e.manager
	e.running.Wait()
	if e.term == nil {
		return
	}
	if _, stuck := compat.AsType[*ctrl.StuckError](outcome); stuck {
		m.log.Info("Leaving the lease to run out, because work is still running")
		e.term.Abandon()
		return
	}
	timeout := releaseTimeout
	if m.aborted.Err() != nil {
		timeout = abortedReleaseTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	// A failure does not spoil the shutdown: a standby only takes over later.
	if err := e.term.Release(ctx); err != nil && !errors.Is(err, leader.ErrLost) {
		m.log.Error(err, "Leaving the lease to run out")
	}
}
