package manager

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// Run serves and reconciles until ctx ends, and then shuts down gracefully. It can be called once.
//
// It starts in three phases: the servers, then the caches, then the leader's work. It stops in reverse. Running
// reconciles keep their context for the grace period, and the caches stay current for them and for the tasks. The lease
// is renewed meanwhile and released afterwards, and the servers answer to the last.
//
// It returns nil after a clean shutdown. Otherwise the error wraps a failed task's error, ErrAborted, leader.ErrLost or
// a *runtime.StuckError. After the last two, work may still be running while another replica leads, so the process
// should exit.
func (m *Manager) Run(ctx context.Context) error {
	if again := m.markStarted(); again {
		return errors.New("the manager has been run before: make a new one")
	}
	m.addDeclared()
	ctx, shutDown := context.WithCancel(klog.NewContext(ctx, m.log))
	defer shutDown()
	defer context.AfterFunc(m.aborted, shutDown)()

	// The servers come first and go last, because a list or a status write may need a webhook that this process serves.
	stopServers, err := m.startServers(ctx)
	if err != nil {
		return errors.Join(context.Cause(m.aborted), ignoreCancellation(ctx, err))
	}
	defer stopServers()
	m.log.Info("Starting", "controllers", m.group.Controllers(), "server", m.group.Config().Host,
		"namespace", m.options.Namespace, "selector", m.options.Selector, "leaderElect", m.awaitsElection())

	if !m.awaitsElection() {
		close(m.elected)
	}
	// The later phases are all launched here, and each waits for what it needs. One common wait for the caches would let
	// a controller whose CRD is missing hold up the others.
	group := m.startGroup(ctx, shutDown)
	election := m.startElection(ctx, group.anySynced)
	tasks := m.startTasks(ctx, shutDown, group.allSynced)

	<-ctx.Done()
	tasksErr := tasks.wait(m.grace(), m.aborted.Done())
	err = errors.Join(group.stopCaches(), tasksErr)
	election.resign(ctx, err)
	return errors.Join(context.Cause(m.aborted), err)
}

// markStarted closes the manager to new tasks, and reports whether it was closed before.
func (m *Manager) markStarted() (again bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	again, m.started = m.started, true
	return again
}

// addDeclared takes up what webhooks and conversions ask of the manager.
func (m *Manager) addDeclared() {
	declared := serving.Of(m.group)
	for _, t := range declared.LeaderTasks {
		m.tasks = append(m.tasks, &task{name: t.Name, run: t.Run, elected: m.electedForCluster, ended: make(chan struct{})})
	}
	if !m.servesWebhooks() {
		return
	}
	m.AddReadyCheck("webhooks", func(context.Context) error { return declared.Webhooks.Ready() })
	// A replica that is not ready gets no call, and its own caches may wait for one. So may those of other programs.
	if declared.Converts {
		m.readiness.setAside("caches", "permissions", "lease")
	}
}

func (m *Manager) grace() time.Duration { return cmp.Or(m.options.ShutdownGrace, defaults.Grace) }

// ignoreCancellation returns nil for an error that only says that ctx has ended.
func ignoreCancellation(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}
