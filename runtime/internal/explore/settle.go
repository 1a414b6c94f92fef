package explore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

// idleRetries is how many rounds of retries in a row must change nothing. The runtime
// shows some errors in the status only from the fifth on.
const idleRetries = 5

// Settle lets the controller work until nothing changes any more, and pauses it again.
// Retries and requeues do not wait for their time, but for all else to be done.
func (r *Run) Settle() error {
	r.locked(func() {
		r.working = true
		clear(r.reconciles)
	})
	defer r.locked(func() {
		r.working = false
		r.pause(true)
	})
	for idle, seen := 0, -1; ; idle++ {
		if err := r.rest(); err != nil {
			return err
		}
		r.observe(theController)
		collected, err := r.collect()
		if err != nil {
			return fmt.Errorf("collecting garbage: %w", err)
		}
		fired := false
		r.locked(func() {
			if r.progress != seen {
				idle, seen = 0, r.progress
			}
			r.pause(true)
			for _, c := range r.controllers() {
				fired = idle < idleRetries && c.Queue.FireTimers() || fired
			}
		})
		if !collected && !fired {
			return nil
		}
	}
}

// rest returns when the caches have seen every write, and no key is queued or running.
// It replaces a process that has crashed.
func (r *Run) rest() error {
	return r.poll("the controller does not come to rest", func(ctx context.Context) (bool, error) {
		var process *probe.Group
		var crashed bool
		var fatal error
		r.locked(func() { process, crashed, fatal = r.process, r.crashed, r.fatal })
		switch {
		case fatal != nil:
			return false, fatal
		case crashed && r.staysDown:
			r.lift = r.start
			return false, r.kill()
		case crashed:
			return false, r.restart()
		case process == nil:
			return true, nil
		case !routed(process):
			return false, nil
		}
		r.locked(func() { r.pause(r.crashed || r.fatal != nil) })
		quiet, before := atRest(process)
		if !quiet || !r.caughtUp(ctx, process) {
			return false, nil
		}
		quiet, after := atRest(process)
		r.locked(func() { quiet = quiet && r.busy == 0 && !r.crashed && r.fatal == nil })
		return quiet && before == after, nil
	})
}

func routed(process *probe.Group) bool {
	for _, c := range process.Controllers {
		if !c.Routed() {
			return false
		}
	}
	return true
}

// atRest also counts the keys handed out so far, which shows whether the rest lasted between two calls.
func atRest(process *probe.Group) (quiet bool, handed uint64) {
	// The routers first: each queues an event's keys before it is done with it.
	quiet = routed(process)
	for _, c := range process.Controllers {
		empty, count := c.Queue.AtRest()
		quiet, handed = quiet && empty, handed+count
	}
	return quiet, handed
}

// caughtUp compares with the server the caches of each resource that was written since they were last compared.
func (r *Run) caughtUp(ctx context.Context, process *probe.Group) bool {
	r.mu.Lock()
	behind := maps.Clone(r.behind)
	if r.held != nil {
		delete(behind, r.held.resource)
	}
	for resource := range behind {
		delete(r.behind, resource)
	}
	r.mu.Unlock()

	all := true
	for _, c := range process.Caches {
		resource := c.Resource().GroupResource()
		if !behind[resource] {
			continue
		}
		if ok, _ := c.CaughtUp(wire.ForHarness(ctx)); !ok { // a list that fails is tried again
			r.locked(func() { r.behind[resource] = true })
			all = false
		}
	}
	return all
}

// deliver returns when a paused controller has heard of every write. So it hears of them in
// their order, and of an object that comes and goes before it is let work.
func (r *Run) deliver() error {
	var process *probe.Group
	r.locked(func() {
		if r.busy == 0 {
			process = r.process
		}
	})
	if process == nil {
		return nil
	}
	return r.poll("the controller's caches do not catch up", func(ctx context.Context) (bool, error) {
		return r.caughtUp(ctx, process) && routed(process), nil
	})
}

// resync reconciles every object once more.
func (r *Run) resync() error {
	r.locked(func() {
		for _, c := range r.controllers() {
			c.Resync()
		}
	})
	return r.Settle()
}

// poll calls done until it returns true or an error, or the time is up.
func (r *Run) poll(complaint string, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), r.config.Timeout)
	defer cancel()
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 5*time.Millisecond) {
		if ok, err := done(ctx); ok || err != nil {
			return err
		}
		if ctx.Err() != nil {
			return errors.New(complaint + " (waited for " + r.config.Timeout.String() + ")")
		}
		time.Sleep(pause)
	}
}
