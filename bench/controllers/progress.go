package main

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
)

// progress follows the Widgets on a watch, so it sees each step in the server's order.
type progress struct {
	mu      sync.Mutex
	widgets map[string]steps
	// begun counts the Widgets that have their finalizer, which is a reconcile's first write, and ready those that are done.
	begun, ready int
	lastReady    time.Time
	// observed counts the Widgets whose status has been seen at each generation.
	observed map[int64]int
}

// steps are those of one Widget. The counts are progress.begun at that step.
type steps struct {
	edited, begun           bool
	countEdited, countBegun int
	readyAt                 time.Time
	observed                int64
}

func (c *cluster) follow(ctx context.Context) (*progress, error) {
	list, err := c.widgets.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	watcher, err := toolswatch.NewRetryWatcherWithContext(ctx, list.ResourceVersion,
		&toolscache.ListWatch{WatchFuncWithContext: c.widgets.Watch})
	if err != nil {
		return nil, err
	}
	p := &progress{widgets: map[string]steps{}, observed: map[int64]int{}}
	go func() {
		for event := range watcher.ResultChan() {
			if w, ok := event.Object.(*shopv1.Widget); ok {
				p.note(w)
			}
		}
	}()
	return p, nil
}

func (p *progress) note(w *shopv1.Widget) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.widgets[w.Name]
	if !s.begun && len(w.Finalizers) > 0 {
		s.begun, s.countBegun = true, p.begun
		p.begun++
	}
	if !s.begun && !s.edited && w.Generation > 1 {
		s.edited, s.countEdited = true, p.begun
	}
	ready := meta.IsStatusConditionTrue(w.Status.Conditions, "Ready") && int(w.Status.Keys) == len(w.Spec.Data)
	if s.readyAt.IsZero() && s.begun && ready {
		s.readyAt = time.Now()
		p.ready, p.lastReady = p.ready+1, s.readyAt
	}
	if ready && w.Status.ObservedGeneration > s.observed {
		s.observed = w.Status.ObservedGeneration
		p.observed[s.observed]++
		p.lastReady = time.Now()
	}
	p.widgets[w.Name] = s
}

func (p *progress) of(name string) steps {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.widgets[name]
}

// waitForCount returns when the latest of at least n Widgets became ready.
func (p *progress) waitForCount(ctx context.Context, r *replica.Replica, n int) (at time.Time, err error) {
	err = r.Until(ctx, "the Widgets to be ready", 50*time.Millisecond, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		at = p.lastReady
		return p.ready >= n
	})
	return at, err
}

func (p *progress) waitForWidget(ctx context.Context, r *replica.Replica, name string) (steps, error) {
	err := r.Until(ctx, name+" to be ready", 20*time.Millisecond, func() bool { return !p.of(name).readyAt.IsZero() })
	return p.of(name), err
}

// waitForGeneration returns when the last of n Widgets became ready at a generation.
func (p *progress) waitForGeneration(ctx context.Context, r *replica.Replica, generation int64, n int) (at time.Time, err error) {
	err = r.Until(ctx, "the Widgets to be ready again", 50*time.Millisecond, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		at = p.lastReady
		return p.observed[generation] >= n
	})
	return at, err
}
