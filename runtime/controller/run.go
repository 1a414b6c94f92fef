package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/pool"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// RunOptions connects a group to leader election and to shutdown.
type RunOptions struct {
	// Elected is closed when this process becomes the leader. Until then caches
	// are kept warm, and only controllers with NoLeaderElection work. The default,
	// nil, means that there is no election.
	Elected <-chan struct{}
	// ElectedForCluster takes the place of Elected for the controllers whose kind
	// [GroupOptions.Namespace] does not narrow: one that is cluster-scoped, or that names
	// its own namespace. Close it in just one of the processes that split the
	// namespaces among them. The default is Elected.
	ElectedForCluster <-chan struct{}
	// Abort, once closed, cancels every reconcile with no grace. The default is nil.
	Abort <-chan struct{}
	// Grace is how long reconciles keep a live context in a graceful shutdown. The
	// default is 30 seconds, and a negative value means no time at all.
	Grace time.Duration
	// KeepCaches keeps the caches current after the workers have stopped, until it is
	// closed: for other work that reads them. The default, nil, stops them at once.
	KeepCaches <-chan struct{}

	_ [0]func() // not comparable, so that a later field can be of any type
}

// These bound the wait for a cache, and for a controller's events, that are held up in a user's function.
const (
	cacheStopLimit = 5 * time.Second
	inboxStopLimit = 200 * time.Millisecond
)

// Run works until ctx ends or Abort is closed, and logs to the logger of ctx.
// It returns when every worker and cache has stopped. If reconciles ignore the end
// of their context, it returns a [*ctrl.StuckError] a second later, and a lease
// must then not be released. Call it once.
func (g *Group) Run(ctx context.Context, opts RunOptions) error {
	if g.started.Swap(true) {
		return errors.New("a group can run only once")
	}
	if err := g.check(); err != nil {
		return err
	}
	// Caches and events outlive ctx, for the reconciles that drain.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	var helpers, inboxes, controllers compat.WaitGroup
	helpers.Go(func() { _ = g.caches.Run(background) }) // it fails only if it is run twice
	helpers.Go(func() { g.events.Run(background) })

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	forNamespaces := election{won: opts.Elected, at: sync.OnceValue(time.Now)}
	forCluster := forNamespaces
	if opts.ElectedForCluster != nil {
		forCluster = election{won: opts.ElectedForCluster, at: sync.OnceValue(time.Now)}
	}
	handles := g.all()
	stuck := make([][]string, len(handles))
	for i, h := range handles {
		if started := g.opts.Observer.Started; started != nil {
			started(h.Name(), h.decl.opts.Workers)
		}
		helpers.Go(func() { h.router.queue.Report(background) })
		for _, in := range h.router.inboxes {
			inboxes.Go(func() { in.Run(background) })
		}
		awaited := forNamespaces
		if h.decl.unsplit {
			awaited = forCluster
		}
		controllers.Go(func() {
			for _, key := range h.run(ctx, opts, awaited) {
				stuck[i] = append(stuck[i], h.Name()+" "+key)
			}
		})
	}
	select {
	case <-ctx.Done():
	case <-opts.Abort:
		stop()
	}
	controllers.Wait()
	if opts.KeepCaches != nil {
		select {
		case <-opts.KeepCaches:
		case <-opts.Abort:
		}
	}
	g.events.Linger(opts.Abort)
	stopBackground()

	// These only queue keys, so one that goes on does no harm.
	if !await.Within(inboxStopLimit, await.Group(&inboxes), opts.Abort) {
		klog.FromContext(ctx).Info("Not waiting for a map or trigger function that is still running")
	}

	var err error
	if keys := slices.Concat(stuck...); len(keys) > 0 {
		err = &ctrl.StuckError{Keys: keys}
	}
	if !await.Within(cacheStopLimit, await.Group(&helpers), nil) {
		const message = "a cache did not stop: a projection or an index has not returned"
		return errors.Join(err, errors.New(message))
	}
	return err
}

// election is one that controllers wait for. won is nil if there is none. at is when the first of them saw it won.
type election struct {
	won <-chan struct{}
	at  func() time.Time
}

// run waits until the controller may work, and then does until ctx ends.
func (h *Handle) run(ctx context.Context, opts RunOptions, awaited election) (stuck []string) {
	defer h.router.queue.Close()
	log := klog.FromContext(ctx).WithValues("controller", h.Name())
	ctx = klog.NewContext(ctx, log)
	h.router.log = log

	for _, c := range h.decl.caches {
		if !await.Receive(ctx, c.Synced()) {
			return nil
		}
	}
	h.markSynced()
	elected := awaited.won != nil && !h.decl.opts.NoLeaderElection
	h.standby.Store(elected)
	if elected && !await.Receive(ctx, awaited.won) {
		return nil
	}
	h.standby.Store(false)
	for _, name := range h.decl.opts.After {
		if !await.Receive(ctx, h.group.Handle(name).synced) {
			return nil
		}
	}

	// Until now events were ignored: every object is about to be reconciled anyway.
	h.router.activate()
	defer h.router.active.Store(false)
	if elected && !h.catchUp(ctx, awaited.at()) {
		return nil
	}
	h.router.enqueueAll(queue.Start)
	h.resyncsSince.Store(ptr.To(time.Now()))
	h.working.Store(true)
	log.Info("Controller started", "workers", h.decl.opts.Workers, "objects", h.decl.primary.Len())

	var resync compat.WaitGroup
	defer resync.Wait()
	resync.Go(func() {
		tick := time.Tick(h.decl.opts.Resync)
		for await.Receive(ctx, tick) {
			h.router.enqueueAll(queue.Resync)
		}
	})
	stuck = h.workers.Run(ctx, pool.Config[ctrl.Key]{
		Workers: h.decl.opts.Workers,
		Grace:   opts.Grace,
		Abort:   opts.Abort,
		Next:    h.router.queue.Get,
		Release: h.router.queue.Done,
		Halt:    h.router.queue.Close,
		Drain: func() {
			h.reconciler.pending.statuses.BeginShutdown()
			h.router.queue.Drain(h.decl.opts.FinishBacklog, h.reconciler.pending.worthGrace)
		},
		Process: func(work context.Context, key ctrl.Key) {
			if work.Err() == nil && !await.Closed(opts.Abort) {
				// In a graceful shutdown only pending work is started (G11).
				pendingOnly := ctx.Err() != nil && !h.decl.opts.FinishBacklog
				h.reconciler.process(work, key, pendingOnly)
			}
		},
	})
	if keys := h.reconciler.pending.unfinished(); len(keys) > 0 {
		log.Error(nil, "Stopped before Deleted succeeded or a status was saved", "keys", keys)
	}
	return stuck
}

// catchUp makes the caches show what the previous leader wrote (G3).
func (h *Handle) catchUp(ctx context.Context, since time.Time) bool {
	var caches compat.WaitGroup
	for _, c := range h.decl.caches {
		if !h.group.written[c.Resource().GroupResource()] {
			continue
		}
		for _, p := range c.Parts() {
			caches.Go(func() { p.Feed.CatchUp(ctx, since) })
		}
	}
	caches.Wait()
	return ctx.Err() == nil
}
