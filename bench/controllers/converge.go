package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

// outcome is what it took to converge. The counts are for each object.
type outcome struct{ reconciles, writes, conflicts, seconds, cpu, serverCPU float64 }

func valuesOf[T any](runs []T, field func(T) float64) []float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, field(run))
	}
	return values
}

func median(runs []outcome, field func(outcome) float64) float64 {
	return report.Median(valuesOf(runs, field))
}

func reconcilesOf(o outcome) float64 { return o.reconciles }
func writesOf(o outcome) float64     { return o.writes }
func conflictsOf(o outcome) float64  { return o.conflicts }
func secondsOf(o outcome) float64    { return o.seconds }
func cpuOf(o outcome) float64        { return o.cpu }
func serverCPUOf(o outcome) float64  { return o.serverCPU }

// convergeOnce times a manager from its start until n waiting Widgets are ready. Its CPU time is that of its whole life.
func (b *bench) convergeOnce(ctx context.Context, s side, n int) (o outcome, err error) {
	err = b.withWidgets(ctx, n, func(c *cluster, p *progress) error {
		before, err := c.requests(ctx)
		if err != nil {
			return err
		}
		r, err := c.start(ctx, s)
		if err != nil {
			return err
		}
		defer r.Stop(syscall.SIGKILL)
		if _, err := p.waitForCount(ctx, r, 1); err != nil {
			return err
		}
		if err := b.saveProfile(ctx, r, "profile?seconds=10", s.name+".cpu"); err != nil {
			return err
		}
		done, err := p.waitForCount(ctx, r, n)
		if err != nil {
			return err
		}
		reconciles, err := settle(ctx, r, n)
		if err != nil {
			return err
		}
		if err := b.saveProfile(ctx, r, "allocs", s.name+".allocs"); err != nil {
			return err
		}
		state := r.Stop(syscall.SIGTERM)
		after, err := c.requests(ctx)
		if err != nil {
			return err
		}
		each := 1 / float64(n)
		o = outcome{
			reconciles: reconciles * each,
			writes:     (after.writes - before.writes) * each,
			conflicts:  (after.conflicts - before.conflicts) * each,
			seconds:    done.Sub(r.Started).Seconds(),
			cpu:        (state.UserTime() + state.SystemTime()).Seconds(),
			serverCPU:  after.cpu - before.cpu,
		}
		log.Printf("%s, %d objects: %.2f s, %.2f s of CPU, and %.2f s of the server's",
			s.name, n, o.seconds, o.cpu, o.serverCPU)
		return c.checkChildren(ctx, n)
	})
	return o, err
}

// checkChildren makes sure that a side did the whole work.
func (c *cluster) checkChildren(ctx context.Context, n int) error {
	list, err := c.kube.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	good := 0
	for _, child := range list.Items {
		owner := metav1.GetControllerOf(&child)
		if owner != nil && owner.Name == child.Name && child.Data["name"] == child.Name {
			good++
		}
	}
	if good != n {
		return fmt.Errorf("%d of %d Widgets have their ConfigMap", good, n)
	}
	return nil
}

// rounds lets every side converge once in each round, and returns the outcomes by side. It does so once for all parts.
func (b *bench) rounds(ctx context.Context) (map[string][]outcome, error) {
	if b.converged != nil {
		return b.converged, nil
	}
	runs := map[string][]outcome{}
	for round := range b.runs {
		for _, i := range report.Turns(round, len(b.converging)) {
			s := b.converging[i]
			o, err := b.convergeOnce(ctx, s, b.objects)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			runs[s.name] = append(runs[s.name], o)
		}
	}
	b.converged = runs
	return runs, nil
}

func (b *bench) converge(ctx context.Context, into *report.Report) error {
	runs, err := b.rounds(ctx)
	if err != nil {
		return err
	}
	untuned, err := b.convergeOnce(ctx, defaults(), b.objects)
	if err != nil {
		return err
	}
	figure := func(work, unit string, field func(outcome) float64) report.Figure {
		f := report.Paired(work, unit, valuesOf(runs[ours().name], field), valuesOf(runs[tuned().name], field))
		f.Default = new(field(untuned))
		return f
	}
	count := func(work string, field func(outcome) float64, want float64) {
		f := figure(work, "", field)
		misses := func(o outcome) bool { return math.Abs(field(o)-want) >= 0.005 }
		f.Target, f.Met = fmt.Sprint(want), !slices.ContainsFunc(runs[ours().name], misses)
		into.Add(f)
	}
	count("reconciles for each object", reconcilesOf, 1)
	count("writes for each object", writesOf, 3)
	count("conflicts for each object", conflictsOf, 0)
	into.Add(figure(fmt.Sprintf("time to converge %d objects", b.objects), "s", secondsOf).AtMost(1.05))
	into.Add(figure("the controller's CPU time", "s", cpuOf).AtMost(0.6))
	into.Add(figure("the API server's CPU time", "s", serverCPUOf).AtMost(1.05))
	return nil
}

