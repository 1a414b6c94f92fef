package manager

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

// A lease is one that this replica competes for.
type lease struct {
	*leader.Elector
	name string
}

func (m *Manager) newLease(name, identitySuffix string) (*lease, error) {
	elector, err := leader.New(m.leaseConfig, leader.Options{
		Namespace:      m.options.leaseNamespace(),
		Name:           name,
		Duration:       m.options.LeaseDuration,
		IdentitySuffix: identitySuffix,
	})
	if err != nil {
		return nil, err
	}
	return &lease{Elector: elector, name: name}, nil
}

// leaseRefusal says why the server refuses this replica a lease that it needs.
func (m *Manager) leaseRefusal() error {
	if m.setLease == nil || await.Closed(m.electedForCluster) {
		return m.mainLease.Err()
	}
	errs := []error{m.mainLease.Err(), m.setLease.Err()}
	if obstacle := m.setObstacle.Load(); obstacle != nil && apierrors.IsForbidden(*obstacle) {
		errs = append(errs, *obstacle)
	}
	return errors.Join(errs...)
}

// An election is this replica's bid for its leases.
type election struct {
	manager *Manager
	running compat.WaitGroup
	// Each is nil unless its lease was won.
	mainTerm, setTerm *leader.Term
}

// startElection competes for the leases, if the manager has any, until ctx ends. It begins once synced is closed, so that
// a replica that can read nothing does not keep a lease from one that can.
func (m *Manager) startElection(ctx context.Context, synced <-chan struct{}) *election {
	e := &election{manager: m}
	if m.mainLease == nil {
		return e
	}
	m.metrics.Leading(m.mainLease.name) // so that a standby shows 0
	e.running.Go(func() {
		if !await.Receive(ctx, synced) {
			return
		}
		e.mainTerm = m.win(ctx, m.mainLease)
		if m.setLease == nil {
			m.awaitRivals(ctx)
		}
		if ctx.Err() == nil {
			close(m.electedForCluster)
		}
	})
	if m.setLease != nil {
		e.running.Go(func() {
			if !await.Receive(ctx, synced) {
				return
			}
			e.setTerm = m.winNamespaces(ctx)
			if ctx.Err() == nil {
				close(m.elected)
			}
		})
	}
	return e
}

// win waits for a lease, whose loss then cancels all work. It returns nil if ctx ends first.
func (m *Manager) win(ctx context.Context, l *lease) *leader.Term {
	term, err := l.Acquire(ctx)
	if err != nil {
		return nil
	}
	leading := m.metrics.Leading(l.name)
	leading.Set(1)
	context.AfterFunc(term.Context(), func() {
		if cause := context.Cause(term.Context()); errors.Is(cause, leader.ErrLost) {
			m.abortAndLog(cause)
		}
		leading.Set(0)
	})
	return term
}

// resign releases the leases that were won, unless the outcome of the shutdown says that work is still running.
func (e *election) resign(ctx context.Context, outcome error) {
	e.running.Wait()
	_, stuck := compat.AsType[*ctrl.StuckError](outcome)
	for _, term := range []*leader.Term{e.setTerm, e.mainTerm} {
		switch {
		case term == nil:
		case stuck:
			e.manager.log.Info("Leaving the lease to run out, because work is still running")
			term.Abandon()
		default:
			e.manager.release(ctx, term)
		}
	}
}

func (m *Manager) release(ctx context.Context, term *leader.Term) {
	timeout := releaseTimeout
	if m.aborted.Err() != nil {
		timeout = abortedReleaseTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	// A failure does not spoil the shutdown: a standby only takes over later.
	if err := term.Release(ctx); err != nil && !errors.Is(err, leader.ErrLost) {
		m.log.Error(err, "Leaving the lease to run out")
	}
}
