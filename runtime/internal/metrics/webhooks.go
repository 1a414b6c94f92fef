package metrics

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// Webhooks adds the metrics of webhooks, and returns what makes the meter of each.
func (m *Metrics) Webhooks() (func(path string) serving.Meter, error) {
	f := m.factory
	latency := f.histogram("controller_runtime_webhook_latency_seconds",
		"How long a call of a webhook took.", prometheus.ExponentialBuckets(10e-9, 10, 12), "webhook")
	total := f.counter("controller_runtime_webhook_requests_total", "Calls of a webhook, by their HTTP status.", "webhook", "code")
	running := f.gauge("controller_runtime_webhook_requests_in_flight", "Calls of a webhook that are being answered.", "webhook")
	panics := f.counter("controller_runtime_webhook_panics_total", "Panics of webhooks.").WithLabelValues()

	return func(path string) serving.Meter {
		latency, running := latency.WithLabelValues(path), running.WithLabelValues(path)
		for _, code := range []int{http.StatusOK, http.StatusInternalServerError} {
			total.WithLabelValues(path, strconv.Itoa(code)) // so that a rate can be taken from the start
		}
		return func() func(int, bool) {
			start := time.Now()
			running.Inc()
			return func(code int, panicked bool) {
				running.Dec()
				latency.Observe(time.Since(start).Seconds())
				total.WithLabelValues(path, strconv.Itoa(code)).Inc()
				if panicked {
					panics.Inc()
				}
			}
		}
	}, errors.Join(f.errs...)
}