// beside compares two of ctrlgen's own sides, which may differ by a twentieth.
func (b *bench) beside(one, other side) func(context.Context, *report.Report) error {
	return func(ctx context.Context, into *report.Report) error {
		runs, err := b.rounds(ctx)
		if err != nil {
			return err
		}
		figure := func(work string, field func(outcome) float64) report.Figure {
			return report.Paired(work, "s", valuesOf(runs[one.name], field), valuesOf(runs[other.name], field))
		}
		into.Add(figure(fmt.Sprintf("time to converge %d objects", b.objects), secondsOf).AtMost(1.05))
		into.Add(figure("the controller's CPU time", cpuOf).AtMost(1.05))
		// The server does the same work for both, so its time shows how fast the machine was.
		into.Add(figure("time for each CPU second of the server", func(o outcome) float64 { return o.seconds / o.serverCPU }).AtMost(1.05))
		into.Add(figure("CPU time for each of those", func(o outcome) float64 { return o.cpu / o.serverCPU }).AtMost(1.05))
		return nil
	}
}

func (b *bench) scale(ctx context.Context, into *report.Report) error {
	runs, err := b.rounds(ctx)
	if err != nil {
		return err
	}
	base := runs[ours().name]
	n := 10 * b.objects
	large, err := b.convergeOnce(ctx, ours(), n)
	if err != nil {
		return err
	}
	figure := func(what, unit string, ours, tenth float64) report.Figure {
		return report.Figure{Work: fmt.Sprintf("%s for each of %d objects", what, n), Unit: unit, Ours: ours, Peer: &tenth}
	}
	for _, f := range []report.Figure{
		figure("reconciles", "", large.reconciles, median(base, reconcilesOf)),
		figure("writes", "", large.writes, median(base, writesOf)),
	} {
		f.Target, f.Met = "the same, to a tenth", math.Abs(f.Ours-*f.Peer) < *f.Peer/10
		into.Add(f)
	}
	// These have no verdict, for one run's time varies by more than a tenth.
	into.Add(figure("time", "ms", 1e3*large.seconds/float64(n), 1e3*median(base, secondsOf)/float64(b.objects)))
	into.Add(figure("CPU time", "ms", 1e3*large.cpu/float64(n), 1e3*median(base, cpuOf)/float64(b.objects)))
	return nil
}

// backlog edits Widgets that are still waiting for their first reconcile. A change that gets the next free worker
// can be overtaken only by the reconciles that the workers had begun.
func (b *bench) backlog(ctx context.Context, into *report.Report) error {
	n := 10 * b.objects
	var overtaken, latency [2]float64
	for i, s := range []side{ours(), tuned()} {
		log.Printf("%s, behind %d keys", s.name, n)
		err := b.withWidgets(ctx, n, func(c *cluster, p *progress) error {
			r, err := c.start(ctx, s)
			if err != nil {
				return err
			}
			defer r.Stop(syscall.SIGKILL)
			if _, err := p.waitForCount(ctx, r, 10*workers); err != nil {
				return err
			}
			var counts, times []float64
			for _, pick := range rand.Perm(n)[:21] {
				name, sent := widgetName(pick), time.Now()
				patch := []byte(`{"spec":{"data":{"fresh":"yes"}}}`)
				if _, err := c.widgets.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
					return err
				}
				steps, err := p.waitForWidget(ctx, r, name)
				if err != nil {
					return err
				}
				if steps.edited { // or else its turn had come already
					counts = append(counts, float64(steps.countBegun-steps.countEdited))
					times = append(times, steps.readyAt.Sub(sent).Seconds()*1e3)
				}
			}
			if len(counts) == 0 {
				return fmt.Errorf("%s worked off the backlog too soon: raise -objects", s.name)
			}
			log.Printf("overtaken by %v", slices.Sorted(slices.Values(counts)))
			overtaken[i], latency[i] = report.Median(counts), report.Median(times)
			return nil
		})
		if err != nil {
			return err
		}
	}
	into.Add(report.Figure{
		Work: fmt.Sprintf("reconciles ahead of a change, of %d waiting", n), Ours: overtaken[0], Peer: &overtaken[1],
		Target: fmt.Sprintf("at most the %d workers'", workers), Met: overtaken[0] <= workers,
	})
	into.Add(report.Figure{Work: "from that change to its status", Unit: "ms", Ours: latency[0], Peer: &latency[1]})
	return nil
}
