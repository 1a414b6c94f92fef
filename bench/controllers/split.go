package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/shop/pkg/generated/clientset/versioned"
)

// share is what one replica has done. Its heap is that above a replica with no objects.
type share struct{ reconciles, cpu, heap float64 }

// split has three replicas converge two namespaces each, beside one replica for all six.
func (b *bench) split(ctx context.Context, into *report.Report) error {
	sets := []string{"a,b", "c,d", "e,f"}
	each, err := b.convergeSets(ctx, sets)
	if err != nil {
		return err
	}
	all, err := b.convergeSets(ctx, []string{strings.Join(sets, ",")})
	if err != nil {
		return err
	}
	add := func(work, unit string, field func(share) float64) {
		into.Add(report.Figure{Work: work, Unit: unit, Ours: slices.Max(valuesOf(each, field)), Peer: new(field(all[0]))})
	}
	add("reconciles", "", func(s share) float64 { return s.reconciles })
	add("CPU time", "s", func(s share) float64 { return s.cpu })
	add("heap for the objects", "MB", func(s share) float64 { return s.heap / 1e6 })
	return nil
}

// convergeSets starts a replica for each list of namespaces, all with one lease name, and then spreads the objects evenly.
func (b *bench) convergeSets(ctx context.Context, sets []string) (shares []share, err error) {
	c, err := b.emptyCluster(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	namespaces := strings.Split(strings.Join(sets, ","), ",")
	err = errors.Join(c.installCRD(ctx), inParallel(ctx, len(namespaces), func(ctx context.Context, i int) error {
		_, err := c.kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaces[i]}}, metav1.CreateOptions{})
		return err
	}))
	if err != nil {
		return nil, err
	}

	var replicas []*replica.Replica
	var idle []share
	for _, set := range sets {
		r, err := c.start(ctx, ours().with("--leader-elect", "--namespace="+set))
		if err != nil {
			return nil, err
		}
		defer r.Stop(syscall.SIGKILL)
		if _, err := r.WaitFor(ctx, "Controller started"); err != nil {
			return nil, err
		}
		before, err := shareAtRest(ctx, r, 0)
		if err != nil {
			return nil, err
		}
		replicas, idle = append(replicas, r), append(idle, before)
	}

	n, shop := b.objects/len(namespaces)*len(namespaces), versioned.NewForConfigOrDie(c.Config()).ShopV1()
	err = inParallel(ctx, n, func(ctx context.Context, i int) error {
		_, err := shop.Widgets(namespaces[i%len(namespaces)]).Create(ctx, newWidget(widgetName(i)), metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, r := range replicas {
		after, err := shareAtRest(ctx, r, n/len(sets))
		if err != nil {
			return nil, fmt.Errorf("the replica for %s: %w", sets[i], err)
		}
		shares = append(shares, share{after.reconciles, after.cpu - idle[i].cpu, after.heap - idle[i].heap})
	}
	return shares, nil
}

func shareAtRest(ctx context.Context, r *replica.Replica, reconciles int) (s share, err error) {
	if s.reconciles, err = settle(ctx, r, reconciles); err != nil {
		return s, err
	}
	footprint, footprintErr := r.Footprint(ctx)
	m, err := r.Metrics(ctx)
	s.heap, s.cpu = footprint.HeapBytes, m.Sum("process_cpu_seconds_total")
	return s, errors.Join(footprintErr, err)
}
