package manager

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/util/workqueue"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// The values of controller_runtime_reconcile_total's label "result".
const (
	resultSuccess      = "success"
	resultError        = "error"
	resultRequeue      = "requeue"
	resultRequeueAfter = "requeue_after"
)

// metrics have controller-runtime's names, labels and buckets, which dashboards
// and alerts depend on.
type metrics struct {
	registry *prometheus.Registry

	passes, errors, terminalErrors, panics, timeouts *prometheus.CounterVec
	passTime                                         *prometheus.HistogramVec
	workers, activeWorkers                           *prometheus.GaugeVec

	queue       queueMetrics
	requests    *prometheus.CounterVec
	requestTime *prometheus.HistogramVec
	leading     *prometheus.GaugeVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{
			Name: name, Help: help, Buckets: buckets,
			NativeHistogramBucketFactor: 1.1, NativeHistogramMaxBucketNumber: 100, NativeHistogramMinResetDuration: time.Hour,
		}, labels)
	}
	passBuckets := []float64{
		0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1,
		1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
	}
	queueBuckets := prometheus.ExponentialBuckets(1e-8, 10, 12)
	requestBuckets := []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60}
	const cr, name, by = "controller_runtime_", "name", "controller"
	return &metrics{
		registry:       registry,
		passes:         counter(cr+"reconcile_total", "Passes, by how they ended.", by, "result"),
		errors:         counter(cr+"reconcile_errors_total", "Passes that failed.", by),
		terminalErrors: counter(cr+"terminal_reconcile_errors_total", "Passes that failed and are not retried.", by),
		panics:         counter(cr+"reconcile_panics_total", "Passes that panicked.", by),
		timeouts:       counter(cr+"reconcile_timeouts_total", "Passes that ran out of time.", by),
		passTime:       histogram(cr+"reconcile_time_seconds", "How long passes took.", passBuckets, by),
		workers:        gauge(cr+"max_concurrent_reconciles", "Workers that the controller has.", by),
		activeWorkers:  gauge(cr+"active_workers", "Workers that are in a pass.", by),
		queue: queueMetrics{
			depth:      gauge("workqueue_depth", "Keys that wait for a worker.", name, by, "priority"),
			adds:       counter("workqueue_adds_total", "Keys that were queued.", name, by),
			retries:    counter("workqueue_retries_total", "Keys that were queued with a delay.", name, by),
			wait:       histogram("workqueue_queue_duration_seconds", "How long keys waited for a worker.", queueBuckets, name, by),
			work:       histogram("workqueue_work_duration_seconds", "How long workers held a key.", queueBuckets, name, by),
			unfinished: gauge("workqueue_unfinished_work_seconds", "The ages of all running passes, added up.", name, by),
			longest:    gauge("workqueue_longest_running_processor_seconds", "The age of the oldest running pass.", name, by),
		},
		requests:    counter("rest_client_requests_total", "Requests to the API server.", "code", "method", "host"),
		requestTime: histogram("rest_client_request_duration_seconds", "How long the API server took to begin its reply.", requestBuckets, "verb", "host"),
		leading:     gauge("leader_election_master_status", "1 while this replica holds the lease, else 0.", name),
	}
}

func (m *metrics) handler(log logr.Logger) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(collectors.MetricsAll)),
	)
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, process}, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, // One broken collector must not blank every dashboard.
		ErrorLog:      slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelError),
	})
}

func (m *metrics) observer() controller.Observer {
	return controller.Observer{Started: m.started, Pass: m.pass, Queue: m.queue}
}

// started makes a controller's series, so that a rate sees the first increment.
func (m *metrics) started(name string, workers int) {
	for _, result := range []string{resultSuccess, resultError, resultRequeue, resultRequeueAfter} {
		m.passes.WithLabelValues(name, result)
	}
	for _, counter := range []*prometheus.CounterVec{m.errors, m.terminalErrors, m.panics, m.timeouts} {
		counter.WithLabelValues(name)
	}
	m.passTime.WithLabelValues(name)
	m.activeWorkers.WithLabelValues(name)
	m.workers.WithLabelValues(name).Set(float64(workers))
}

func (m *metrics) pass(ctx context.Context, pass controller.Pass) (context.Context, func(controller.Outcome)) {
	name := pass.Controller
	active := m.activeWorkers.WithLabelValues(name)
	active.Inc()
	return ctx, func(o controller.Outcome) {
		active.Dec()
		result := resultOf(o)
		m.passTime.WithLabelValues(name).Observe(o.Duration.Seconds())
		if result == resultError {
			m.errors.WithLabelValues(name).Inc()
		}
		if ctrl.IsTerminal(o.Err) {
			m.terminalErrors.WithLabelValues(name).Inc()
		}
		if o.Panicked {
			m.panics.WithLabelValues(name).Inc()
		}
		if o.TimedOut {
			m.timeouts.WithLabelValues(name).Inc()
		}
		m.passes.WithLabelValues(name, result).Inc()
	}
}

func resultOf(o controller.Outcome) string {
	switch {
	case o.Conflict:
		return resultRequeue
	case o.Err != nil:
		return resultError
	case o.Result.Delay() > 0:
		return resultRequeueAfter
	case !o.Result.IsDone():
		return resultRequeue
	}
	return resultSuccess
}

// instrument counts in the transport, because client-go's own hooks are global.
func (m *metrics) instrument(next http.RoundTripper) http.RoundTripper {
	return countingTransport{m, next}
}

type countingTransport struct {
	metrics *metrics
	next    http.RoundTripper
}

func (t countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	start := time.Now()
	reply, err := t.next.RoundTrip(r)
	code := "<error>"
	if err == nil {
		code = strconv.Itoa(reply.StatusCode)
	}
	t.metrics.requests.WithLabelValues(code, r.Method, r.URL.Host).Inc()
	t.metrics.requestTime.WithLabelValues(r.Method, r.URL.Host).Observe(time.Since(start).Seconds())
	return reply, err
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t countingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// queueMetrics is a workqueue.MetricsProvider. Each queue is named after its controller.
type queueMetrics struct {
	depth, unfinished, longest *prometheus.GaugeVec
	adds, retries              *prometheus.CounterVec
	wait, work                 *prometheus.HistogramVec
}

func (q queueMetrics) NewDepthMetric(name string) workqueue.GaugeMetric {
	return q.depth.WithLabelValues(name, name, "")
}

func (q queueMetrics) NewAddsMetric(name string) workqueue.CounterMetric {
	return q.adds.WithLabelValues(name, name)
}

func (q queueMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return q.retries.WithLabelValues(name, name)
}

func (q queueMetrics) NewLatencyMetric(name string) workqueue.HistogramMetric {
	return q.wait.WithLabelValues(name, name)
}

func (q queueMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return q.work.WithLabelValues(name, name)
}

func (q queueMetrics) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return q.unfinished.WithLabelValues(name, name)
}

func (q queueMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return q.longest.WithLabelValues(name, name)
}
