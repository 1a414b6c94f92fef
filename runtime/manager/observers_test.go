//go:build unix

package manager_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/util/workqueue"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// A journal records what happened, in order.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

func (j *journal) waitFor(t *testing.T, lines ...string) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		for _, line := range lines {
			if got := j.all(); !slices.Contains(got, line) {
				return fmt.Errorf("%q is not among %q", line, got)
			}
		}
		return nil
	})
}

func (j *journal) want(t *testing.T, lines ...string) {
	t.Helper()
	if got := j.all(); !slices.Equal(got, lines) {
		t.Errorf("got:\n\t%s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(lines, "\n\t"))
	}
}

type trailKey struct{}

// trail returns the names of the observers that a context has been through.
func trail(ctx context.Context) string {
	names, _ := ctx.Value(trailKey{}).(string)
	return names
}

func TestObserversNestAroundAReconcileBesideTheMetrics(t *testing.T) {
	w := newWorld(t)
	var j journal
	observer := func(name string) controller.Observer {
		return controller.Observer{
			Started: func(controller string, workers int) { j.add("%s: %s has %d workers", name, controller, workers) },
			Pass: func(ctx context.Context, p controller.Pass) (context.Context, func(controller.Outcome)) {
				j.add("%s: before %s", name, p.Key.Name)
				ctx = context.WithValue(ctx, trailKey{}, trail(ctx)+name)
				return ctx, func(o controller.Outcome) { j.add("%s: after, terminal: %t", name, ctrl.IsTerminal(o.Err)) }
			},
		}
	}
	withNoEnd := controller.Observer{
		Pass: func(ctx context.Context, _ controller.Pass) (context.Context, func(controller.Outcome)) {
			return ctx, nil
		},
	}
	r := &sample.Reconciler{Hook: func(ctx context.Context, _ *sample.Widget) (ctrl.Result, error) {
		j.add("reconcile inside %s", trail(ctx))
		return ctrl.Done(), ctrl.TerminalError(errors.New("out of paint"))
	}}
	o := manager.Options{Workers: 2, Observers: []controller.Observer{observer("a"), {}, withNoEnd, observer("b")}}
	w.put("x", "")
	m := w.embedWith(r, w.cluster.Config(), o, func(*manager.Manager) {})
	j.waitFor(t, "a: after, terminal: true")
	m.stop()
	must(t, m.wait())

	j.want(t,
		"a: widget has 2 workers",
		"b: widget has 2 workers",
		"a: before x",
		"b: before x",
		"reconcile inside ab",
		"b: after, terminal: true",
		"a: after, terminal: true",
	)
	const counted = `controller_runtime_terminal_reconcile_errors_total{controller="widget"} 1`
	if _, body := m.get("/metrics"); !strings.Contains(body, counted) {
		t.Errorf("the manager's own metrics lack %s", counted)
	}
}

func TestEveryObserverGetsTheMetricsOfTheQueue(t *testing.T) {
	w := newWorld(t)
	var first, second journal
	o := manager.Options{Observers: []controller.Observer{{Queue: queueJournal{&first}}, {Queue: queueJournal{&second}}}}
	r := &sample.Reconciler{Hook: func(context.Context, *sample.Widget) (ctrl.Result, error) {
		return ctrl.Done(), errors.New("try again")
	}}
	w.put("x", "")
	m := w.embedWith(r, w.cluster.Config(), o, func(*manager.Manager) {})
	for _, j := range []*journal{&first, &second} {
		j.waitFor(t, "widget depth Inc", "widget depth Dec", "widget adds Inc", "widget retries Inc",
			"widget latency Observe", "widget work Observe", "widget unfinished Set", "widget longest Set")
	}
	if _, body := m.get("/metrics"); !strings.Contains(body, `workqueue_adds_total{controller="widget"`) {
		t.Error("the manager's own metrics lack the queue")
	}
}

// queueJournal is a workqueue.MetricsProvider that records each call of a metric.
type queueJournal struct{ *journal }

type journalMetric struct {
	journal *journal
	name    string
}

func (m journalMetric) Inc()            { m.journal.add("%s Inc", m.name) }
func (m journalMetric) Dec()            { m.journal.add("%s Dec", m.name) }
func (m journalMetric) Set(float64)     { m.journal.add("%s Set", m.name) }
func (m journalMetric) Observe(float64) { m.journal.add("%s Observe", m.name) }

func (q queueJournal) NewDepthMetric(queue string) workqueue.GaugeMetric {
	return journalMetric{q.journal, queue + " depth"}
}

func (q queueJournal) NewAddsMetric(queue string) workqueue.CounterMetric {
	return journalMetric{q.journal, queue + " adds"}
}

func (q queueJournal) NewRetriesMetric(queue string) workqueue.CounterMetric {
	return journalMetric{q.journal, queue + " retries"}
}

func (q queueJournal) NewLatencyMetric(queue string) workqueue.HistogramMetric {
	return journalMetric{q.journal, queue + " latency"}
}

func (q queueJournal) NewWorkDurationMetric(queue string) workqueue.HistogramMetric {
	return journalMetric{q.journal, queue + " work"}
}

func (q queueJournal) NewUnfinishedWorkSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return journalMetric{q.journal, queue + " unfinished"}
}

func (q queueJournal) NewLongestRunningProcessorSecondsMetric(queue string) workqueue.SettableGaugeMetric {
	return journalMetric{q.journal, queue + " longest"}
}
