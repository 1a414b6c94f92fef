package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"
)

// queueMetrics is a workqueue.MetricsProvider. Each queue is named after its controller.
type queueMetrics struct {
	depth, unfinished, longest *prometheus.GaugeVec
	adds, retries              *prometheus.CounterVec
	wait, work                 *prometheus.HistogramVec
}

func newQueueMetrics(f *factory) queueMetrics {
	buckets := prometheus.ExponentialBuckets(1e-8, 10, 12)
	return queueMetrics{
		depth: f.gauge("workqueue_depth",
			"Keys that wait for a worker.", "name", "controller", "priority"),
		adds: f.counter("workqueue_adds_total",
			"Keys that were queued.", "name", "controller"),
		retries: f.counter("workqueue_retries_total",
			"Keys that were requeued with a delay.", "name", "controller"),
		wait: f.histogram("workqueue_queue_duration_seconds",
			"How long keys waited for a worker.", buckets, "name", "controller"),
		work: f.histogram("workqueue_work_duration_seconds",
			"How long workers held a key.", buckets, "name", "controller"),
		unfinished: f.gauge("workqueue_unfinished_work_seconds",
			"The ages of all running reconciles, added up.", "name", "controller"),
		longest: f.gauge("workqueue_longest_running_processor_seconds",
			"The age of the oldest running reconcile.", "name", "controller"),
	}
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
