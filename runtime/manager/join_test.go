//go:build unix

package manager_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// The tests with controller-runtime itself are in cmd/ctrlgen. These start and stop its groups of runnables by hand.

type hostRunnable interface {
	Start(context.Context) error
	NeedLeaderElection() bool
}

type host struct {
	config *rest.Config
	log    chan string
	leases *prometheus.GaugeVec

	caches, everywhere, leader hostRunnable
}

func (h *host) Add(r hostRunnable) error {
	switch _, isCache := r.(interface{ GetCache() string }); {
	case isCache:
		h.caches = r
	case r.NeedLeaderElection():
		h.leader = r
	default:
		h.everywhere = r
	}
	return nil
}

func (*host) AddHealthzCheck(string, func(*http.Request) error) error { return nil }
func (*host) AddReadyzCheck(string, func(*http.Request) error) error  { return nil }
func (*host) GetCache() string                                        { return "" }
func (h *host) GetConfig() *rest.Config                               { return h.config }

func (h *host) GetLogger() logr.Logger {
	return funcr.New(func(_, line string) { h.log <- line }, funcr.Options{})
}

func (w *world) join(o manager.Options, setup func(*manager.Manager) error) *host {
	h := &host{config: w.cluster.Config(), log: make(chan string, 1000)}
	o.Namespace = w.namespace
	h.leases = prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "leader_election_master_status"}, []string{"name"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(h.leases)
	must(w.t, manager.Join(h, registry, o, setup))
	return h
}

func (h *host) waitForLog(t *testing.T, text string) {
	t.Helper()
	for line := ""; !strings.Contains(line, text); {
		line = testcluster.Receive(t, h.log, text)
	}
}

func startRunnable(t *testing.T, r hostRunnable) (stop func(), returned <-chan error) {
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- r.Start(ctx) }()
	return stop, result
}

func TestG12AHostKeepsItsLeaseForAReconcileThatIgnoresItsContext(t *testing.T) {
	w := newWorld(t)
	began, finish := make(chan struct{}, 1), make(chan struct{})
	h := w.join(manager.Options{ShutdownGrace: time.Millisecond}, func(m *manager.Manager) error {
		return sample.Setup(m.Group(), &sample.Reconciler{Hook: func(context.Context, *sample.Widget) (ctrl.Result, error) {
			began <- struct{}{}
			<-finish
			return ctrl.Done(), nil
		}})
	})
	w.put("x", "")
	stop, everywhere := startRunnable(t, h.everywhere)
	_, leading := startRunnable(t, h.leader)
	testcluster.Receive(t, began, "the reconcile")

	stop()
	must(t, testcluster.Receive(t, everywhere, "the host to go on to its own controllers"))
	h.waitForLog(t, "Keeping the lease")
	select {
	case err := <-leading:
		t.Fatalf("the host may release its lease, after %v", err)
	case <-time.After(100 * time.Millisecond):
	}
	close(finish)
	if _, stuck := errors.AsType[*ctrl.StuckError](testcluster.Receive(t, leading, "the leader's runnable")); !stuck {
		t.Error("the host is not told of the stuck reconcile")
	}
}

// With LeaderElectionReleaseOnCancel, a host that cannot reach the server stops no runnable until its release has failed too.
func TestG12WorkIsCancelledWhileAHostTriesToReleaseALostLease(t *testing.T) {
	w := newWorld(t)
	began := make(chan context.Context, 1)
	var joined *manager.Manager
	h := w.join(manager.Options{ShutdownGrace: time.Hour}, func(m *manager.Manager) error {
		joined = m
		return sample.Setup(m.Group(), &sample.Reconciler{Hook: func(ctx context.Context, _ *sample.Widget) (ctrl.Result, error) {
			began <- ctx
			<-ctx.Done()
			return ctrl.Done(), ctx.Err()
		}})
	})
	w.put("x", "")
	h.leases.WithLabelValues("host").Set(1)
	h.leases.WithLabelValues("other").Set(1)
	stop, everywhere := startRunnable(t, h.everywhere)
	_, leading := startRunnable(t, h.leader)
	work := testcluster.Receive(t, began, "the reconcile")

	h.leases.WithLabelValues("other").Set(0)
	select {
	case <-work.Done():
		t.Fatal("the end of another lease has cancelled the reconcile")
	case <-time.After(300 * time.Millisecond):
	}
	h.leases.WithLabelValues("host").Set(0)
	testcluster.Receive(t, work.Done(), "the cancellation")
	if err := joined.Healthy(t.Context()); !errors.Is(err, leader.ErrLost) {
		t.Errorf("the health check says %v, want the loss of the lease", err)
	}

	// An error from a runnable would start a graceful shutdown of the host's own controllers.
	select {
	case err := <-everywhere:
		t.Fatalf("the host is stopped, with %v", err)
	case err := <-leading:
		t.Fatalf("the host is stopped, with %v", err)
	case <-time.After(500 * time.Millisecond):
	}
	stop()
	if err := testcluster.Receive(t, everywhere, "the runnable"); !errors.Is(err, leader.ErrLost) {
		t.Errorf("got %v, want the loss of the lease", err)
	}
}

func TestG11AStandbyHostWaitsForItsTasks(t *testing.T) {
	w := newWorld(t)
	began, broken := make(chan struct{}), errors.New("broken")
	h := w.join(manager.Options{}, func(m *manager.Manager) error {
		m.AddLeaderTask("sweep", func(context.Context) error {
			t.Error("a standby runs the leader's task")
			return nil
		})
		m.AddTask("flush", func(ctx context.Context) error {
			close(began)
			<-ctx.Done()
			return broken
		})
		return nil
	})
	stop, everywhere := startRunnable(t, h.everywhere)
	testcluster.Receive(t, began, "the task")
	stop()
	if err := testcluster.Receive(t, everywhere, "the runnable"); !errors.Is(err, broken) {
		t.Errorf("got %v, want the task's error", err)
	}
	// The host may win its lease while it is shutting down.
	must(t, h.leader.Start(t.Context()))
}

func TestAFailedTaskStopsTheHost(t *testing.T) {
	w := newWorld(t)
	broken := errors.New("broken")
	h := w.join(manager.Options{}, func(m *manager.Manager) error {
		m.AddLeaderTask("sweep", func(context.Context) error { return broken })
		return nil
	})
	_, everywhere := startRunnable(t, h.everywhere)
	startRunnable(t, h.leader)
	if err := testcluster.Receive(t, everywhere, "the runnable"); !errors.Is(err, broken) {
		t.Errorf("got %v, want the task's error", err)
	}
}

func TestJoinRefusesASecondLeaseOrPort(t *testing.T) {
	h := &host{config: &rest.Config{Host: "127.0.0.1:1"}}
	o := manager.Options{LeaderElect: true, MetricsAddress: "127.0.0.1:0", ProbeAddress: "127.0.0.1:0"}
	err := manager.Join(h, prometheus.NewRegistry(), o, func(*manager.Manager) error { return nil })
	for _, want := range []string{"LeaderElection", "Metrics.BindAddress", "HealthProbeBindAddress"} {
		if err == nil || !strings.Contains(err.Error(), "set controller-runtime's "+want) {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
	if h.everywhere != nil {
		t.Error("the host has been changed")
	}
}
