package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
)

// cancelPatience is how long a task gets to return after Abort.
const cancelPatience = time.Second

type task struct {
	name string
	run  func(context.Context) error
	// elected is nil for a task of every replica.
	elected <-chan struct{}

	ended chan struct{}
	err   error // set before ended is closed
}

// AddTask runs a function of the program's own on every replica, once the caches
// are synced. Its context ends when the shutdown begins, and it then has the grace
// period to return. It may return nil at any time; an error or a panic shuts the
// manager down. It is no place for a webhook server, which the caches may need in
// order to sync. AddTask panics if Run has been called.
func (m *Manager) AddTask(name string, run func(context.Context) error) {
	m.addTask(&task{name: name, run: run})
}

// AddLeaderTask is AddTask for the leader alone. The lease is not released before
// the task has returned.
func (m *Manager) AddLeaderTask(name string, run func(context.Context) error) {
	m.addTask(&task{name: name, run: run, elected: m.elected})
}

func (m *Manager) addTask(t *task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.started {
		panic(fmt.Sprintf("manager: task %q was added after Run", t.name))
	}
	t.ended = make(chan struct{})
	m.tasks = append(m.tasks, t)
}

// runningTasks are the manager's tasks, each of which runs or waits for its phase.
type runningTasks struct {
	tasks      []*task
	goroutines compat.WaitGroup
}

// startTasks runs each task once synced is closed, and a leader's task once the lease is won too. A task that fails
// calls shutDown.
func (m *Manager) startTasks(ctx context.Context, shutDown func(), synced <-chan struct{}) *runningTasks {
	r := &runningTasks{tasks: m.tasks}
	for _, t := range r.tasks {
		r.goroutines.Go(func() {
			defer close(t.ended)
			if !await.Receive(ctx, synced) {
				return
			}
			if t.elected != nil && !await.Receive(ctx, t.elected) {
				return
			}
			t.err = t.call(klog.NewContext(ctx, m.log.WithValues("task", t.name)))
			if t.err != nil {
				shutDown()
			}
		})
	}
	return r
}

// wait returns when every task has ended or is out of time. Call it when the shutdown begins.
func (r *runningTasks) wait(grace time.Duration, aborted <-chan struct{}) error {
	ended := await.Group(&r.goroutines)
	await.Within(grace, ended, aborted)
	await.Within(cancelPatience, ended, nil)

	var errs []error
	var stuck []string
	for _, t := range r.tasks {
		if await.Closed(t.ended) {
			errs = append(errs, t.err)
		} else {
			stuck = append(stuck, "task "+t.name)
		}
	}
	if stuck != nil {
		errs = append(errs, &ctrl.StuckError{Keys: stuck})
	}
	return errors.Join(errs...)
}

func (t *task) call(ctx context.Context) error {
	var err error
	if value, stack := guard.Call(func() { err = t.run(ctx) }); stack != nil {
		return fmt.Errorf("task %s panicked: %v\n%s", t.name, value, stack)
	}
	if ignoreCancellation(ctx, err) != nil {
		return fmt.Errorf("task %s: %w", t.name, err)
	}
	return nil
}
