package queue

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// metrics reports what client-go's queues do. A nil *metrics reports nothing.
type metrics struct {
	depth               workqueue.GaugeMetric
	adds, retries       workqueue.CounterMetric
	latency, work       workqueue.HistogramMetric
	unfinished, longest workqueue.SettableGaugeMetric
}

// Measure makes the queue report to provider. Call it before any other method.
func (q *Queue[K]) Measure(name string, provider workqueue.MetricsProvider) {
	q.metrics = &metrics{
		depth:      provider.NewDepthMetric(name),
		adds:       provider.NewAddsMetric(name),
		retries:    provider.NewRetriesMetric(name),
		latency:    provider.NewLatencyMetric(name),
		work:       provider.NewWorkDurationMetric(name),
		unfinished: provider.NewUnfinishedWorkSecondsMetric(name),
		longest:    provider.NewLongestRunningProcessorSecondsMetric(name),
	}
}

// Report keeps the gauges of running work current until ctx ends.
func (q *Queue[K]) Report(ctx context.Context) {
	if q.metrics == nil {
		return
	}
	for tick := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		var total, longest time.Duration
		q.mu.Lock()
		for _, e := range q.running {
			age := time.Since(e.since)
			total, longest = total+age, max(longest, age)
		}
		q.mu.Unlock()
		q.metrics.unfinished.Set(total.Seconds())
		q.metrics.longest.Set(longest.Seconds())
	}
}

func (m *metrics) added() {
	if m != nil {
		m.adds.Inc()
		m.depth.Inc()
	}
}

func (m *metrics) removed(queuedAt time.Time) {
	if m != nil {
		m.depth.Dec()
		m.latency.Observe(time.Since(queuedAt).Seconds())
	}
}

func (m *metrics) finished(startedAt time.Time) {
	if m != nil {
		m.work.Observe(time.Since(startedAt).Seconds())
	}
}

func (m *metrics) retried() {
	if m != nil {
		m.retries.Inc()
	}
}
