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

	synced     chan struct{}
	markSynced func()
	missing    atomic.Bool
	problem    atomic.Pointer[problem]
}

// problem is why a feed is not following the server.
type problem struct {
	err error
	// lasting is set if somebody has to fix it.
	lasting bool
	logged  time.Time
}

func newHealth(resource kube.Resource, log func() klog.Logger) *Health {
	synced := make(chan struct{})
	return &Health{resource: resource, log: log, synced: synced, markSynced: sync.OnceFunc(func() { close(synced) })}
}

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
	case p != nil && (p.lasting || !h.IsSynced()):
		return p.err
	case !h.IsSynced():
		return fmt.Errorf("%s: %w", h.resource, ErrNotSynced)
	default:
		return nil
	}
}

// connected records that the feed follows the server.
func (h *Health) connected() {
	attached := h.missing.Swap(false)
	switch {
	case h.problem.Swap(nil) != nil:
		h.log().Info("The cache has recovered")
	case attached:
		h.log().Info("An optional kind has appeared, and is attached")
	}
	h.markSynced()
}

// uninstalled records that an optional resource is not served, which is no problem.
func (h *Health) uninstalled() {
	h.problem.Store(nil)
	if !h.missing.Swap(true) {
		h.log().Info("An optional kind is not installed, and reads as empty until it is")
	}
}

// failed records why an attempt to list and watch ended.
func (h *Health) failed(err error) {
	next := &problem{lasting: true, logged: time.Now()}
	if apierrors.IsNotFound(err) {
		next.err = fmt.Errorf("cannot list %s: the server does not serve it in version %s: "+
			"install its CRD (apply config/crd), or declare the kind optional", h.resource, h.resource.Version)
	} else {
		next.err = fmt.Errorf("cannot list and watch %s: %w", h.resource, err)
		next.lasting = apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsBadRequest(err)
	}

	// A problem is retried every few seconds, and logged once a minute.
	last := h.problem.Load()
	if next.repeats(last) && time.Since(last.logged) < time.Minute {
		next.logged = last.logged
	} else {
		h.log().Error(next.err, "The cache keeps trying")
	}
	h.problem.Store(next)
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
		h.markSynced()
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
