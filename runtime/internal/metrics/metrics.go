// Package metrics keeps a manager's Prometheus metrics. They have controller-runtime's names, labels and buckets,
// which dashboards and alerts depend on.
package metrics

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// Metrics are those of one manager.
type Metrics struct {
	// Registry holds them all, unless they are shared, and nothing about the process.
	Registry *prometheus.Registry

	factory    *factory
	reconciles reconcileMetrics
	queues     queueMetrics
	requests   requestMetrics
	leading    *prometheus.GaugeVec
	// leases gathers leading alone. It is nil unless the metrics are shared.
	leases *prometheus.Registry
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	f := &factory{registry: registry} // It is empty, so it refuses none.
	return &Metrics{
		Registry:   registry,
		factory:    f,
		reconciles: newReconcileMetrics(f),
		queues:     newQueueMetrics(f),
		requests:   newRequestMetrics(f),
		leading:    newLeading(f),
	}
}

func newLeading(f *factory) *prometheus.GaugeVec {
	return f.gauge("leader_election_master_status", "1 while this replica holds the lease, else 0.", "name")
}

// Observer measures the reconciles and the queues of a group.
func (m *Metrics) Observer() controller.Observer {
	return controller.Observer{Started: m.reconciles.started, Pass: m.reconciles.observe, Queue: m.queues}
}

// Instrument measures the requests of a transport. client-go's own hooks for that are global.
func (m *Metrics) Instrument(next http.RoundTripper) http.RoundTripper {
	if m.requests.total == nil { // They are shared.
		return next
	}
	return countingTransport{m.requests, next}
}

// Leading returns the gauge that is 1 while this replica holds a lease.
func (m *Metrics) Leading(lease string) prometheus.Gauge { return m.leading.WithLabelValues(lease) }

// Handler serves the registry, along with the Go and process collectors.
func (m *Metrics) Handler(log logr.Logger) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(collectors.MetricsAll)),
	)
	return promhttp.HandlerFor(prometheus.Gatherers{m.Registry, process}, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, // One broken collector must not blank every dashboard.
		ErrorLog:      slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelError),
	})
}

// A factory makes metrics and registers them.
type factory struct {
	registry prometheus.Registerer
	// existing describes what the registry held before.
	existing []*prometheus.Desc
	errs     []error
}

func (f *factory) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return register(f, name, prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels))
}

func (f *factory) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return register(f, name, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels))
}

func (f *factory) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return register(f, name, prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:                            name,
		Help:                            help,
		Buckets:                         buckets,
		NativeHistogramBucketFactor:     1.1,
		NativeHistogramMaxBucketNumber:  100,
		NativeHistogramMinResetDuration: time.Hour,
	}, labels))
}
