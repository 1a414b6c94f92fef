package runtime_test

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/util/workqueue"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Workers run on a queue that the program already has, with keys of any type.
func Example() {
	type job struct{ ID int }
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[job]())
	queue.Add(job{ID: 7})

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	reconciles := 0
	var workers *ctrl.Workers[job]
	workers = ctrl.NewWorkers(queue, func(_ context.Context, j job) (ctrl.Result, error) {
		reconciles++
		fmt.Printf("job %d, reconcile %d, %d running\n", j.ID, reconciles, workers.Running())
		switch reconciles {
		case 1: // again, with backoff
			return ctrl.Waiting("Starting", "the job has no slot yet"), nil
		case 2: // again, after a delay
			return ctrl.Done().After(10 * time.Millisecond), nil
		default:
			stop()
			return ctrl.Done(), nil
		}
	}, ctrl.Options{Workers: 2})

	go workers.Run(ctx) //nolint:errcheck // Wait returns the same error
	fmt.Println("ended:", workers.Wait())
	// Output:
	// job 7, reconcile 1, 1 running
	// job 7, reconcile 2, 1 running
	// job 7, reconcile 3, 1 running
	// ended: <nil>
}

// ByName serves a queue of the strings that informers make. With FinishBacklog,
// keys that are queued at shutdown are still reconciled.
func ExampleByName() {
	queue := workqueue.NewTyped[string]()
	queue.Add("shop/blue")
	queue.Add("node-1")

	workers := ctrl.NewWorkers(queue, ctrl.ByName(func(_ context.Context, key ctrl.Key) (ctrl.Result, error) {
		fmt.Printf("namespace %q, name %q\n", key.Namespace, key.Name)
		return ctrl.Done(), nil
	}), ctrl.Options{Workers: 1, FinishBacklog: true, Grace: time.Minute})

	ctx, stop := context.WithCancel(context.Background())
	stop()
	fmt.Println("ended:", workers.Run(ctx))
	// Output:
	// namespace "shop", name "blue"
	// namespace "", name "node-1"
	// ended: <nil>
}
