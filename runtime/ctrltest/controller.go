package ctrltest

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// stopGrace is short, because a test that ends has no use for a reconcile that is blocked.
const stopGrace = 5 * time.Second

// run is a running group of controllers.
type run struct {
	cancel context.CancelFunc
	abort  chan struct{}
	ended  chan struct{}
	err    error // set before ended is closed
}

// Restart stops the controller if it runs, and starts it with empty caches and
// queues, like a new process. The reconciler's own fields keep their values.
func (e *Env) Restart() {
	e.t.Helper()
	e.needServer("Restart")
	e.Stop()
	e.stopWebhooks()
	group := e.newGroup()
	e.server.conversions.add(serving.Of(group).Conversions)
	if server := serving.Of(group).Webhooks; server != nil && len(server.Paths()) > 0 {
		e.serveWebhooks(server)
	}
	if e.exploring != nil {
		e.exploring.Attach(probe.Of(group))
	}
	migrations := e.migrationsOf(group)
	ctx, cancel := context.WithCancel(klog.NewContext(context.Background(), e.log.logger()))
	r := &run{cancel: cancel, abort: make(chan struct{}), ended: make(chan struct{})}
	e.running = r
	go func() {
		defer close(r.ended)
		var migrating errgroup.Group
		for _, task := range migrations {
			migrating.Go(func() error { return task.Run(ctx) })
		}
		err := group.Run(ctx, controller.RunOptions{Grace: stopGrace, Abort: r.abort})
		cancel()
		r.err = errors.Join(err, migrating.Wait())
	}()
	e.poll("the caches to sync", nil, func(context.Context) error { return synced(group) })
}

func (e *Env) migrationsOf(group *controller.Group) []serving.Task {
	e.t.Helper()
	if !e.options.migration {
		return nil
	}
	tasks := serving.Of(group).LeaderTasks
	if len(tasks) == 0 {
		e.t.Fatal("ctrltest: WithMigration: this Setup declares none: pass that of all controllers, and mark a kind +ctrlgen:conversion:migrate=true")
	}
	return tasks
}

// synced also waits for the controllers to notice their caches, as they ignore
// events until then.
func synced(group *controller.Group) error {
	if err := group.Ready(); err != nil {
		return err
	}
	for _, name := range group.Controllers() {
		select {
		case <-group.Handle(name).Synced():
		default:
			return errors.New("controller " + name + " has not started")
		}
	}
	return nil
}

// Stop shuts the controller down gracefully, so that a test can make changes that it misses.
// Webhooks go on serving, as on another replica.
func (e *Env) Stop() {
	e.t.Helper()
	e.check(e.stop(), "stopping the controller")
}

func (e *Env) stop() error {
	r := e.running
	if r == nil {
		return nil
	}
	e.running = nil
	r.cancel()
	<-r.ended
	if e.exploring != nil {
		e.exploring.Detach()
	}
	return r.err
}

// kill ends the controller with no graceful shutdown.
func (e *Env) kill() {
	if e.running != nil {
		close(e.running.abort)
		_ = e.stop() // a process that is killed reports nothing
	}
}

func (e *Env) newGroup() *controller.Group {
	e.t.Helper()
	if e.setup == nil {
		e.t.Fatal("ctrltest: this test has no controller: use ctrltest.Start, not StartServer")
	}
	o := controller.GroupOptions{Selector: e.options.selector, Resync: e.options.resync}
	if !e.options.allNamespaces {
		o.Namespace = e.Namespace
	}
	if e.exploring != nil {
		// With one worker, runs write in the same order.
		o.Workers, o.Observer = 1, e.exploring.Observer()
	}
	var err error
	e.group, err = controller.NewGroup(e.user, o)
	if err == nil {
		err = e.setup(e.group)
	}
	e.check(err, "setting up the controller")
	return e.group
}

// broken returns why waiting for the controller is pointless, or nil.
func (e *Env) broken() error {
	if r := e.running; r != nil {
		select {
		case <-r.ended:
			e.running = nil
			return errors.Join(errors.New("the controller has stopped"), r.err)
		default:
		}
	}
	return e.traffic.refusal()
}

// Writes returns the controller's requests that could change something, in order,
// as in "patch widgets/status a". Events are left out, and an apply is a patch.
func (e *Env) Writes() []string { return e.traffic.writes() }

// Log returns the controller's log so far, at debug level.
func (e *Env) Log() string { return e.log.String() }
