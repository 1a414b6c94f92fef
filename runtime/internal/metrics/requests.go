package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type requestMetrics struct {
	total    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newRequestMetrics(f *factory) requestMetrics {
	buckets := []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60}
	return requestMetrics{
		total: f.counter("rest_client_requests_total",
			"Requests to the API server.", "code", "method", "host"),
		duration: f.histogram("rest_client_request_duration_seconds",
			"How long the API server took to begin its reply.", buckets, "verb", "host"),
	}
}

type countingTransport struct {
	metrics requestMetrics
	next    http.RoundTripper
}

func (t countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	start := time.Now()
	reply, err := t.next.RoundTrip(r)
	code := "<error>"
	if err == nil {
		code = strconv.Itoa(reply.StatusCode)
	}
	t.metrics.total.WithLabelValues(code, r.Method, r.URL.Host).Inc()
	t.metrics.duration.WithLabelValues(r.Method, r.URL.Host).Observe(time.Since(start).Seconds())
	return reply, err
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t countingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
