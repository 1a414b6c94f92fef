package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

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

type reconcileMetrics struct {
	total, errors, terminalErrors, panics, timeouts *prometheus.CounterVec
	droppedStatuses                                 *prometheus.CounterVec
	duration                                        *prometheus.HistogramVec
	workers, activeWorkers                          *prometheus.GaugeVec
}

func newReconcileMetrics(f *factory) reconcileMetrics {
	buckets := []float64{
		0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1,
		1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
	}
	return reconcileMetrics{
		total: f.counter("controller_runtime_reconcile_total",
			"Reconciles, by how they ended.", "controller", "result"),
		errors: f.counter("controller_runtime_reconcile_errors_total",
			"Reconciles that failed.", "controller"),
		terminalErrors: f.counter("controller_runtime_terminal_reconcile_errors_total",
			"Reconciles that failed and are not retried.", "controller"),
		panics: f.counter("controller_runtime_reconcile_panics_total",
			"Reconciles that panicked.", "controller"),
		timeouts: f.counter("controller_runtime_reconcile_timeouts_total",
			"Reconciles that ran out of time.", "controller"),
		droppedStatuses: f.counter("ctrlgen_dropped_statuses_total",
			"Statuses that could not be saved and were given up, whole or in part.", "controller"),
		duration: f.histogram("controller_runtime_reconcile_time_seconds",
			"How long reconciles took.", buckets, "controller"),
		workers: f.gauge("controller_runtime_max_concurrent_reconciles",
			"Workers that the controller has.", "controller"),
		activeWorkers: f.gauge("controller_runtime_active_workers",
			"Workers that are in a reconcile.", "controller"),
	}
}

// started makes a controller's series, so that a rate sees the first increment.
func (m reconcileMetrics) started(name string, workers int) {
	for _, result := range []string{resultSuccess, resultError, resultRequeue, resultRequeueAfter} {
		m.total.WithLabelValues(name, result)
	}
	for _, counter := range []*prometheus.CounterVec{m.errors, m.terminalErrors, m.panics, m.timeouts, m.droppedStatuses} {
		counter.WithLabelValues(name)
	}
	m.duration.WithLabelValues(name)
	m.activeWorkers.WithLabelValues(name)
	m.workers.WithLabelValues(name).Set(float64(workers))
}

func (m reconcileMetrics) observe(ctx context.Context, p controller.Pass) (context.Context, func(controller.Outcome)) {
	name := p.Controller
	active := m.activeWorkers.WithLabelValues(name)
	active.Inc()
	return ctx, func(o controller.Outcome) {
		active.Dec()
		result := resultOf(o)
		m.duration.WithLabelValues(name).Observe(o.Duration.Seconds())
		if result == resultError {
			m.errors.WithLabelValues(name).Inc()
		}
		if ctrl.IsTerminal(o.Err) || o.Result.IsStalled() {
			m.terminalErrors.WithLabelValues(name).Inc()
		}
		if o.Panicked {
			m.panics.WithLabelValues(name).Inc()
		}
		if o.TimedOut {
			m.timeouts.WithLabelValues(name).Inc()
		}
		if o.StatusDropped {
			m.droppedStatuses.WithLabelValues(name).Inc()
		}
		m.total.WithLabelValues(name, result).Inc()
	}
}

func resultOf(o controller.Outcome) string {
	switch {
	case o.Conflict:
		return resultRequeue
	case o.Err != nil, o.Result.IsStalled():
		return resultError
	case o.Result.Delay() > 0:
		return resultRequeueAfter
	case !o.Result.IsDone() && !o.Result.IsUnchanged():
		return resultRequeue
	}
	return resultSuccess
}
