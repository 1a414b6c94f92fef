package explore

import (
	"context"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
)

// maxReconciles is how often one key may be reconciled before all has come to rest.
const maxReconciles = 200

// Attach takes over a process that is about to run. Its group must have the run's Observer.
func (r *Run) Attach(process *probe.Group) {
	process.Ensured = func(uid types.UID) { r.locked(func() { r.ensured[uid] = true }) }
	r.mu.Lock()
	defer r.mu.Unlock()
	r.process, r.crashed = process, false
	clear(r.failing)
	for _, c := range process.Caches {
		r.cached[c.Resource().GroupResource()] = true
	}
	for _, c := range process.Controllers {
		c.Queue.StopClock()
		c.Queue.Pause(true)
		r.reconciled[c.Primary.Resource().GroupResource()] = true
		r.shared = r.shared || c.Primary.Namespace() != r.namespace
	}
}

// Detach notes that the process has stopped. A cache that was held back ends with it.
func (r *Run) Detach() {
	r.release()
	r.locked(func() { r.process = nil })
}

// inReconcile marks the context of a reconcile.
type inReconcile struct{}

// A reconciledKey is a key in one controller's queue.
type reconciledKey struct {
	controller string
	key        ctrl.Key
}

func (r *Run) describe(k reconciledKey) string {
	return k.controller + " " + r.nameOf(k.key.Namespace, k.key.Name)
}

// stillFails is false once a key that has failed needs no reconcile any more, as when its object is gone. The run is locked.
func (r *Run) stillFails(k reconciledKey) bool {
	return slices.ContainsFunc(r.controllers(), func(c probe.Controller) bool {
		state := c.Queue.State(k.key)
		return c.Name == k.controller && (state.Errors > 0 || state.Parked)
	})
}

// Observer follows the reconciles of a process.
func (r *Run) Observer() controller.Observer {
	return controller.Observer{Pass: func(ctx context.Context, begun controller.Pass) (context.Context, func(controller.Outcome)) {
		key := reconciledKey{begun.Controller, begun.Key}
		r.locked(func() {
			r.busy++
			r.reconciles[key]++
			if r.reconciles[key] > maxReconciles {
				const complaint = "the controller does not come to rest: it has reconciled %s %d times, last for: %s"
				r.fail(fmt.Errorf(complaint, r.describe(key), maxReconciles, begun.Why))
			}
		})
		return context.WithValue(ctx, inReconcile{}, true), func(outcome controller.Outcome) { r.endReconcile(key, outcome) }
	}}
}

func (r *Run) endReconcile(key reconciledKey, outcome controller.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy--
	delete(r.failing, key)
	if outcome.Err == nil || r.crashed {
		return
	}
	r.failing[key] = outcome.Err.Error()
	if panicked, ok := compat.AsType[*ctrl.PanicError](outcome.Err); ok {
		r.fail(fmt.Errorf("the reconcile of %s has panicked: %w\n%s", r.describe(key), panicked, panicked.Stack))
	}
}

// fail keeps the first fault, and stops the controller's work. The run is locked.
func (r *Run) fail(err error) {
	if r.fatal == nil {
		r.fatal = err
	}
	r.pause(true)
}

// pause needs the run locked.
func (r *Run) pause(paused bool) {
	for _, c := range r.controllers() {
		c.Queue.Pause(paused)
	}
}

// controllers needs the run locked.
func (r *Run) controllers() []probe.Controller {
	if r.process == nil {
		return nil
	}
	return r.process.Controllers
}

// kill returns when nothing of the process is at work any more.
func (r *Run) kill() error {
	r.locked(func() { r.crashed = true })
	r.host.Kill()
	err := r.poll("a reconcile goes on after the end of its context", func(context.Context) (ended bool, _ error) {
		r.locked(func() { ended = r.busy == 0 })
		return ended, nil
	})
	r.locked(func() { r.crashed = false })
	return err
}

func (r *Run) start() {
	r.tell("a new process starts")
	r.host.Start()
}

func (r *Run) restart() error {
	if err := r.kill(); err != nil {
		return err
	}
	r.start()
	return nil
}

// nameOf leaves out the run's own namespace.
func (l *ledger) nameOf(namespace, name string) string {
	if namespace == l.namespace {
		return name
	}
	return path.Join(namespace, name)
}
