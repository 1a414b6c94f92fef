//go:build unix

package manager_test

import (
	"context"
	"errors"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"go.uber.org/goleak"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// embedded is a manager in the test's process.
type embedded struct {
	*manager.Manager
	t    *testing.T
	stop context.CancelFunc
	done chan struct{}
	err  error
}

func (w *world) embed(cfg *rest.Config, o manager.Options, prepare func(*manager.Manager)) *embedded {
	return w.embedWith(&sample.Reconciler{}, cfg, o, prepare)
}

func (w *world) embedWith(r *sample.Reconciler, cfg *rest.Config, o manager.Options, prepare func(*manager.Manager)) *embedded {
	o.Namespace, o.LeaseNamespace, o.Logger = w.namespace, w.namespace, testr.New(w.t)
	m, err := manager.New(cfg, o)
	must(w.t, err)
	must(w.t, sample.Setup(m.Group(), r))
	prepare(m)
	return w.run(m)
}

func (w *world) run(m *manager.Manager) *embedded {
	ctx, stop := context.WithCancel(w.t.Context())
	e := &embedded{Manager: m, t: w.t, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(e.done)
		e.err = m.Run(ctx)
	}()
	w.t.Cleanup(func() { <-e.done })
	return e
}

func (e *embedded) wait() error {
	e.t.Helper()
	testcluster.Receive(e.t, e.done, "Run to return")
	return e.err
}

func (e *embedded) get(path string) (code int, body string) {
	reply := httptest.NewRecorder()
	e.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

// It is not parallel, so that it can count goroutines.
func TestAnEmbeddedManagerLeavesTheProcessAsItWas(t *testing.T) {
	w := newWorldOn(t, testcluster.Shared(t, testcluster.List))
	w.put("x", "")
	before := goleak.IgnoreCurrent()

	for range 2 {
		cfg := w.cluster.Config()
		cfg.Dial = new(net.Dialer).DialContext // Connections of its own, which the test can close.
		var transports []http.RoundTripper
		cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
			transports = append(transports, next)
			return next
		})
		m := w.embed(cfg, manager.Options{LeaderElect: true, MetricsAddress: "127.0.0.1:0"}, func(*manager.Manager) {})
		testcluster.Receive(t, m.Elected(), "the election")
		w.waitUntilDone("x")

		host := prometheus.NewRegistry()
		host.MustRegister(collectors.NewGoCollector())
		must(t, host.Register(m.Metrics()))
		if !hasMetric(t, host, "controller_runtime_reconcile_total") || hasMetric(t, prometheus.DefaultGatherer, "controller_runtime_reconcile_total") {
			t.Error("the metrics are not in the program's registry, or are in the global one")
		}
		m.stop()
		must(t, m.wait())
		if err := m.Run(t.Context()); err == nil {
			t.Error("a second Run succeeded")
		}
		for _, transport := range transports {
			defer utilnet.CloseIdleConnectionsFor(transport)
		}
	}
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/metrics", nil)); pattern != "" || flag.Lookup("workers") != nil {
		t.Error("a global handler or flag was defined")
	}
	t.Cleanup(func() { testcluster.Eventually(t, func() error { return goleak.Find(before) }) })
}

func hasMetric(t *testing.T, from prometheus.Gatherer, name string) bool {
	families, err := from.Gather()
	must(t, err)
	for _, family := range families {
		if family.GetName() == name {
			return true
		}
	}
	return false
}

func TestAddedChecksDecideTheProbes(t *testing.T) {
	w := newWorld(t)
	var down atomic.Bool
	database := func(context.Context) error {
		if down.Load() {
			return errors.New("no connection")
		}
		return nil
	}
	m := w.embed(w.cluster.Config(), manager.Options{}, func(m *manager.Manager) {
		m.AddReadyCheck("database", database)
		m.AddHealthCheck("disk", database)
	})
	testcluster.Eventually(t, func() error { return errors.Join(m.Ready(t.Context()), m.Healthy(t.Context())) })
	down.Store(true)
	for _, test := range []struct {
		path string
		code int
		body string
	}{
		{"/readyz", 500, "[-]database failed: no connection"},
		{"/healthz", 500, "[-]disk failed: no connection"},
		{"/readyz/database", 500, "no connection"},
		{"/readyz/caches", 200, "ok"},
		{"/readyz/absent", 404, ""},
		{"/readyz?exclude=database&verbose", 200, "[+]caches ok"},
	} {
		if code, body := m.get(test.path); code != test.code || !strings.Contains(body, test.body) {
			t.Errorf("%s: got %d %q, want %d %q", test.path, code, body, test.code, test.body)
		}
	}
}

