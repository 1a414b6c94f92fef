package runtime

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/pool"
	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

// Options configures [Workers].
type Options struct {
	// Workers is how many reconciles may run at once. The default is 4.
	Workers int
	// Timeout cancels the context of a reconcile. The default is 5 minutes, and a
	// negative value means none.
	Timeout time.Duration
	// Backoff spaces out retries, unless the queue has a rate limiter of its
	// own. See [Backoff] for the default.
	Backoff Backoff
	// Grace is how long reconciles keep a live context in a graceful shutdown.
	// The default is 30 seconds, and a negative value means no time at all.
	Grace time.Duration
	// FinishBacklog goes on working through queued keys during the grace
	// period. By default no new reconcile starts.
	FinishBacklog bool
	// Abort, once closed, stops the workers with no grace. The default is nil.
	Abort <-chan struct{}

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Workers calls a function for each key of a workqueue, never twice at once
// for one key. It retries with backoff after an error, a panic or [Waiting].
type Workers[K comparable] struct {
	queue workqueue.TypedInterface[K]
	fn    func(context.Context, K) (Result, error)
	opts  Options

	pool    pool.Pool[K]
	started atomic.Bool
	done    chan struct{}
	err     error
}

// NewWorkers returns workers that give the keys of queue to fn. Any client-go
// workqueue will do: one that cannot delay or limit is wrapped in one that can.
func NewWorkers[K comparable](
	queue workqueue.TypedInterface[K], fn func(context.Context, K) (Result, error), opts Options,
) *Workers[K] {
	return &Workers[K]{queue: queue, fn: fn, opts: opts, done: make(chan struct{})}
}

// Run works until ctx ends or the queue is shut down and empty. It shuts the
// queue down, and returns once every reconcile has. If some do not, within a second
// of the grace period's end, it returns a [*StuckError]. Call it once.
func (w *Workers[K]) Run(ctx context.Context) error {
	if w.started.Swap(true) {
		return errors.New("workers can run only once")
	}
	defer close(w.done)

	queue := withRetries(w.queue, w.opts.Backoff)
	defer queue.ShutDown()
	stuck := w.pool.Run(ctx, pool.Config[K]{
		Workers: w.opts.Workers,
		Grace:   w.opts.Grace,
		Abort:   w.opts.Abort,
		Release: queue.Done,
		Drain:   queue.ShutDown,
		Halt:    queue.ShutDown,
		Next: func() (K, bool) {
			key, shutDown := queue.Get()
			return key, !shutDown
		},
		Process: func(work context.Context, key K) {
			if work.Err() == nil && (ctx.Err() == nil || w.opts.FinishBacklog) {
				w.reconcile(work, queue, key)
			}
		},
	})
	if len(stuck) > 0 {
		w.err = &StuckError{Keys: stuck}
	}
	return w.err
}

// Running returns how many workers are reconciling.
func (w *Workers[K]) Running() int { return w.pool.Running() }

// Wait blocks until [Workers.Run] has returned, and returns its error.
func (w *Workers[K]) Wait() error {
	<-w.done
	return w.err
}

func (w *Workers[K]) reconcile(ctx context.Context, queue workqueue.TypedRateLimitingInterface[K], key K) {
	log := klog.FromContext(ctx).WithValues("key", key)
	ctx, cancel := guard.WithTimeout(klog.NewContext(ctx, log), cmp.Or(w.opts.Timeout, defaults.Timeout))
	defer cancel()

	var result Result
	var err error
	value, stack := guard.Call(func() { result, err = w.fn(ctx, key) })
	if stack != nil {
		err = &PanicError{Value: value, Stack: stack}
		log = log.WithValues("stack", string(stack))
	}
	if err != nil {
		log.Error(err, "Reconcile failed", "terminal", IsTerminal(err))
	} else if result.IsStalled() {
		log.Error(nil, "Reconcile stalled", "reason", result.Reason(), "message", result.Message())
	}
	switch next := retry.Next(result, err); next.Action {
	case retry.Backoff:
		queue.AddRateLimited(key)
	case retry.After:
		queue.Forget(key)
		queue.AddAfter(key, next.Delay)
	case retry.Forget, retry.Park: // a workqueue has no resyncs to skip
		queue.Forget(key)
	}
}

// withRetries adds to queue whichever of delaying and rate limiting it lacks.
func withRetries[K comparable](queue workqueue.TypedInterface[K], backoff Backoff) workqueue.TypedRateLimitingInterface[K] {
	if limited, ok := queue.(workqueue.TypedRateLimitingInterface[K]); ok {
		return limited
	}
	delaying, ok := queue.(workqueue.TypedDelayingInterface[K])
	if !ok {
		delaying = workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Queue: queue})
	}
	const manyFailures = 64
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[K](backoff.Delay(1), backoff.Delay(manyFailures)),
		workqueue.TypedRateLimitingQueueConfig[K]{DelayingQueue: delaying})
}
