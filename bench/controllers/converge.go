package main

import (
	"context"
	"fmt"
	"log"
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

func median(runs []outcome, field func(outcome) float64) float64 {
	var values []float64
	for _, o := range runs {
		values = append(values, field(o))
	}
	return report.Median(values)
}

func reconcilesOf(o outcome) float64 { return o.reconciles }
func writesOf(o outcome) float64     { return o.writes }
func secondsOf(o outcome) float64    { return o.seconds }
func cpuOf(o outcome) float64        { return o.cpu }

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

func (b *bench) converge(ctx context.Context, into *report.Report) error {
	// The sides take turns, so that a change in the machine's load hits them alike.
	var runs [3][]outcome
	for range b.runs {
		for i, s := range []side{ours(), tuned(), defaults()} {
			o, err := b.convergeOnce(ctx, s, b.objects)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			runs[i] = append(runs[i], o)
		}
	}
	b.converged = runs[0]
	add := func(work, unit string, field func(outcome) float64, target string, met func(ours, peer float64) bool) {
		f := report.Figure{
			Work:    work,
			Unit:    unit,
			Ours:    median(runs[0], field),
			Peer:    new(median(runs[1], field)),
			Default: new(median(runs[2], field)),
			Target:  target,
		}
		f.Met = met(f.Ours, *f.Peer)
		into.Add(f)
	}
	add("reconciles for each object", "", reconcilesOf, "1.0", func(ours, _ float64) bool { return ours < 1.005 })
	add("writes for each object", "", writesOf, "3", func(ours, _ float64) bool { return ours < 3.005 })
	add("conflicts for each object", "", func(o outcome) float64 { return o.conflicts }, "0",
		func(ours, _ float64) bool { return ours == 0 })
	add(fmt.Sprintf("time to converge %d objects", b.objects), "s", secondsOf, "no longer",
		func(ours, peer float64) bool { return ours <= peer })
	add("the controller's CPU time", "s", cpuOf, "0.7", func(ours, peer float64) bool { return ours <= 0.7*peer })
	add("the API server's CPU time", "s", func(o outcome) float64 { return o.serverCPU }, "",
		func(_, _ float64) bool { return true })
	return nil
}

func (b *bench) scale(ctx context.Context, into *report.Report) error {
	if b.converged == nil {
		o, err := b.convergeOnce(ctx, ours(), b.objects)
		if err != nil {
			return err
		}
		b.converged = []outcome{o}
	}
	n := 10 * b.objects
	large, err := b.convergeOnce(ctx, ours(), n)
	if err != nil {
		return err
	}
	add := func(what, unit string, ours, tenth float64) {
		into.Add(report.Figure{
			Work: fmt.Sprintf("%s for each of %d objects", what, n), Unit: unit, Ours: ours, Peer: &tenth,
			Target: "the same, to a tenth", Met: ours <= 1.1*tenth,
		})
	}
	add("reconciles", "", large.reconciles, median(b.converged, reconcilesOf))
	add("writes", "", large.writes, median(b.converged, writesOf))
	add("time", "ms", 1e3*large.seconds/float64(n), 1e3*median(b.converged, secondsOf)/float64(b.objects))
	add("CPU time", "ms", 1e3*large.cpu/float64(n), 1e3*median(b.converged, cpuOf)/float64(b.objects))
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
