package feed

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// ErrNotSynced is the error for a store that has not been filled yet.
var ErrNotSynced = errors.New("the cache is not synced yet")

// Health knows whether a feed follows the server, and says why not (G14).
type Health struct {
	resource kube.Resource
	log      func() klog.Logger

	synced, tried           chan struct{}
	closeSynced, closeTried func()
	missing                 atomic.Bool
	problem                 atomic.Pointer[problem]

	mu          sync.Mutex
	subscribers []func(installed bool)
	onReady     []func()
}

// problem is why a feed is not following the server.
type problem struct {
	err error
	// lasting is set if somebody has to fix it.
	lasting bool
	// unready is when a lasting problem starts to count against a synced store.
	unready time.Time
	logged  time.Time
}

func newHealth(resource kube.Resource, log func() klog.Logger) *Health {
	h := &Health{resource: resource, log: log, synced: make(chan struct{}), tried: make(chan struct{})}
	h.closeSynced = sync.OnceFunc(func() { close(h.synced) })
	h.closeTried = sync.OnceFunc(func() { close(h.tried) })
	return h
}

// Tried is closed once the store has been filled, or an attempt at that has failed.
func (h *Health) Tried() <-chan struct{} { return h.tried }

// Synced is closed once the store has been filled.
func (h *Health) Synced() <-chan struct{} { return h.synced }

// IsSynced reports whether Synced is closed.
func (h *Health) IsSynced() bool { return await.Closed(h.synced) }

// Available reports whether the store is synced and the server has its resource.
func (h *Health) Available() bool { return h.IsSynced() && !h.missing.Load() }

// Ready returns nil once the store is synced. From then on it ignores transient
// errors: a process that turns unready whenever the server hiccups helps nobody.
func (h *Health) Ready() error {
	switch p := h.problem.Load(); {
	case p != nil && (p.lasting && !time.Now().Before(p.unready) || !h.IsSynced()):
		return p.err
	case !h.IsSynced():
		return fmt.Errorf("%s: %w", h.resource, ErrNotSynced)
	default:
		return nil
	}
}

// Subscribe calls fn whenever an optional resource has come or gone, and readers can
// see that. fn must be quick.
func (h *Health) Subscribe(fn func(installed bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers = append(h.subscribers, fn)
}

// OnReady calls fn whenever Ready has turned nil. fn must be quick.
func (h *Health) OnReady(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.onReady = append(h.onReady, fn)
}

// markReady ends a step that has cleared the problem. before is what Ready said ahead of that step.
func (h *Health) markReady(before error) {
	h.closeSynced()
	h.closeTried()
	if before == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, fn := range h.onReady {
		fn()
	}
}

func (h *Health) announce(installed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, fn := range h.subscribers {
		fn(installed)
	}
}

// connected records that the feed follows the server.
func (h *Health) connected() {
	defer h.markReady(h.Ready())
	recovered := h.problem.Swap(nil) != nil
	switch {
	case h.missing.Swap(false):
		h.log().Info("An optional kind has appeared, and is attached")
		h.announce(true)
	case recovered:
		h.log().Info("The cache has recovered")
	}
}

// uninstalled records that an optional resource is not served, which is no problem.
// It calls empty between hiding the resource and telling subscribers.
func (h *Health) uninstalled(empty func()) {
	defer h.markReady(h.Ready())
	h.problem.Store(nil)
	if h.missing.Swap(true) {
		return
	}
	h.log().Info("An optional kind is not installed, and reads as empty until it is")
	empty()
	h.announce(false)
}

// failed records why an attempt to list and watch ended. A server that is starting, or
// a token that is late, is refused for a moment: so a refusal has patience to go away.
func (h *Health) failed(err error, patience time.Duration) {
	next := &problem{lasting: true, unready: time.Now().Add(patience), logged: time.Now()}
	if apierrors.IsNotFound(err) {
		next.err = fmt.Errorf("cannot list %s: the server does not serve it in version %s: "+
			"install its CRD (apply config/crd), or declare the kind optional", h.resource, h.resource.Version)
	} else {
		next.err = fmt.Errorf("cannot list and watch %s: %w", h.resource, err)
		next.lasting = apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsBadRequest(err)
	}

	last := h.problem.Load()
	if last != nil && last.lasting {
		next.unready = last.unready
	}
	// However often a problem is retried, it is logged once a minute.
	if next.repeats(last) && time.Since(last.logged) < time.Minute {
		next.logged = last.logged
	} else {
		h.log().Error(next.err, "The cache keeps trying")
	}
	h.problem.Store(next)
	h.closeTried()
}

// repeats reports whether p tells nothing new. All transient problems count as one.
func (p *problem) repeats(last *problem) bool {
	if last == nil || last.lasting != p.lasting {
		return false
	}
	return !p.lasting || last.err.Error() == p.err.Error()
}

// awaitingInformer records that the program has yet to start its informer.
func (h *Health) awaitingInformer() {
	err := fmt.Errorf("%s: %w: the informer that was handed in must be started by its program", h.resource, ErrNotSynced)
	h.problem.CompareAndSwap(nil, &problem{err: err})
}

// informerSynced records that the informer has delivered its initial list.
func (h *Health) informerSynced() {
	if !h.problem.Load().lasting {
		h.markReady(ErrNotSynced)
	}
}

// informerFailed records that the informer is of no use.
func (h *Health) informerFailed(err error) {
	err = fmt.Errorf("the informer that was handed in for %s cannot be used: %w", h.resource, err)
	last := h.problem.Swap(&problem{err: err, lasting: true})
	if last == nil || !last.lasting {
		h.log().Error(err, "The cache cannot sync")
	}
}
