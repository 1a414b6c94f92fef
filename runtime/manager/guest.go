package manager

import (
	"context"
	"errors"
	"sync"
	"time"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// leasePeriod is how often a leader asks whether the host still has its lease.
const leasePeriod = 100 * time.Millisecond

var errHostGaveUp = errors.New("controller-runtime's manager has lost its lease, or its GracefulShutdownTimeout is over")

// A guest is a manager inside controller-runtime's. That one stops its runnables in groups, each after the one before:
// those of every replica, those of the leader, and the caches. Then it gives up the lease. A guest has a runnable in each
// group, and so learns how far the host has got.
type guest struct {
	manager    *Manager
	reconciles sync.WaitGroup

	// stopping is closed when the host begins to shut down, and ended when the manager's Run has returned err.
	stopping, ended chan struct{}
	err             error
}

// run runs the manager, on every replica.
func (g *guest) run(ctx context.Context) error {
	go func() {
		defer close(g.ended)
		g.err = g.manager.Run(ctx)
	}()
	select {
	case <-g.ended:
	case <-ctx.Done():
		close(g.stopping)
		if await.Closed(g.manager.elected) {
			return nil // lead waits instead, so that the host's own controllers stop meanwhile.
		}
	}
	<-g.ended
	return g.result(ctx)
}

// lead lets the controllers work, and makes the host keep its lease until they have stopped.
func (g *guest) lead(ctx context.Context) error {
	m := g.manager
	if await.Closed(g.stopping) {
		return nil
	}
	leases := m.metrics.LeasesHeld()
	close(m.elected)
	for !await.Within(leasePeriod, g.ended, nil) {
		if g.hasLostLease(leases) {
			m.abortAndLog(leader.ErrLost)
		}
	}
	if _, stuck := compat.AsType[*ctrl.StuckError](g.err); stuck {
		m.log.Error(g.err, "Keeping the lease, because work is still running")
		g.reconciles.Wait()
		for _, t := range m.tasks {
			<-t.ended
		}
	}
	return g.result(ctx)
}

// result returns the error of the manager that has ended. After a lost lease it waits for the host to stop by itself,
// which that does with no grace period. A runnable's error would give the host's controllers one, without the lease.
func (g *guest) result(ctx context.Context) error {
	if g.leaseError() != nil {
		<-ctx.Done()
	}
	return g.err
}

// leaseError returns nil unless the work has been cancelled for a lost lease.
func (g *guest) leaseError() error {
	if cause := context.Cause(g.manager.aborted); errors.Is(cause, leader.ErrLost) {
		return cause
	}
	return nil
}

// hasLostLease reports whether the host has failed to renew its lease, given how many the process held at the election.
// The host says so too late: it first tries to release the lease, which may take until another replica leads. While it
// is shutting down, it tells no runnable at all.
func (g *guest) hasLostLease(atElection int) bool {
	held := g.manager.metrics.LeasesHeld()
	// Which of several leases is the host's is unknown. In doubt, only a process that is ending anyway cancels its work.
	return held < atElection && (held == 0 || await.Closed(g.stopping))
}

// abortWithHost waits until the host stops its caches. If the manager is still running then, the host has stopped waiting
// for it, and another replica may soon lead.
func (g *guest) abortWithHost(ctx context.Context) error {
	<-ctx.Done()
	if !await.Closed(g.ended) {
		g.manager.abortAndLog(errHostGaveUp)
	}
	return nil
}

// count keeps track of the running reconciles.
func (g *guest) count(ctx context.Context, _ controller.Pass) (context.Context, func(controller.Outcome)) {
	g.reconciles.Add(1)
	return ctx, func(controller.Outcome) { g.reconciles.Done() }
}
