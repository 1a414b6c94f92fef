package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// start runs workers in a synctest bubble, which fails if they leave a goroutine.
func start[K comparable](t *testing.T, queue workqueue.TypedInterface[K], opts ctrl.Options, fn func(context.Context, K) (ctrl.Result, error)) (*ctrl.Workers[K], context.CancelFunc) {
	ctx, cancel := context.WithCancel(logr.NewContext(t.Context(), logr.Discard()))
	workers := ctrl.NewWorkers(queue, fn, opts)
	go func() { _ = workers.Run(ctx) }() // Wait has the error
	return workers, cancel
}

func TestG1OneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := workqueue.NewTyped[string]()
		var calls, timeouts atomic.Int32
		workers, _ := start(t, queue, ctrl.Options{Timeout: time.Second}, func(ctx context.Context, _ string) (ctrl.Result, error) {
			if calls.Add(1) == 1 {
				<-ctx.Done()
				timeouts.Add(1)
				time.Sleep(time.Minute)
			}
			return ctrl.Done(), nil
		})
		queue.Add("a")
		time.Sleep(2 * time.Second)
		queue.Add("a")
		time.Sleep(time.Second)
		if got := [3]int{int(calls.Load()), int(timeouts.Load()), workers.Running()}; got != [3]int{1, 1, 1} {
			t.Errorf("calls, timeouts and running workers past the timeout: %v", got)
		}
		time.Sleep(time.Minute)
		if calls.Load() != 2 || workers.Running() != 0 {
			t.Errorf("afterwards: %d calls, %d running", calls.Load(), workers.Running())
		}
	})
}

func TestG9Retries(t *testing.T) {
	failure := errors.New("failure")
	fail := func() (ctrl.Result, error) { return ctrl.Done().After(time.Hour), failure }
	steps := []struct {
		reconcile func() (ctrl.Result, error)
		next      time.Duration
	}{
		{fail, time.Second},
		{func() (ctrl.Result, error) { panic("boom") }, 2 * time.Second},
		{func() (ctrl.Result, error) { return ctrl.Waiting("R", ""), nil }, 4 * time.Second},
		{fail, 5 * time.Second},
		{func() (ctrl.Result, error) { return ctrl.Waiting("R", "").After(time.Minute), nil }, time.Minute},
		{fail, time.Second},
		{func() (ctrl.Result, error) { return ctrl.Done().After(-time.Second), nil }, time.Nanosecond},
		{func() (ctrl.Result, error) {
			return ctrl.Done(), fmt.Errorf("wrapped: %w", ctrl.TerminalError(failure))
		}, 0},
	}
	queues := map[string]func() workqueue.TypedInterface[int]{
		"plain":    func() workqueue.TypedInterface[int] { return workqueue.NewTyped[int]() },
		"delaying": func() workqueue.TypedInterface[int] { return workqueue.NewTypedDelayingQueue[int]() },
	}
	for name, newQueue := range queues {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				queue := newQueue()
				var times []time.Time
				workers, cancel := start(t, queue, ctrl.Options{Workers: 1, Backoff: ctrl.Backoff{Base: time.Second, Max: 5 * time.Second}},
					func(context.Context, int) (ctrl.Result, error) {
						times = append(times, time.Now())
						return steps[min(len(times), len(steps))-1].reconcile()
					})
				queue.Add(1)
				time.Sleep(24 * time.Hour)
				cancel()
				if err := workers.Wait(); err != nil || len(times) != len(steps) {
					t.Fatalf("%d reconciles, and %v", len(times), err)
				}
				for i := range len(steps) - 1 {
					if gap := times[i+1].Sub(times[i]); gap != steps[i].next {
						t.Errorf("reconcile %d was repeated after %v, want %v", i, gap, steps[i].next)
					}
				}
			})
		})
	}
}

func TestG9AWorkerOutlivesGoexit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := workqueue.NewTyped[int]()
		var calls atomic.Int32
		start(t, queue, ctrl.Options{Workers: 1}, func(context.Context, int) (ctrl.Result, error) {
			calls.Add(1)
			runtime.Goexit()
			return ctrl.Done(), nil
		})
		for range 3 {
			queue.Add(1)
			synctest.Wait()
		}
		if calls.Load() != 3 {
			t.Errorf("%d calls", calls.Load())
		}
	})
}

func TestG11Drain(t *testing.T) {
	// Five keys wait, each reconcile takes 10 s, and the shutdown comes after 1 s.
	for name, test := range map[string]struct {
		opts      ctrl.Options
		abort     bool
		deaf      bool
		completed int32
		took      time.Duration
		stuck     []string
	}{
		"no new reconcile starts":           {completed: 1, took: 9 * time.Second},
		"the backlog is finished":           {opts: ctrl.Options{FinishBacklog: true, Grace: time.Minute}, completed: 5, took: 49 * time.Second},
		"as far as the grace allows":        {opts: ctrl.Options{FinishBacklog: true}, completed: 3, took: 30 * time.Second},
		"the grace ends the context":        {opts: ctrl.Options{Grace: time.Second}, took: time.Second},
		"a reconcile that is deaf is named": {opts: ctrl.Options{Grace: time.Second}, deaf: true, took: 2 * time.Second, stuck: []string{"0"}},
		"abort forces":                      {opts: ctrl.Options{FinishBacklog: true}, abort: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				queue := workqueue.NewTyped[int]()
				for key := range 5 {
					queue.Add(key)
				}
				abort := make(chan struct{})
				test.opts.Workers, test.opts.Abort = 1, abort
				var completed atomic.Int32
				workers, cancel := start(t, queue, test.opts, func(ctx context.Context, _ int) (ctrl.Result, error) {
					if test.deaf {
						ctx = context.WithoutCancel(ctx)
					}
					select {
					case <-time.After(10 * time.Second):
						completed.Add(1)
					case <-ctx.Done():
					}
					return ctrl.Done(), ctx.Err()
				})
				time.Sleep(time.Second)
				begin := time.Now()
				if cancel(); test.abort {
					close(abort)
				}
				var stuck []string
				if err, ok := errors.AsType[*ctrl.StuckError](workers.Wait()); ok {
					stuck = err.Keys
				}
				if completed.Load() != test.completed || time.Since(begin) != test.took || !slices.Equal(stuck, test.stuck) {
					t.Errorf("%d reconciles completed in %v, stuck: %v", completed.Load(), time.Since(begin), stuck)
				}
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestByName(t *testing.T) {
	for text, want := range map[string]ctrl.Key{"a/b": {Namespace: "a", Name: "b"}, "b": {Name: "b"}, "": {}, "a/": {}, "a/b/c": {}} {
		var got ctrl.Key
		_, err := ctrl.ByName(func(_ context.Context, key ctrl.Key) (ctrl.Result, error) {
			got = key
			return ctrl.Done(), nil
		})(t.Context(), text)
		if got != want || ctrl.IsTerminal(err) != (want == ctrl.Key{}) {
			t.Errorf("%q gave %v and %v", text, got, err)
		}
	}
}

func TestBackoffNeverOverflows(t *testing.T) {
	const longest = time.Duration(1<<63 - 1)
	if got := [2]time.Duration{ctrl.Backoff{}.Delay(1000), ctrl.Backoff{Max: longest}.Delay(1000)}; got != [2]time.Duration{5 * time.Minute, longest} {
		t.Error(got)
	}
}
