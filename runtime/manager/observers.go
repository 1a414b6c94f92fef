package manager

import (
	"context"
	"net/http"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// observers are several in the place of the one that a group takes.
type observers []controller.Observer

func (all observers) combined() controller.Observer {
	var queues queueObservers
	for _, o := range all {
		if o.Queue != nil {
			queues = append(queues, o.Queue)
		}
	}
	return controller.Observer{Started: all.started, Pass: all.reconcile, Queue: queues, Transport: all.transport}
}

// transport makes the first observer's the outermost.
func (all observers) transport(next http.RoundTripper) http.RoundTripper {
	for _, o := range slices.Backward(all) {
		if o.Transport != nil {
			next = o.Transport(next)
		}
	}
	return next
}

func (all observers) started(name string, workers int) {
	for _, o := range all {
		if o.Started != nil {
			o.Started(name, workers)
		}
	}
}

// reconcile nests the observers like middleware: each gets the context of the one before, and hears of the outcome
// before it.
func (all observers) reconcile(ctx context.Context, p controller.Pass) (context.Context, func(controller.Outcome)) {
	ends := make([]func(controller.Outcome), len(all))
	for i, o := range all {
		if o.Pass != nil {
			ctx, ends[i] = o.Pass(ctx, p)
		}
	}
	return ctx, func(outcome controller.Outcome) {
		for _, end := range slices.Backward(ends) {
			if end != nil {
				end(outcome)
			}
		}
	}
}

// queueObservers is a workqueue.MetricsProvider whose metrics report to those of several.
type queueObservers []workqueue.MetricsProvider

// fromEach returns one metric of a queue from each provider.
func fromEach[M any](all queueObservers, queue string, metric func(workqueue.MetricsProvider, string) M) []M {
	list := make([]M, len(all))
	for i, provider := range all {
		list[i] = metric(provider, queue)
	}
	return list
}

func (all queueObservers) NewDepthMetric(queue string) workqueue.GaugeMetric {
	return gauges(fromEach(all, queue, workqueue.MetricsProvider.NewDepthMetric))
}

func (all queueObservers) NewAddsMetric(queue string) workqueue.CounterMetric {
	return counters(fromEach(all, queue, workqueue.MetricsProvider.NewAddsMetric))
}

func (all queueObservers) NewRetriesMetric(queue string) workqueue.CounterMetric {
	return counters(fromEach(all, queue, workqueue.MetricsProvider.NewRetriesMetric))
}

func (all queueObservers) NewLatencyMetric(queue string) workqueue.HistogramMetric {
	return histograms(fromEach(all, queue, workqueue.MetricsProvider.NewLatencyMetric))
}

func (all queueObservers) NewWorkDurationMetric(queue string) workqueue.HistogramMetric {
	return histograms(fromEach(all, queue, workqueue.MetricsProvider.NewWorkDurationMetric))
}

func (all queueObservers) NewUnfinishedWorkSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return settableGauges(fromEach(all, queue, workqueue.MetricsProvider.NewUnfinishedWorkSecondsMetric))
}

func (all queueObservers) NewLongestRunningProcessorSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return settableGauges(fromEach(all, queue, workqueue.MetricsProvider.NewLongestRunningProcessorSecondsMetric))
}

type (
	counters       []workqueue.CounterMetric
	gauges         []workqueue.GaugeMetric
	histograms     []workqueue.HistogramMetric
	settableGauges []workqueue.SettableGaugeMetric
)

func (all counters) Inc() {
	for _, c := range all {
		c.Inc()
	}
}

func (all gauges) Inc() {
	for _, g := range all {
		g.Inc()
	}
}

func (all gauges) Dec() {
	for _, g := range all {
		g.Dec()
	}
}

func (all histograms) Observe(value float64) {
	for _, h := range all {
		h.Observe(value)
	}
}

func (all settableGauges) Set(value float64) {
	for _, g := range all {
		g.Set(value)
	}
}
