package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/bench/soak/orders/store"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
)

func (w *world) inject(ctx context.Context, f fault) {
	random := rand.New(rand.NewPCG(f.seed, 0))
	for sleep(ctx, upTo(random, 300*time.Millisecond)) {
		if w.attempt(ctx, f, random) {
			w.count(f.name)
			return
		}
	}
}

func (w *world) attempt(ctx context.Context, f fault, random *rand.Rand) bool {
	if !f.alone {
		w.faulting.RLock()
		defer w.faulting.RUnlock()
		return f.inject(w, ctx, random)
	}
	// The churn stops second, because the faults under way may need it in order to end.
	w.faulting.Lock()
	defer w.faulting.Unlock()
	w.churn.paused.Lock()
	defer w.churn.paused.Unlock()
	if ctx.Err() != nil {
		return false
	}
	w.say("%s", f.name)
	return f.inject(w, ctx, random)
}

// auditing makes a fault of a scenario before and after which all must converge.
func auditing(scenario func(*world, context.Context, *rand.Rand) error) injector {
	return func(w *world, ctx context.Context, r *rand.Rand) bool {
		converges := func() bool {
			_, err := w.converge(ctx)
			return w.must(err)
		}
		return converges() && w.must(scenario(w, ctx, r)) && converges()
	}
}

// must ends the run if there is an error, and reports whether it goes on.
func (w *world) must(err error) bool {
	if err != nil {
		w.fail(err)
	}
	return err == nil
}

// upTo returns between a tenth of limit and all of it.
func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return limit - time.Duration(r.Int64N(int64(limit)*9/10))
}

// victim picks the leader four times in five.
func (w *world) victim(ctx context.Context, r *rand.Rand) (*pod, *process) {
	return w.pick(ctx, r.IntN(5) > 0)
}

func signalling(s syscall.Signal) injector {
	return func(w *world, ctx context.Context, r *rand.Rand) bool {
		w.outage.Lock()
		defer w.outage.Unlock()
		_, running := w.victim(ctx, r)
		return sleep(ctx, upTo(r, 500*time.Millisecond)) && running.signal(s)
	}
}

func (w *world) restartServer(ctx context.Context, r *rand.Rand) bool {
	w.outage.Lock()
	defer w.outage.Unlock()
	if p, _ := w.pick(ctx, true); p == nil {
		return false
	}
	return w.must(w.server.Restart(ctx, func() { sleep(ctx, upTo(r, time.Second)) }))
}

// deleteLease must end the leader. It waits for a standby that has seen the lease, as one that has not may take it at once.
func (w *world) deleteLease(ctx context.Context, _ *rand.Rand) bool {
	w.outage.Lock()
	defer w.outage.Unlock()
	_, leader := w.pick(ctx, true)
	standby, _ := w.pick(ctx, false)
	if leader == nil || standby == nil || standby.proxy.Watches(faultproxy.Match{Resource: "leases"}) == 0 {
		return false
	}
	if w.kube.CoordinationV1().Leases(namespace).Delete(ctx, "orders", metav1.DeleteOptions{}) != nil {
		return false
	}
	return w.must(w.eventually(ctx, func() error {
		if leader.Running() {
			return errors.New("the leader has outlived its lease")
		}
		return nil
	}))
}

// partition often lasts long enough for the other replica to take a short lease.
func (w *world) partition(ctx context.Context, r *rand.Rand) bool {
	w.outage.Lock()
	defer w.outage.Unlock()
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	defer p.proxy.Partition()()
	return sleep(ctx, upTo(r, 2*shortLease))
}

func (w *world) trap(ctx context.Context, r *rand.Rand) bool {
	w.trapping.Lock()
	defer w.trapping.Unlock()
	t := store.Trap(r.IntN(int(store.Traps)))
	return w.must(w.store.Arm(t)) && until(ctx, func() bool { return !w.store.Armed(t) })
}

// spoilOrder gives an order a value that the server takes and Go does not. The churn may edit it meanwhile.
func (w *world) spoilOrder(ctx context.Context, r *rand.Rand) bool {
	w.spoiling.Lock()
	defer w.spoiling.Unlock()
	orders, err := w.orders.List(ctx, metav1.ListOptions{})
	if err != nil || len(orders.Items) == 0 {
		return false
	}
	name := orders.Items[r.IntN(len(orders.Items))].Name
	setDue := func(value string) error {
		patch := fmt.Appendf(nil, `{"spec":{"due":%s}}`, value)
		return w.kube.CoreV1().RESTClient().Patch(types.MergePatchType).
			AbsPath("/apis/soak.example.com/v1/namespaces", namespace, "orders", name).
			Body(patch).Do(ctx).Error()
	}
	spoilt := setDue(`"soon"`) == nil // It may have been stored even if not.
	sleep(ctx, upTo(r, 2*time.Second))
	return w.must(w.eventually(ctx, func() error {
		_ = setDue("null") // A 404 may mean that the order is gone, or that its version is not served. The list tells.
		_, err := w.orders.List(ctx, metav1.ListOptions{})
		return err
	})) && spoilt
}
