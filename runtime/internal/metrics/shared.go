package metrics

import (
	"errors"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// Share returns metrics that show in controller-runtime's registry. A registry takes each name once, so where it has one
// of ours already, its own vector gets our series too.
//
// They do not measure requests: controller-runtime has client-go's global hooks, which see ours.
func Share(host prometheus.Registerer) (*Metrics, error) {
	f := &factory{registry: host, existing: descriptions(host)}
	m := &Metrics{
		Registry:   prometheus.NewRegistry(),
		factory:    f,
		reconciles: newReconcileMetrics(f),
		queues:     newQueueMetrics(f),
		leading:    newLeading(f),
		leases:     prometheus.NewRegistry(),
	}
	m.leases.MustRegister(m.leading)
	// While it is empty it describes nothing, and so the host takes whatever it collects later.
	f.errs = append(f.errs, host.Register(m.Registry))
	return m, errors.Join(f.errs...)
}

// LeasesHeld returns how many leases the process holds, as its gauge says. The metrics must be shared.
func (m *Metrics) LeasesHeld() int {
	families, _ := m.leases.Gather() // a vector of gauges cannot fail
	held := 0
	for _, family := range families {
		for _, series := range family.GetMetric() {
			held += int(series.GetGauge().GetValue())
		}
	}
	return held
}

// register adds a vector to the factory's registry, or returns the one that has its name and labels there.
func register[V prometheus.Collector](f *factory, name string, vector V) V {
	var candidate prometheus.Collector = vector
	wanted := identity(descriptions(vector)[0])
	for _, existing := range f.existing {
		if identity(existing) == wanted {
			candidate = described{existing} // The registry gives a collector away only for its exact help text.
		}
	}
	err := f.registry.Register(candidate)
	if taken, ok := compat.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if shared, ok := taken.ExistingCollector.(V); ok {
			return shared
		}
	}
	if err != nil {
		f.errs = append(f.errs, fmt.Errorf("the registry has a metric %s that cannot be shared: %w", name, err))
	}
	return vector
}

// identity returns a description's name and labels, without its help. A Desc shows them only as text.
func identity(d *prometheus.Desc) string {
	text := d.String()
	name, _, _ := strings.Cut(text, ", help: ")
	return name + text[max(strings.LastIndex(text, ", constLabels: "), 0):]
}

// descriptions returns those of a collector or a registry, and none of a registry that does not tell.
func descriptions(of any) []*prometheus.Desc {
	collector, ok := of.(prometheus.Collector)
	if !ok {
		return nil
	}
	stream := make(chan *prometheus.Desc)
	go func() {
		defer close(stream)
		collector.Describe(stream)
	}()
	var all []*prometheus.Desc
	for d := range stream {
		all = append(all, d)
	}
	return all
}

// described is a collector that a registry takes for the one with the same description.
type described struct{ desc *prometheus.Desc }

func (d described) Describe(out chan<- *prometheus.Desc) { out <- d.desc }

func (described) Collect(chan<- prometheus.Metric) {}
