package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/metrics"
)

const (
	// joinedGrace ends before the 30 seconds that controller-runtime waits by default.
	joinedGrace = 25 * time.Second
	// joinedCheck is the name of our check in the host's probes.
	joinedCheck = "ctrlgen"
)

// hostManager is the part of controller-runtime's manager that [Join] uses. The type parameters stand for
// controller-runtime's own types.
type hostManager[Runnable, Cache any, Checker ~func(*http.Request) error] interface {
	Add(Runnable) error
	AddHealthzCheck(name string, check Checker) error
	AddReadyzCheck(name string, check Checker) error
	GetCache() Cache
	GetConfig() *rest.Config
	GetLogger() logr.Logger
}

// Join makes a manager that runs inside controller-runtime's, and calls setup to declare its controllers. Call it once
// for a host, before that starts, and with controller-runtime's metrics.Registry. The type arguments are inferred.
//
// The host starts and stops it. Its caches fill on every replica, and its controllers work while the host leads. The
// host's /readyz and /healthz gain the check "ctrlgen". So o must ask for no lease, and for no port for metrics or probes.
//
// In a graceful shutdown the host keeps its lease until the running reconciles have ended. They are cancelled after
// o.ShutdownGrace, which here is 25 seconds by default, and at once if the host loses the lease or stops waiting. Keep
// the grace period 5 seconds below the host's GracefulShutdownTimeout.
func Join[Runnable, Cache any, Checker ~func(*http.Request) error](
	host hostManager[Runnable, Cache, Checker],
	registry prometheus.Registerer,
	o Options,
	setup func(*Manager) error,
) error {
	if o.Logger.IsZero() {
		o.Logger = host.GetLogger().WithName("ctrlgen")
	}
	g, err := newGuest(host.GetConfig(), registry, o)
	if err != nil {
		return err
	}
	if err := setup(g.manager); err != nil {
		return err
	}
	err = errors.Join(
		host.AddReadyzCheck(joinedCheck, g.manager.readiness.answer),
		host.AddHealthzCheck(joinedCheck, g.manager.liveness.answer),
	)
	if err != nil {
		return err
	}
	for _, part := range []any{
		runnable{start: g.run},
		runnable{start: g.lead, leaderOnly: true},
		cacheRunnable[Cache]{runnable{start: g.abortWithHost}, host.GetCache()},
	} {
		added, ok := part.(Runnable)
		if !ok {
			return fmt.Errorf("%T is not a manager of controller-runtime: its Add takes no runnable", host)
		}
		if err := host.Add(added); err != nil {
			return err
		}
	}
	return nil
}

func newGuest(cfg *rest.Config, registry prometheus.Registerer, o Options) (*guest, error) {
	if err := errors.Join(o.validate(), o.validateJoined()); err != nil {
		return nil, err
	}
	if registry == nil {
		return nil, errors.New("the registry is nil: pass controller-runtime's metrics.Registry")
	}
	shared, err := metrics.Share(registry)
	if err != nil {
		return nil, err
	}
	g := &guest{stopping: make(chan struct{}), ended: make(chan struct{})}
	o.WebhookAddress = cmp.Or(o.WebhookAddress, fmt.Sprint(":", admission.JoinedPort))
	o.ShutdownGrace = cmp.Or(o.ShutdownGrace, joinedGrace)
	o.Observers = slices.Concat([]controller.Observer{{Pass: g.count}}, o.Observers)
	g.manager, err = newManager(cfg, o, shared)
	if err != nil {
		return nil, err
	}
	g.manager.joined = true
	g.manager.AddHealthCheck("lease", func(context.Context) error { return g.leaseError() })
	return g, nil
}

func (o Options) validateJoined() error {
	var errs []error
	for _, option := range []struct {
		name, theirs string
		set          bool
	}{
		{"LeaderElect", "LeaderElection", o.LeaderElect},
		{"MetricsAddress", "Metrics.BindAddress", isOn(o.MetricsAddress)},
		{"MetricsSecure", "Metrics.SecureServing", o.MetricsSecure},
		{"ProbeAddress", "HealthProbeBindAddress", isOn(o.ProbeAddress)},
	} {
		if option.set {
			errs = append(errs, fmt.Errorf("%s is not for a manager that joins another: set controller-runtime's %s",
				option.name, option.theirs))
		}
	}
	return errors.Join(errs...)
}

// A runnable is a function for the host to run, on the leader or on every replica.
type runnable struct {
	start      func(context.Context) error
	leaderOnly bool
}

func (r runnable) Start(ctx context.Context) error { return r.start(ctx) }

func (r runnable) NeedLeaderElection() bool { return r.leaderOnly }

// A cacheRunnable is one that the host starts and stops with its caches.
type cacheRunnable[Cache any] struct {
	runnable
	cache Cache
}

func (r cacheRunnable[Cache]) GetCache() Cache { return r.cache }
