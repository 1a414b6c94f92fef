package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

// A stack is one side's server, on which each Widget has a Deployment, a Service and a Secret.
type stack struct {
	*cluster
	side     side
	progress *progress
	// generation is that of every Widget.
	generation int64
}

// upkeep is what a restart has cost, and a change of every spec after it.
type upkeep struct{ restartCPU, heap, restartWrites, changeSeconds, changeCPU float64 }

// roundsOnAServer limits how far a difference between two servers can pass for one between the sides.
const roundsOnAServer = 4

func (b *bench) settled(ctx context.Context, into *report.Report) error {
	var runs [2][]upkeep
	for done := 0; done < b.runs; done += roundsOnAServer {
		costs, err := b.onNewServers(ctx, min(roundsOnAServer, b.runs-done))
		if err != nil {
			return err
		}
		for i := range runs {
			runs[i] = append(runs[i], costs[i]...)
		}
	}
	figure := func(work, unit string, field func(upkeep) float64) report.Figure {
		return report.Paired(work, unit, valuesOf(runs[0], field), valuesOf(runs[1], field))
	}
	into.Add(figure(fmt.Sprintf("a restart over %d objects, CPU time", b.objects), "s", func(u upkeep) float64 { return u.restartCPU }).AtMost(0.6))
	into.Add(figure("the heap after it", "MB", func(u upkeep) float64 { return u.heap }).AtMost(0.6))
	writesOf := func(u upkeep) float64 { return u.restartWrites }
	writes := figure("its writes", "", writesOf)
	writes.Target, writes.Met = "0", slices.Max(valuesOf(runs[0], writesOf)) == 0
	into.Add(writes)
	into.Add(figure("a change of every spec, time", "s", func(u upkeep) float64 { return u.changeSeconds }).AtMost(1))
	into.Add(figure("the same, CPU time", "s", func(u upkeep) float64 { return u.changeCPU }).AtMost(0.7))
	return nil
}

// onNewServers gives each side a server, and has them take turns.
func (b *bench) onNewServers(ctx context.Context, rounds int) (costs [2][]upkeep, err error) {
	err = b.withStack(ctx, side{name: "ctrlgen-stack", dir: "bench/shop/cmd/stack"}, func(ours *stack) error {
		return b.withStack(ctx, tuned().with("--stack"), func(peer *stack) (err error) {
			costs, err = report.TakeTurns(rounds, func(i int) (upkeep, error) { return [2]*stack{ours, peer}[i].turn(ctx) })
			return err
		})
	})
	return costs, err
}

func (s *stack) turn(ctx context.Context) (upkeep, error) {
	cost, err := s.restartAndChange(ctx)
	if err != nil {
		return cost, fmt.Errorf("%s: %w", s.side.name, err)
	}
	log.Printf("%s: %+.2f", s.side.name, cost)
	return cost, nil
}

// withStack calls fn once a side has converged, and stopped.
func (b *bench) withStack(ctx context.Context, s side, fn func(*stack) error) error {
	return b.withWidgets(ctx, b.objects, func(c *cluster, p *progress) error {
		r, err := c.start(ctx, s)
		if err != nil {
			return err
		}
		_, err = p.waitForGeneration(ctx, r, 1, b.objects)
		r.Stop(syscall.SIGTERM)
		if err != nil {
			return err
		}
		return fn(&stack{cluster: c, side: s, progress: p, generation: 1})
	})
}

func (s *stack) restartAndChange(ctx context.Context) (cost upkeep, err error) {
	n := s.bench.objects
	before, err := s.requests(ctx)
	if err != nil {
		return cost, err
	}
	r, err := s.start(ctx, s.side)
	if err != nil {
		return cost, err
	}
	defer r.Stop(syscall.SIGKILL)
	if cost.restartCPU, err = cpuAtRest(ctx, r, n); err != nil {
		return cost, err
	}
	if err := s.bench.saveProfile(ctx, r, "allocs", s.side.name+".restart.allocs"); err != nil {
		return cost, err
	}
	footprint, err := r.Footprint(ctx)
	if err != nil {
		return cost, err
	}
	after, err := s.requests(ctx)
	if err != nil {
		return cost, err
	}
	cost.heap, cost.restartWrites = footprint.HeapBytes/1e6, after.writes-before.writes

	cpuBefore, err := cpuAtRest(ctx, r, n) // the footprint has cost some
	if err != nil {
		return cost, err
	}
	if cost.changeSeconds, err = s.changeAll(ctx, r); err != nil {
		return cost, err
	}
	cpuAfter, err := cpuAtRest(ctx, r, 2*n)
	if err != nil {
		return cost, err
	}
	cost.changeCPU = cpuAfter - cpuBefore
	return cost, s.checkChange(ctx, after)
}

// changeAll gives every Widget a new image, and returns the seconds until all are ready again.
func (s *stack) changeAll(ctx context.Context, r *replica.Replica) (float64, error) {
	n, start := s.bench.objects, time.Now()
	s.generation++
	patch := fmt.Appendf(nil, `{"spec": {"data": {"image": %q}}}`, s.image())
	err := inParallel(ctx, n, func(ctx context.Context, i int) error {
		_, err := s.widgets.Patch(ctx, widgetName(i), types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	if err != nil {
		return 0, err
	}
	done, err := s.progress.waitForGeneration(ctx, r, s.generation, n)
	return done.Sub(start).Seconds(), err
}

func (s *stack) image() string { return fmt.Sprint("example.com/shop:", s.generation) }

// checkChange makes sure that a side did the whole work, and that the server counts writes.
func (s *stack) checkChange(ctx context.Context, before requests) error {
	after, countErr := s.requests(ctx)
	deployments, deploymentsErr := s.kube.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	services, servicesErr := s.kube.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
	secrets, secretsErr := s.kube.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
	if err := errors.Join(countErr, deploymentsErr, servicesErr, secretsErr); err != nil {
		return err
	}
	n := s.bench.objects
	changed := slices.DeleteFunc(deployments.Items, func(d appsv1.Deployment) bool { return d.Spec.Template.Spec.Containers[0].Image != s.image() })
	if len(changed) != n || len(services.Items) < n || len(secrets.Items) < n {
		return fmt.Errorf("%d Widgets have %d changed Deployments, %d Services and %d Secrets", n, len(changed), len(services.Items), len(secrets.Items))
	}
	if writes := after.writes - before.writes; writes < float64(3*n) {
		return fmt.Errorf("the server has counted %v writes for the specs, Deployments and statuses of %d Widgets", writes, n)
	}
	return nil
}

// cpuAtRest returns the CPU time that a manager has had when it rests after some reconciles.
func cpuAtRest(ctx context.Context, r *replica.Replica, reconciles int) (float64, error) {
	if _, err := settle(ctx, r, reconciles); err != nil {
		return 0, err
	}
	m, err := r.Metrics(ctx)
	return m.Sum("process_cpu_seconds_total"), err
}
