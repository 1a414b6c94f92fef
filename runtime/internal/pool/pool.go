// Package pool runs worker goroutines and drains them. Bare workers and
// controllers share it.
package pool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
)

// unwind is how long a cancelled reconcile gets to return before it counts as stuck.
const unwind = time.Second

// Config connects a Pool to a queue.
type Config[K comparable] struct {
	Workers int
	Grace   time.Duration
	Abort   <-chan struct{}
	// Next blocks for a key that is not being processed. False ends the worker.
	Next func() (K, bool)
	// Process gets a context that outlives Run's by the grace period.
	Process func(context.Context, K)
	// Release follows Process, however that ended, and unlocks the key.
	Release func(K)
	// Drain is called when the grace period begins, and Halt when it ends.
	// After Halt, Next must not block.
	Drain, Halt func()
}

// Pool is a set of workers. The zero value is ready to run.
type Pool[K comparable] struct {
	mu      sync.Mutex
	running map[K]time.Time
}

// Run returns when the workers have, or else with the keys that hold them.
func (p *Pool[K]) Run(ctx context.Context, cfg Config[K]) (stuck []string) {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var workers compat.WaitGroup
	for range cmp.Or(max(cfg.Workers, 0), defaults.Workers) {
		p.spawn(work, cfg, &workers)
	}
	done := await.Group(&workers)

	select {
	case <-done:
	case <-cfg.Abort:
	case <-ctx.Done():
		cfg.Drain()
		await.Within(cmp.Or(cfg.Grace, defaults.Grace), done, cfg.Abort)
	}
	cancel()
	cfg.Halt()
	if await.Within(unwind, done, nil) {
		return nil
	}
	return p.OlderThan(0)
}

func (p *Pool[K]) spawn(ctx context.Context, cfg Config[K], workers *compat.WaitGroup) {
	workers.Go(func() {
		// A reconcile that calls runtime.Goexit, as t.Fatal does, takes its goroutine along.
		lost := true
		defer func() {
			if lost {
				p.spawn(ctx, cfg, workers)
			}
		}()
		for key, ok := cfg.Next(); ok; key, ok = cfg.Next() {
			p.process(ctx, cfg, key)
		}
		lost = false
	})
}

func (p *Pool[K]) process(ctx context.Context, cfg Config[K], key K) {
	start := time.Now()
	p.mu.Lock()
	if p.running == nil {
		p.running = map[K]time.Time{}
	}
	p.running[key] = start
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		delete(p.running, key)
		p.mu.Unlock()
		cfg.Release(key)
	}()
	cfg.Process(ctx, key)
}

// Running returns how many keys are being processed.
func (p *Pool[K]) Running() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.running)
}

// OlderThan names the keys that have been processed for at least age, sorted.
func (p *Pool[K]) OlderThan(age time.Duration) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var keys []string
	for key, start := range p.running {
		if time.Since(start) >= age {
			keys = append(keys, fmt.Sprint(key))
		}
	}
	slices.Sort(keys)
	return keys
}
