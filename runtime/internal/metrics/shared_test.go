package metrics

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func counts(t *testing.T, from prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := from.Gather()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := family.GetName()
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			all[name] = series.GetCounter().GetValue()
		}
	}
	return all
}

func TestSharedMetricsJoinTheFamiliesOfTheHost(t *testing.T) {
	host := prometheus.NewRegistry()
	theirs := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "controller_runtime_reconcile_total", Help: "Another text, help: with, constLabels: in it",
	}, []string{"controller", "result"})
	host.MustRegister(theirs)
	theirs.WithLabelValues("old", "success").Inc()
	theirs.WithLabelValues("both", "success").Inc()

	for _, name := range []string{"new", "both"} {
		m, err := Share(host)
		if err != nil {
			t.Fatal(err)
		}
		_, done := m.Observer().Pass(t.Context(), controller.Pass{Controller: name})
		done(controller.Outcome{StatusDropped: true})
		m.Registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name + "_total"}, func() float64 { return 7 }))
	}
	got := counts(t, host)
	for series, want := range map[string]float64{
		"controller_runtime_reconcile_total old success":  1,
		"controller_runtime_reconcile_total new success":  1,
		"controller_runtime_reconcile_total both success": 2,
		"ctrlgen_dropped_statuses_total new":              1,
		"ctrlgen_dropped_statuses_total both":             1,
		"new_total":                                       7,
	} {
		if got[series] != want {
			t.Errorf("%s is %v, want %v", series, got[series], want)
		}
	}
	// controller-runtime registers this one later, if it is asked to.
	host.MustRegister(prometheus.NewHistogram(prometheus.HistogramOpts{Name: "rest_client_request_duration_seconds"}))
}

func TestAMetricOfAnotherShapeIsNotShared(t *testing.T) {
	for what, theirs := range map[string]prometheus.Collector{
		"other labels": prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workqueue_adds_total"}, []string{"name"}),
		"another type": prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "workqueue_adds_total"}, []string{"name", "controller"}),
	} {
		host := prometheus.NewRegistry()
		host.MustRegister(theirs)
		if _, err := Share(host); err == nil || !strings.Contains(err.Error(), "workqueue_adds_total that cannot be shared") {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
