package controller

import (
	"sync"
	"sync/atomic"
	"time"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/pool"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Handle is a controller, whatever its types. Its methods may be called from
// any goroutine.
type Handle struct {
	group *Group
	// Each of these three knows only those above it.
	decl       *declaration // what was declared
	router     *router      // from cache events to queued keys
	reconciler *reconciler  // from a queued key to the user's functions, and their writes

	workers    pool.Pool[ctrl.Key]
	synced     chan struct{}
	markSynced func()
	// working is set once the objects that existed at the start are queued.
	working atomic.Bool
	// standby is set while it waits for the election, and resyncsSince once it has started. They only explain.
	standby      atomic.Bool
	resyncsSince atomic.Pointer[time.Time]
}

func newHandle(g *Group, name string) *Handle {
	h := &Handle{group: g, decl: &declaration{name: name}, synced: make(chan struct{})}
	h.router = newRouter(h.decl)
	if g.opts.Explain {
		h.router.history = g.histories.New()
	}
	h.reconciler = &reconciler{decl: h.decl, router: h.router, events: g.events, observer: g.opts.Observer}
	h.markSynced = sync.OnceFunc(func() { close(h.synced) })
	return h
}

// Name returns the controller's name.
func (h *Handle) Name() string { return h.decl.name }

// Enqueue asks for a reconcile, and returns at once. Before the controller starts,
// as on a standby, it does nothing: every object is reconciled at the start.
func (h *Handle) Enqueue(key ctrl.Key) { h.router.enqueue(key, queue.Cause{Type: queue.Enqueued}) }

// Synced returns a channel that is closed once all the controller's caches have
// been filled, on a standby too.
func (h *Handle) Synced() <-chan struct{} { return h.synced }

// open adds a cache to those that the controller waits for.
func (h *Handle) open(spec mirror.Spec, needs mirror.Needs) *mirror.Cache {
	c, err := h.group.caches.Open(spec, needs)
	if err != nil {
		h.decl.faultf("%w", err)
		return mirror.Placeholder(spec)
	}
	for _, p := range c.Parts() {
		if h.group.opts.Explain && p.Store.Recent == nil {
			p.Store.Recent = new(store.Recent)
		}
	}
	h.decl.addCache(c)
	h.group.need(c, "", "list", "watch")
	return c
}
