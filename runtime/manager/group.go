package manager

import (
	"context"
	"sync"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// A runningGroup is the caches, and the controllers that start when their caches are synced and the lease is won.
type runningGroup struct {
	// anySynced is closed when the caches of one controller are synced, and allSynced when those of all are.
	anySynced, allSynced chan struct{}

	// unneeded is closed when no task reads the caches any longer.
	unneeded chan struct{}

	goroutines compat.WaitGroup
	err        error // of the group's Run
}

// startGroup runs the group until ctx ends, and checks its permissions meanwhile. A group that fails calls shutDown.
func (m *Manager) startGroup(ctx context.Context, shutDown func()) *runningGroup {
	g := &runningGroup{anySynced: make(chan struct{}), allSynced: make(chan struct{}), unneeded: make(chan struct{})}
	g.followCaches(ctx, m.group)
	permitted := make(chan struct{})
	g.goroutines.Go(func() { m.reviewAccess(ctx, sync.OnceFunc(func() { close(permitted) })) })
	g.goroutines.Go(func() {
		if await.Receive(ctx, permitted) && await.Receive(ctx, g.allSynced) {
			m.log.Info("Ready")
		}
	})

	options := controller.RunOptions{Abort: m.aborted.Done(), Grace: m.grace(), KeepCaches: g.unneeded}
	if m.awaitsElection() {
		options.Elected = m.elected
	}
	if m.setLease != nil {
		options.ElectedForCluster = m.electedForCluster
	}
	g.goroutines.Go(func() {
		defer shutDown()
		g.err = m.group.Run(ctx, options)
	})
	return g
}

// followCaches closes anySynced and allSynced in time. With no controllers, it closes both at once.
func (g *runningGroup) followCaches(ctx context.Context, group *controller.Group) {
	closeAnySynced := sync.OnceFunc(func() { close(g.anySynced) })
	var controllers compat.WaitGroup
	for _, name := range group.Controllers() {
		synced := group.Handle(name).Synced()
		controllers.Go(func() {
			if await.Receive(ctx, synced) {
				closeAnySynced()
			}
		})
	}
	g.goroutines.Go(func() {
		controllers.Wait()
		if ctx.Err() == nil {
			closeAnySynced()
			close(g.allSynced)
		}
	})
}

// stopCaches lets the caches stop after the workers, and returns when both have. Call it once the tasks have ended.
func (g *runningGroup) stopCaches() error {
	close(g.unneeded)
	g.goroutines.Wait()
	return g.err
}
