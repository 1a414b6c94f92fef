package manager

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// cancelPatience is how long a task gets to return after Abort.
const cancelPatience = time.Second

type task struct {
	name       string
	run        func(context.Context) error
	leaderOnly bool

	ended chan struct{}
	err   error // set before ended is closed
}

// AddTask runs a function of the program's own on every replica, once the caches
// are synced. Its context ends when the shutdown begins, and it then has the grace
// period to return. It may return nil at any time; an error or a panic shuts the
// manager down. AddTask panics if Run has been called.
func (m *Manager) AddTask(name string, run func(context.Context) error) {
	m.addTask(&task{name: name, run: run})
}

// AddLeaderTask is AddTask for the leader alone. The lease is not released before
// the task has returned.
func (m *Manager) AddLeaderTask(name string, run func(context.Context) error) {
	m.addTask(&task{name: name, run: run, leaderOnly: true})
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

// runTasks returns when ctx has ended, and every task has or is out of time. A
// task that fails calls stop.
func (m *Manager) runTasks(ctx context.Context, stop func(), synced <-chan struct{}, grace time.Duration) error {
	var running sync.WaitGroup
	for _, t := range m.tasks {
		running.Go(func() {
			defer close(t.ended)
			if !await(ctx, synced) || t.leaderOnly && !await(ctx, m.elected) {
				return
			}
			if t.err = t.call(klog.NewContext(ctx, m.log.WithValues("task", t.name))); t.err != nil {
				stop()
			}
		})
	}
	<-ctx.Done()
	ended := make(chan struct{})
	go func() {
		running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-m.aborted.Done():
	case <-time.After(grace):
	}
	select {
	case <-ended:
	case <-time.After(cancelPatience):
	}

	var errs []error
	var stuck []string
	for _, t := range m.tasks {
		select {
		case <-t.ended:
			errs = append(errs, t.err)
		default:
			stuck = append(stuck, "task "+t.name)
		}
	}
	if stuck != nil {
		errs = append(errs, &ctrl.StuckError{Keys: stuck})
	}
	return errors.Join(errs...)
}

func (t *task) call(ctx context.Context) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("task %s panicked: %v\n%s", t.name, value, debug.Stack())
		}
	}()
	err = t.run(ctx)
	if err == nil || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return fmt.Errorf("task %s: %w", t.name, err)
}