func TestALeaderTaskEndsBeforeTheNextBegins(t *testing.T) {
	w := newWorld(t)
	steps, finish := make(chan string, 10), make(chan struct{})
	start := func(name string) *embedded {
		o := manager.Options{LeaderElect: true, LeaseDuration: time.Hour, ShutdownGrace: time.Hour}
		everywhere := make(chan struct{})
		m := w.embed(w.cluster.Config(), o, func(m *manager.Manager) {
			m.AddTask("brief", func(context.Context) error {
				close(everywhere)
				return m.Group().Ready()
			})
			m.AddLeaderTask("sweep", func(ctx context.Context) error {
				steps <- name + " began"
				<-ctx.Done()
				steps <- name + " was told to end"
				select {
				case <-finish:
				case <-t.Context().Done():
				}
				steps <- name + " ended"
				return ctx.Err()
			})
		})
		testcluster.Receive(t, everywhere, "the task of every replica")
		return m
	}
	want := func(step string) {
		t.Helper()
		if got := testcluster.Receive(t, steps, step); got != step {
			t.Fatalf("%s, but next is: %s", got, step)
		}
	}
	a := start("a")
	want("a began")
	a.stop()
	want("a was told to end")
	start("b")
	close(finish)
	want("a ended")
	want("b began")
	must(t, a.wait())
}

func TestATaskThatFailsOrHangsFailsRun(t *testing.T) {
	w := newWorld(t)
	run := func(task func(context.Context, *manager.Manager) error) error {
		return w.embed(w.cluster.Config(), manager.Options{ShutdownGrace: time.Hour}, func(m *manager.Manager) {
			m.AddTask("sweep", func(ctx context.Context) error { return task(ctx, m) })
		}).wait()
	}
	broken := errors.New("broken")
	if err := run(func(context.Context, *manager.Manager) error { return broken }); !errors.Is(err, broken) {
		t.Errorf("an error gave %v", err)
	}
	if err := run(func(context.Context, *manager.Manager) error { panic("oops") }); err == nil || !strings.Contains(err.Error(), "task sweep panicked: oops") {
		t.Errorf("a panic gave %v", err)
	}
	err := run(func(_ context.Context, m *manager.Manager) error {
		m.Abort()
		<-t.Context().Done()
		return nil
	})
	if stuck, ok := errors.AsType[*ctrl.StuckError](err); !ok || stuck.Keys[0] != "task sweep" || !errors.Is(err, manager.ErrAborted) {
		t.Errorf("a task that ignores Abort gave %v", err)
	}
}

func TestBindFlags(t *testing.T) {
	o := manager.Options{Name: "shop", Workers: 9}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	theirs := flags.String("namespace", "", "")
	o.BindFlags(flags)
	must(t, flags.Parse([]string{"--namespace=both", "--resync=0"}))
	if *theirs != "both" || o.Namespace != "both" || o.Workers != 9 || o.Resync >= 0 || o.LeaseName != "shop" || o.LeaderElect || o.QPS != 0 ||
		o.MetricsAddress != ":8080" || o.ProbeAddress != ":8081" || o.PprofAddress != "" || o.ShutdownGrace != 30*time.Second {
		t.Errorf("got %+v, and %q for the program's own flag", o, *theirs)
	}
}

func TestTheLeaseAndTheAccessReviewsAreExemptFromTheRateLimit(t *testing.T) {
	w := newWorld(t)
	cfg := w.cluster.Config()
	cfg.RateLimiter = flowcontrol.NewFakeNeverRateLimiter()
	m, err := manager.New(cfg, manager.Options{LeaderElect: true, LeaseNamespace: w.namespace, Logger: testr.New(t)})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { _ = m.Run(ctx) })
	testcluster.Receive(t, m.Elected(), "the election")
	testcluster.Eventually(t, func() error { return m.Ready(ctx) })
}

func TestAServerWithoutAccessReviewsHoldsNothingUp(t *testing.T) {
	w := newWorld(t)
	for _, code := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusBadGateway} {
		proxy := w.cluster.Proxy(t, nil)
		rule := proxy.Inject(faultproxy.Match{Resource: "selfsubjectaccessreviews"}, faultproxy.Fault{Status: code})
		m := w.embed(proxy.Config(), manager.Options{}, func(*manager.Manager) {})
		testcluster.Eventually(t, func() error { return m.Ready(t.Context()) })
		if rule.Hits() == 0 {
			t.Errorf("no review was answered with %d", code)
		}
		m.stop()
		must(t, m.wait())
	}
}

func TestG14OneFalse404DoesNotEndTheCheckOfPermissions(t *testing.T) {
	w := newWorld(t)
	user, err := w.cluster.User(t.Context(), w.namespace,
		testcluster.Rule(sample.Group, "widgets", "get", "list", "watch", "patch"), testcluster.Rule("", "configmaps", "*"))
	must(t, err)
	proxy, blip := w.cluster.Proxy(t, user), faultproxy.PageNotFound()
	blip.Times = 1
	proxy.Inject(faultproxy.Match{Resource: "selfsubjectaccessreviews"}, blip)
	w.startBehind(proxy, "a").waitForReply("probes", "/readyz", http.StatusInternalServerError, "may not patch widgets.sample.example.com/status")
}

func TestThereIsNoRateLimitUnlessAskedFor(t *testing.T) {
	m, err := manager.New(&rest.Config{Host: "127.0.0.1:1"}, manager.Options{})
	must(t, err)
	if cfg := m.Group().Config(); cfg.QPS >= 0 || cfg.RateLimiter != nil {
		t.Errorf("clients get the rate %v and the limiter %v", cfg.QPS, cfg.RateLimiter)
	}
}
