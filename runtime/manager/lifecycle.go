package manager

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// Run serves and reconciles until ctx ends, then drains: running passes keep their
// context for the grace period, the lease is renewed meanwhile and released
// afterwards, and probes and metrics are served to the last. It can be called once.
//
// It returns nil after a clean drain. Otherwise the error wraps a failed task's
// error, ErrAborted, leader.ErrLost or a *runtime.StuckError. After the last two,
// work may still be running while another replica leads, so the process should exit.
func (m *Manager) Run(ctx context.Context) error {
	m.mu.Lock()
	again := m.started
	m.started = true
	m.mu.Unlock()
	if again {
		return errors.New("the manager has been run before: make a new one")
	}
	ctx, stop := context.WithCancel(klog.NewContext(ctx, m.log))
	defer stop()
	defer context.AfterFunc(m.aborted, stop)()

	stopServing, err := m.serve()
	if err != nil {
		return err
	}
	defer stopServing()
	m.log.Info("Starting", "controllers", m.group.Controllers(), "server", m.group.Config().Host,
		"namespace", m.options.Namespace, "selector", m.options.Selector, "leaderElect", m.options.LeaderElect)

	var (
		helpers   sync.WaitGroup
		term      *leader.Term
		tasksErr  error
		grace     = cmp.Or(m.options.ShutdownGrace, defaults.Grace)
		able, all = m.watchCaches(ctx, &helpers)
		reviewed  = make(chan struct{})
		groupOpts = controller.RunOptions{Abort: m.aborted.Done(), Grace: grace}
	)
	if m.elector == nil {
		close(m.elected)
	} else {
		groupOpts.Elected = m.elected
		helpers.Go(func() { term = m.campaign(ctx, able) })
	}
	helpers.Go(func() {
		m.reviewAccess(ctx)
		close(reviewed)
	})
	helpers.Go(func() {
		if await(ctx, all) && await(ctx, reviewed) {
			m.log.Info("Ready")
		}
	})
	helpers.Go(func() { tasksErr = m.runTasks(ctx, stop, all, grace) })

	err = m.group.Run(ctx, groupOpts)
	stop()
	helpers.Wait()
	err = errors.Join(err, tasksErr)
	if term != nil {
		m.resign(ctx, term, err)
	}
	return errors.Join(context.Cause(m.aborted), err)
}

// watchCaches returns channels that close when any controller's caches are synced,
// and when all are.
func (m *Manager) watchCaches(ctx context.Context, helpers *sync.WaitGroup) (first, all <-chan struct{}) {
	firstDone, allDone := make(chan struct{}), make(chan struct{})
	closeFirst := sync.OnceFunc(func() { close(firstDone) })
	var each sync.WaitGroup
	for _, name := range m.group.Controllers() {
		synced := m.group.Handle(name).Synced()
		each.Go(func() {
			if await(ctx, synced) {
				closeFirst()
			}
		})
	}
	helpers.Go(func() {
		if each.Wait(); ctx.Err() == nil {
			closeFirst()
			close(allDone)
		}
	})
	return firstDone, allDone
}

// campaign returns the term that this replica won, or nil if ctx ended first. It
// begins once a controller could work, so that a replica that can read nothing
// does not keep the lease from one that can.
func (m *Manager) campaign(ctx context.Context, able <-chan struct{}) *leader.Term {
	leading := m.metrics.Leading(m.options.leaseName())
	if !await(ctx, able) {
		return nil
	}
	term, err := m.elector.Acquire(ctx)
	if err != nil {
		return nil
	}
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
	return term
}

// resign releases the lease, unless outcome says that work is still running.
func (m *Manager) resign(ctx context.Context, term *leader.Term, outcome error) {
	if _, stuck := errors.AsType[*ctrl.StuckError](outcome); stuck {
		m.log.Info("Leaving the lease to run out, because work is still running")
		term.Abandon()
		return
	}
	limit := 5 * time.Second
	if m.aborted.Err() != nil {
		limit = time.Second
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	// The drain was clean all the same: a standby only takes over later.
	if err := term.Release(ctx); err != nil && !errors.Is(err, leader.ErrLost) {
		m.log.Error(err, "Leaving the lease to run out")
	}
}

// await reports whether ch was closed while ctx was live.
func await(ctx context.Context, ch <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-ch:
	}
	return ctx.Err() == nil
}
