package manager

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/metrics"
)

// ErrAborted is what Run returns, for errors.Is, after Abort.
var ErrAborted = errors.New("the shutdown was forced")

// Manager runs a group of controllers, and what a deployed process needs around
// them. Declare controllers and add tasks before Run; its other methods can be
// called at any time, from any goroutine.
type Manager struct {
	options Options
	log     logr.Logger
	group   *controller.Group
	metrics *metrics.Metrics
	// mainLease is nil without leader election of its own, and setLease also without chosen namespaces.
	mainLease, setLease *lease
	// setObstacle is why this replica cannot compete for the lease of its set.
	setObstacle atomic.Pointer[error]
	leaseConfig *rest.Config
	joined      bool // It runs inside controller-runtime's manager, which elects it.

	unthrottled *kube.Client // sends the reviews, and asks who holds the leases
	access      accessReview

	servers []server

	readiness, liveness checks

	// The two are one channel, unless there is a setLease.
	elected, electedForCluster chan struct{}

	aborted context.Context // its cause is ErrAborted or errHostGaveUp, or wraps leader.ErrLost
	abort   context.CancelCauseFunc

	mu      sync.Mutex
	tasks   []*task
	started bool
}

// New returns a manager with no controllers yet. It sends no request and does not
// change cfg.
func New(cfg *rest.Config, o Options) (*Manager, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	return newManager(cfg, o, metrics.New())
}

func newManager(cfg *rest.Config, o Options, measures *metrics.Metrics) (*Manager, error) {
	m := &Manager{options: o, log: o.Logger, metrics: measures, elected: make(chan struct{})}
	m.electedForCluster = m.elected
	if m.log.IsZero() {
		m.log = klog.Background()
	}
	m.aborted, m.abort = context.WithCancelCause(context.Background())

	cfg = rest.CopyConfig(cfg)
	cfg.UserAgent = cmp.Or(cfg.UserAgent, o.name()+" (ctrlgen)")
	cfg.Wrap(m.metrics.Instrument)
	if o.QPS > 0 {
		// One limiter, or each client made from cfg would have the whole rate.
		burst := cmp.Or(o.Burst, int(math.Ceil(2*o.QPS)))
		cfg.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(float32(o.QPS), burst)
	}
	var err error
	m.group, err = controller.NewGroup(cfg, controller.GroupOptions{
		Namespace:  o.Namespace,
		Selector:   o.Selector,
		Workers:    o.Workers,
		Resync:     o.Resync,
		PageSize:   o.PageSize,
		StuckAfter: o.StuckAfter,
		Informers:  o.Informers,
		Observer:   append(observers{m.metrics.Observer()}, o.Observers...).combined(),
		Explain:    isOn(o.DebugAddress),
	})
	if err != nil {
		return nil, err
	}
	m.unthrottled, err = kube.NewUnthrottledClient(cfg)
	if err != nil {
		return nil, err
	}
	m.servers = []server{m.serveEndpoints, m.serveWebhooks}
	m.addChecks()
	if o.LeaderElect {
		if err := m.addLeases(cfg); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Group is where controllers are declared. Clients made from its Config share the
// manager's rate limit and metrics.
func (m *Manager) Group() *controller.Group { return m.group }

// Logger returns the manager's logger.
func (m *Manager) Logger() logr.Logger { return m.log }

// Metrics returns the manager's own registry, to add collectors to. It lacks the
// Go and process collectors that /metrics adds, so a program can register it as a
// collector in a registry that has them. After [Join], it holds only what the program
// adds, and the host serves that.
func (m *Manager) Metrics() *prometheus.Registry { return m.metrics.Registry }

// Elected is closed when this replica becomes the leader of its namespaces, and
// without leader election when Run starts.
func (m *Manager) Elected() <-chan struct{} { return m.elected }

// awaitsElection reports whether the controllers wait for a lease.
func (m *Manager) awaitsElection() bool { return m.mainLease != nil || m.joined }

// Abort shuts down without a grace period: it cancels every running reconcile and task,
// and Run returns within about a second.
func (m *Manager) Abort() { m.abort(ErrAborted) }

// abortAndLog is Abort for a cause that nobody has asked for.
func (m *Manager) abortAndLog(cause error) {
	if m.aborted.Err() == nil {
		m.abort(cause)
		m.log.Error(cause, "Cancelling all work")
	}
}
