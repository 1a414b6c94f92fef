package controller

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/events"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// GroupOptions holds what the controllers of a process have in common.
type GroupOptions struct {
	// Namespace narrows every cache that names no namespace of its own: to one, or to
	// several with commas between them. The default is all.
	Namespace string
	// Selector is a label selector that narrows the reconciled kinds, in addition
	// to their own. The default is none.
	Selector string
	// Workers and Resync are the defaults of [Options].
	Workers int
	Resync  time.Duration
	// PageSize is the default of [cache.Options].
	PageSize int
	// StuckAfter is how long a reconcile may outlast its timeout before
	// [Group.Healthy] fails. The default is 1 minute.
	StuckAfter time.Duration
	// Informers are used in place of watches. The default is none.
	Informers []cache.Informer
	// Observer follows the reconciles. The default is none.
	Observer Observer
	// Explain keeps a history of each object for [Group.ExplainHandler], and warns of an
	// object that is reconciled in a loop. The default is off.
	Explain bool
}

// Group is the controllers of one process, and the caches that they share.
// Declare them all, from one goroutine, and then call Run.
type Group struct {
	servingHolder //nolint:unused // serving.Of calls its method.
	probeHolder

	opts    GroupOptions
	caches  *mirror.Set
	events  *events.Sink
	probe   probe.Group
	started atomic.Bool

	histories history.Group

	// written holds the resources that any controller writes.
	written     map[schema.GroupResource]bool
	permissions []Permission

	mu       sync.Mutex
	handles  map[string]*Handle
	rejected []*Handle // declared under a name that was taken, or too late
}

// These let the runtime's other packages at a group. The aliases keep the fields unexported.
type (
	servingHolder = serving.Holder //nolint:unused // as its field
	probeHolder   = probe.Holder
)

// NewGroup returns an empty group. A zero QPS in config means no limit.
func NewGroup(config *rest.Config, opts GroupOptions) (*Group, error) {
	if _, err := labels.Parse(opts.Selector); err != nil {
		return nil, fmt.Errorf("selector %q: %w", opts.Selector, err)
	}
	if wrap := opts.Observer.Transport; wrap != nil && config != nil {
		config = rest.CopyConfig(config)
		config.Wrap(wrap)
	}
	caches, err := mirror.NewSet(config, opts.Namespace, opts.PageSize)
	if err != nil {
		return nil, err
	}
	for _, informer := range opts.Informers {
		if err := caches.Borrow(informer.Resource, informer.Informer); err != nil {
			return nil, err
		}
	}
	host, _ := os.Hostname() // there is a fallback
	g := &Group{
		opts:    opts,
		caches:  caches,
		events:  events.NewSink(caches.Client(), cmp.Or(host, "unknown")),
		written: map[schema.GroupResource]bool{},
		handles: map[string]*Handle{},
	}
	g.probeHolder = probe.Hold(g.describe)
	serving.Of(g).Narrowed = len(caches.Namespaces()) > 0
	return g, nil
}

// Config returns a copy of the group's config, for building clientsets.
func (g *Group) Config() *rest.Config {
	config := rest.CopyConfig(g.caches.Client().Config)
	if g.opts.Explain {
		config.Wrap(noteWrites)
	}
	return config
}

// HTTPClient returns the client whose connections clientsets should share.
func (g *Group) HTTPClient() *http.Client {
	if !g.opts.Explain {
		return g.caches.Client().HTTP
	}
	client := *g.caches.Client().HTTP
	client.Transport = noteWrites(client.Transport)
	return &client
}

// Handle returns the handle of a controller, which may be declared later. If it
// never is, Run fails. A name that is first asked for after Run has begun gives
// a handle that does nothing.
func (g *Group) Handle(name string) *Handle {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.handles[name]
	if h == nil {
		h = newHandle(g, name)
		if !g.started.Load() {
			g.handles[name] = h
		}
	}
	return h
}

// all returns the handles, declared or not, in the order of their names.
func (g *Group) all() []*Handle {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.SortedFunc(maps.Values(g.handles), func(a, b *Handle) int { return cmp.Compare(a.Name(), b.Name()) })
}

// Controllers returns the names of the controllers, sorted.
func (g *Group) Controllers() []string {
	var names []string
	for _, h := range g.all() {
		if h.decl.declared() {
			names = append(names, h.Name())
		}
	}
	return names
}

// check returns every fault of the declarations.
func (g *Group) check() error {
	var faults []error
	for _, h := range append(g.all(), g.rejected...) {
		if !h.decl.declared() {
			faults = append(faults, fmt.Errorf("controller %q is referred to but not declared; there are: %s",
				h.Name(), strings.Join(g.Controllers(), ", ")))
		}
		faults = append(faults, h.decl.faults...)
	}
	return errors.Join(faults...)
}

// Ready returns nil once every cache is synced, on a standby too. Otherwise it
// names each missing permission or CRD, with the remedy. Of several namespaces,
// one that can be read is enough.
func (g *Group) Ready() error { return g.caches.Ready() }

// NamespacesReady is Ready for a group with several namespaces, and names each that
// cannot be read. It is nil for any other group.
func (g *Group) NamespacesReady() error { return g.caches.NamespacesReady() }

// Healthy returns an error that names the reconciles that have outlasted their
// timeout by [GroupOptions.StuckAfter], and any Map or trigger function that has
// run for as long.
func (g *Group) Healthy() error {
	var stuck []error
	for _, h := range g.all() {
		timeout := h.decl.opts.Timeout
		if timeout <= 0 {
			continue
		}
		limit := timeout + cmp.Or(g.opts.StuckAfter, defaults.StuckAfter)
		if keys := h.workers.OlderThan(limit); len(keys) > 0 {
			stuck = append(stuck, fmt.Errorf(
				"controller %s is stuck: the reconcile of %s has run for over %v, and ignores its context",
				h.Name(), strings.Join(keys, ", "), limit))
		}
		for _, in := range h.router.inboxes {
			if in.Stuck(limit) {
				stuck = append(stuck, fmt.Errorf(
					"controller %s is stuck: its map or trigger function for %s has run for over %v",
					h.Name(), in.source.Resource(), limit))
			}
		}
	}
	return errors.Join(stuck...)
}
