package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ctrlgen/ctrlgen/bench/soak/orders/store"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
)

// A kind of fault. inject reports whether the fault took effect. One that did not is not counted, and is tried again.
type kind struct {
	name string
	// slow kinds take seconds, and come only as often as they must. A fatal one ends a replica.
	slow, fatal bool
	inject      func(*world, context.Context, *rand.Rand) bool
}

func kinds() []kind {
	return []kind{
		{name: "kill -9", slow: true, fatal: true, inject: signalling(syscall.SIGKILL)},
		{name: "SIGTERM", slow: true, fatal: true, inject: signalling(syscall.SIGTERM)},
		{name: "API server restart", slow: true, inject: (*world).restartServer},
		{name: "partition", slow: true, inject: (*world).partition},
		{name: "dropped reply", inject: spoiling(func(*rand.Rand) faultproxy.Fault { return faultproxy.Fault{Drop: true} })},
		{
			name: "delayed reply",
			inject: spoiling(func(r *rand.Rand) faultproxy.Fault {
				return faultproxy.Fault{Delay: upTo(r, 1500*time.Millisecond)}
			}),
		},
		{
			name: "429",
			inject: spoiling(func(*rand.Rand) faultproxy.Fault {
				return faultproxy.Fault{Status: http.StatusTooManyRequests}
			}),
		},
		{
			name: "500",
			inject: spoiling(func(*rand.Rand) faultproxy.Fault {
				return faultproxy.Fault{Status: http.StatusInternalServerError}
			}),
		},
		{name: "expired watch", inject: (*world).expireWatch},
		{name: "lagging watch", inject: (*world).delayWatch},
		{name: "panic", inject: (*world).trap},
	}
}

// A fault is one step of the plan. Its seed decides its target and its length.
type fault struct {
	kind
	seed uint64
}

// plan deals the faults to the three rounds.
func plan(seed uint64, total, each int) (failover, warmUp, endurance []fault) {
	random := rand.New(rand.NewPCG(seed, 0))
	all := kinds()
	quick := slices.DeleteFunc(kinds(), func(k kind) bool { return k.slow })
	dealt := map[string]int{}
	for i := range total {
		k := all[i%len(all)]
		if i >= each*len(all) {
			k = quick[random.IntN(len(quick))]
		}
		round := []*[]fault{&failover, &endurance, &failover, &warmUp, &failover, &endurance}[dealt[k.name]%6]
		if dealt[k.name]++; k.fatal {
			round = &failover
		}
		*round = append(*round, fault{k, random.Uint64()})
	}
	for _, round := range [][]fault{failover, warmUp, endurance} {
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	}
	return failover, warmUp, endurance
}

func (w *world) inject(ctx context.Context, f fault) {
	random := rand.New(rand.NewPCG(f.seed, 0))
	for sleep(ctx, upTo(random, 300*time.Millisecond)) {
		if f.inject(w, ctx, random) {
			w.count(f.name)
			return
		}
	}
}

// upTo returns between a tenth of limit and all of it.
func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return limit - time.Duration(r.Int64N(int64(limit)*9/10))
}

// victim picks the leader four times in five.
func (w *world) victim(ctx context.Context, r *rand.Rand) (*pod, *process) {
	return w.pick(ctx, r.IntN(5) > 0)
}

func signalling(s syscall.Signal) func(*world, context.Context, *rand.Rand) bool {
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
	err := w.server.Restart(ctx, func() { sleep(ctx, upTo(r, time.Second)) })
	if err != nil {
		w.fail(err)
	}
	return err == nil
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

// spoiling hits the next request of some sort, of either replica.
func spoiling(choose func(*rand.Rand) faultproxy.Fault) func(*world, context.Context, *rand.Rand) bool {
	targets := []faultproxy.Match{
		{Verb: "patch", Resource: "orders"}, {Verb: "patch", Resource: "orders/status"},
		{Verb: "patch", Resource: "configmaps"}, {Verb: "patch", Resource: "secrets"},
		{Verb: "delete"}, {Verb: "get"}, {Verb: "list"}, {Verb: "watch"}, {Resource: "leases"}, {},
	}
	return func(w *world, ctx context.Context, r *rand.Rand) bool {
		var hit atomic.Bool
		f, target := choose(r), targets[r.IntN(len(targets))]
		f.Times = 1
		if note := func(faultproxy.Request) { hit.Store(true) }; f.Status != 0 {
			f.Before = note
		} else {
			f.After = note
		}
		for _, p := range w.pods {
			defer p.proxy.Inject(target, f).Remove()
		}
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		return until(ctx, hit.Load)
	}
}

func someWatch(r *rand.Rand) faultproxy.Match {
	resources := []string{"orders", "configmaps", "secrets", ""}
	return faultproxy.Match{Resource: resources[r.IntN(len(resources))]}
}

// expireWatch loses a watch's events for a while, and then makes its cache list again.
func (w *world) expireWatch(ctx context.Context, r *rand.Rand) bool {
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	watches := someWatch(r)
	defer p.proxy.HoldWatches(watches)()
	return sleep(ctx, upTo(r, 600*time.Millisecond)) && p.proxy.Relist(watches) > 0
}

// delayWatch hits either replica as often: a standby that lags is the hard case of a handover.
func (w *world) delayWatch(ctx context.Context, r *rand.Rand) bool {
	p, watches := w.pods[r.IntN(len(w.pods))], someWatch(r)
	if p.proxy.Watches(watches) == 0 {
		return false
	}
	// It goes on under the faults that follow.
	lag := upTo(r, time.Second)
	stop := p.proxy.DelayWatches(watches, lag)
	w.background.Go(func() {
		defer stop()
		sleep(ctx, 2*lag)
	})
	return true
}

func (w *world) trap(ctx context.Context, r *rand.Rand) bool {
	w.trapping.Lock()
	defer w.trapping.Unlock()
	t := store.Trap(r.IntN(int(store.Traps)))
	if err := w.store.Arm(t); err != nil {
		w.fail(err)
		return false
	}
	return until(ctx, func() bool { return !w.store.Armed(t) })
}
