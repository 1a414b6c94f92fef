package controller

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/pool"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// Handle is a controller, whatever its types. Its methods may be called from
// any goroutine.
type Handle struct {
	group  *Group
	name   string
	faults []error

	// Set by the declarations.
	opts      Options
	primary   *mirror.Cache
	valueType reflect.Type
	caches    []*mirror.Cache
	after     []*Handle
	reconcile hook
	finalize  hook
	deleted   hook
	finalizer string
	writes    Verbs
	status    *statusShape // nil if the kind has no status
	saves     bool         // status is declared
	ready     string
	// collected is set if the garbage collector deletes children with their owner.
	collected bool
	owned     []*children

	log        klog.Logger
	queue      *queue.Queue[ctrl.Key]
	pool       pool.Pool[ctrl.Key]
	debts      debts
	passes     sync.Map // the running *pass of each key
	synced     chan struct{}
	markSynced func()
	// active is set while events count, and working once the backlog is queued.
	active, working atomic.Bool
}

type hook func(context.Context, any) (ctrl.Result, error)

func newHandle(g *Group, name string) *Handle {
	h := &Handle{group: g, name: name, synced: make(chan struct{})}
	h.markSynced = sync.OnceFunc(func() { close(h.synced) })
	h.queue = queue.New[ctrl.Key](func(failures int) time.Duration { return h.opts.Backoff.Delay(failures) })
	return h
}

// Name returns the controller's name.
func (h *Handle) Name() string { return h.name }

// Enqueue asks for a pass, and returns at once. Before the controller starts,
// as on a standby, it does nothing: every object gets a pass at the start.
func (h *Handle) Enqueue(key ctrl.Key) { h.enqueue(key, queue.Cause{Type: queue.Enqueued}) }

// Synced returns a channel that is closed once all the controller's caches have
// been filled, on a standby too.
func (h *Handle) Synced() <-chan struct{} { return h.synced }

func (h *Handle) enqueue(key ctrl.Key, why queue.Cause) {
	if h.active.Load() {
		h.queue.Add(h.normal(key), queue.Fresh, why)
	}
}

// normal drops the namespace from the key of a cluster-scoped object.
func (h *Handle) normal(key ctrl.Key) ctrl.Key {
	if !h.primary.Resource().Namespaced {
		key.Namespace = ""
	}
	return key
}

func (h *Handle) declared() bool { return h.primary != nil }

func (h *Handle) faultf(format string, args ...any) {
	h.faults = append(h.faults, fmt.Errorf("controller %s: %w", h.name, fmt.Errorf(format, args...)))
}

// open adds a cache to those that the controller waits for.
func (h *Handle) open(spec mirror.Spec, needs mirror.Needs) *mirror.Cache {
	c, err := h.group.caches.Open(spec, needs)
	if err != nil {
		h.faultf("%w", err)
		return mirror.Detached(spec)
	}
	if !slices.Contains(h.caches, c) {
		h.caches = append(h.caches, c)
	}
	h.group.need(c, "", "list", "watch")
	return c
}

// privateCopy returns a value of c that shares nothing with it.
func privateCopy(c *mirror.Cache, value any) any {
	if c.Projected() {
		return fields.Clone(value)
	}
	return value.(kube.Typed).DeepCopyObject()
}

// narrowed adds a label selector to that of spec.
func narrowed(spec mirror.Spec, selector string) mirror.Spec {
	if spec.Scope.Labels != "" && selector != "" {
		spec.Scope.Labels += ","
	}
	spec.Scope.Labels += selector
	return spec
}
