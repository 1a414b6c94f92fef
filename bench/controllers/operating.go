package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

const handovers = 5

func (b *bench) operating(ctx context.Context, into *report.Report) error {
	var worst [2]float64
	for i, s := range []side{ours(), tuned()} {
		log.Printf("%s, handing over", s.name)
		err := b.withWidgets(ctx, b.objects, func(c *cluster, p *progress) (err error) {
			worst[i], err = c.handOver(ctx, s.with("--leader-elect"), p)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	into.Add(report.Figure{
		Work:   "a standby takes over",
		Unit:   "s",
		Ours:   worst[0],
		Peer:   &worst[1],
		Target: "1 s",
		Met:    worst[0] <= 1,
	})
	return b.diagnose(ctx, into)
}

// handOver returns the longest time from a leader's exit until a Widget that is created at that moment is ready.
func (c *cluster) handOver(ctx context.Context, s side, p *progress) (worst float64, err error) {
	leader, err := c.start(ctx, s)
	if err != nil {
		return 0, err
	}
	defer leader.Stop(syscall.SIGKILL)
	for i := range handovers {
		if _, err := settle(ctx, leader, c.bench.objects); err != nil {
			return 0, err
		}
		standby, err := c.start(ctx, s)
		if err != nil {
			return 0, err
		}
		defer standby.Stop(syscall.SIGKILL)
		// Either side campaigns once its caches are full, or sooner. The rest is for the peer's warm-up.
		if _, err := standby.WaitFor(ctx, "lease"); err != nil {
			return 0, err
		}
		time.Sleep(2 * time.Second)

		leader.Stop(syscall.SIGTERM)
		exited, name := time.Now(), fmt.Sprint("after-", i)
		if err := c.createWidget(ctx, name); err != nil {
			return 0, err
		}
		steps, err := p.waitForWidget(ctx, standby, name)
		if err != nil {
			return 0, err
		}
		worst, leader = max(worst, steps.readyAt.Sub(exited).Seconds()), standby
	}
	return worst, nil
}

// diagnose times a manager from its start until its log names what is missing.
func (b *bench) diagnose(ctx context.Context, into *report.Report) (err error) {
	c, err := b.emptyCluster(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	named := func(work string, words ...string) error {
		r, err := c.start(ctx, ours())
		if err != nil {
			return err
		}
		defer r.Stop(syscall.SIGKILL)
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		line, err := r.WaitFor(ctx, append(words, "level=ERROR")...)
		seconds := line.At.Sub(r.Started).Seconds()
		into.Add(report.Figure{Work: work, Unit: "s", Ours: seconds, Target: "5 s", Met: seconds <= 5})
		return err
	}
	if err := named("a missing CRD is named", "widgets", "CRD"); err != nil {
		return err
	}
	if err := c.installCRD(ctx); err != nil {
		return err
	}
	for _, verb := range []string{"list", "delete"} {
		if err := c.deny(ctx, verb, "configmaps"); err != nil {
			return err
		}
		if err := named("a missing permission to "+verb+" is named", verb, "configmaps", "config/rbac"); err != nil {
			return err
		}
	}
	return nil
}

// deny makes managers run with the generated rules, less one verb.
func (c *cluster) deny(ctx context.Context, verb, resource string) error {
	generated, err := stage.Rules(c.bench.project())
	if err != nil {
		return err
	}
	var rules []rbacv1.PolicyRule
	for _, rule := range generated {
		if slices.Contains(rule.Resources, resource) {
			rule.Verbs = slices.DeleteFunc(rule.Verbs, func(v string) bool { return v == verb })
		}
		rules = append(rules, rule)
	}
	user, err := c.User(ctx, "cannot-"+verb, rules...)
	if err != nil {
		return err
	}
	c.kubeconfig = filepath.Join(c.bench.scratch, "kubeconfig")
	return controlplane.WriteKubeconfig(c.kubeconfig, user)
}
