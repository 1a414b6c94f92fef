package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/pool"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// RunOptions connects a group to leader election and to shutdown.
type RunOptions struct {
	// Elected is closed when this process becomes the leader. Until then caches
	// are kept warm, and only controllers with NoLeaderElection work. The default,
	// nil, means that there is no election.
	Elected <-chan struct{}
	// Abort, once closed, cancels every pass with no grace. The default is nil.
	Abort <-chan struct{}
	// Grace is how long passes keep a live context once shutdown has begun. The
	// default is 30 seconds, and a negative value means no time at all.
	Grace time.Duration
	// KeepCaches keeps the caches current after the workers have stopped, until it is
	// closed: for other work that reads them. The default, nil, stops them at once.
	KeepCaches <-chan struct{}

	_ [0]func() // not comparable, so that a later field can be of any type
}

// cacheStopLimit bounds the wait for a cache that is held up in a user's function.
const cacheStopLimit = 5 * time.Second

// Run works until ctx ends or Abort is closed, and logs to the logger of ctx.
// It returns when every worker and cache has stopped. If passes ignore the end
// of their context, it returns a [*ctrl.StuckError] a second later, and a lease
// must then not be released. Call it once.
func (g *Group) Run(ctx context.Context, opts RunOptions) error {
	if g.started.Swap(true) {
		return errors.New("a group can run only once")
	}
	if err := g.check(); err != nil {
		return err
	}
	// Caches and events outlive ctx, for the passes that drain.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	var helpers, controllers sync.WaitGroup
	helpers.Go(func() { _ = g.caches.Run(background) }) // it fails only if it is run twice
	helpers.Go(func() { g.events.run(background) })

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	electedAt := sync.OnceValue(time.Now)
	handles := g.all()
	stuck := make([][]string, len(handles))
	for i, h := range handles {
		if started := g.opts.Observer.Started; started != nil {
			started(h.name, h.opts.Workers)
		}
		helpers.Go(func() { h.queue.Report(background) })
		controllers.Go(func() {
			for _, key := range h.run(ctx, opts, electedAt) {
				stuck[i] = append(stuck[i], h.name+" "+key)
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
	g.events.linger(opts.Abort)
	stopBackground()

	var err error
	if keys := slices.Concat(stuck...); len(keys) > 0 {
		err = &ctrl.StuckError{Keys: keys}
	}
	if !await.Within(cacheStopLimit, await.Group(&helpers), nil) {
		return errors.Join(err, errors.New("a cache did not stop: a projection, an index, a trigger or a mapping has not returned"))
	}
	return err
}

// run waits until the controller may work, and then does until ctx ends.
func (h *Handle) run(ctx context.Context, opts RunOptions, electedAt func() time.Time) (stuck []string) {
	defer h.queue.Close()
	log := klog.FromContext(ctx).WithValues("controller", h.name)
	ctx = klog.NewContext(ctx, log)
	h.log = log

	for _, c := range h.caches {
		if !await.Receive(ctx, c.Synced()) {
			return nil
		}
	}
	h.markSynced()
	elected := opts.Elected != nil && !h.opts.NoLeaderElection
	if elected && !await.Receive(ctx, opts.Elected) {
		return nil
	}
	for _, other := range h.after {
		if !await.Receive(ctx, other.synced) {
			return nil
		}
	}

	// Until now events were ignored: every object is about to get a pass anyway.
	h.active.Store(true)
	defer h.active.Store(false)
	if elected && !h.catchUp(ctx, electedAt()) {
		return nil
	}
	h.enqueueAll(queue.Start)
	h.working.Store(true)
	log.Info("Controller started", "workers", h.opts.Workers, "objects", h.primary.Len())

	var resync sync.WaitGroup
	defer resync.Wait()
	resync.Go(func() {
		for tick := time.Tick(h.opts.Resync); await.Receive(ctx, tick); {
			h.enqueueAll(queue.Resync)
		}
	})
	stuck = h.pool.Run(ctx, pool.Config[ctrl.Key]{
		Workers: h.opts.Workers,
		Grace:   opts.Grace,
		Abort:   opts.Abort,
		Next:    h.queue.Get,
		Release: h.queue.Done,
		Drain:   func() { h.queue.Drain(h.opts.FinishBacklog, h.debts.owed) },
		Halt:    h.queue.Close,
		Process: func(work context.Context, key ctrl.Key) {
			if work.Err() == nil && !await.Closed(opts.Abort) {
				h.process(work, key, ctx.Err() != nil && !h.opts.FinishBacklog)
			}
		},
	})
	if keys := h.debts.undelivered(); len(keys) > 0 {
		log.Error(nil, "Stopped before Deleted succeeded or a status was saved", "keys", keys)
	}
	return stuck
}

// catchUp makes the caches show what the previous leader wrote.
func (h *Handle) catchUp(ctx context.Context, since time.Time) bool {
	var caches sync.WaitGroup
	for _, c := range h.caches {
		if !h.group.written[c.Resource().GroupResource()] {
			continue
		}
		caches.Go(func() {
			backoff := ctrl.Backoff{Base: 100 * time.Millisecond, Max: 5 * time.Second}
			for failures := 1; ctx.Err() == nil; failures++ {
				err := c.Refresh(ctx, since)
				if err == nil || ctx.Err() != nil {
					return
				}
				h.log.Error(err, "Cannot catch up with the previous leader yet", "resource", c.Resource().String())
				await.Receive(ctx, time.After(backoff.Delay(failures)))
			}
		})
	}
	caches.Wait()
	return ctx.Err() == nil
}

func (h *Handle) enqueueAll(why queue.CauseType) {
	for _, item := range h.primary.Items("") {
		h.queue.Add(item.Key, queue.Backlog, queue.Cause{Type: why})
	}
}

// Idle reports whether the group has nothing left to do: every cache equals a
// fresh list, no key is queued, running or to be retried within a second, and
// all events are sent. It lists every cache, and is meant for tests.
func (g *Group) Idle(ctx context.Context) (bool, error) {
	quiet := func() (idle bool, passes uint64) {
		for _, h := range g.all() {
			idle, handed := h.queue.Idle(time.Second)
			if passes += handed; !idle || !h.working.Load() {
				return false, passes
			}
		}
		return g.events.pending.Load() == 0, passes
	}
	idle, before := quiet()
	if !idle {
		return false, nil
	}
	for _, c := range g.caches.Caches() {
		if ok, err := c.CaughtUp(ctx); !ok {
			return false, err
		}
	}
	idle, after := quiet()
	return idle && before == after, nil
}

// RunOnce fills the caches with one list each, runs one whole pass of one
// controller, and sends its events. It is for tests, which call it as often as
// they like, in place of Run. An object that has gone since the last call is
// passed to Deleted.
func (g *Group) RunOnce(ctx context.Context, controller string, key ctrl.Key) (ctrl.Result, error) {
	if !slices.Contains(g.Controllers(), controller) {
		return ctrl.Result{}, fmt.Errorf("there is no controller %q, only %q", controller, g.Controllers())
	}
	if g.started.Load() {
		return ctrl.Result{}, errors.New("RunOnce cannot be used along with Run")
	}
	if err := g.check(); err != nil {
		return ctrl.Result{}, err
	}
	for _, h := range g.all() {
		h.log = klog.FromContext(ctx).WithValues("controller", h.name)
	}
	if err := g.caches.Fill(ctx); err != nil {
		return ctrl.Result{}, err
	}
	for _, h := range g.all() {
		h.markSynced()
		h.active.Store(true)
	}

	h := g.Handle(controller)
	if item := h.primary.Item(key); item != nil && item.Err() != nil {
		return ctrl.Result{}, item.Err()
	}
	outcome, _ := h.runPass(ctx, key, []Cause{{Type: CauseRunOnce}}, false)
	g.events.flush(ctx)
	return outcome.Result, outcome.Err
}
