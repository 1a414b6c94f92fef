package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
)

// A kind of fault. inject reports whether the fault took effect. One that did not is not counted, and is tried again.
type kind struct {
	name string
	// slow kinds take seconds, and come only as often as they must.
	slow bool
	// alone kinds are slow, run with no other fault and no churn, and end in an audit. The next edit would hide what
	// they break.
	alone bool
	// A fatal kind ends a replica. A steady one needs the leader to live, since it leaves a status unsaved.
	fatal, steady bool
	inject        injector
}

type injector func(*world, context.Context, *rand.Rand) bool

func kinds() []kind {
	return []kind{
		{name: "kill -9", slow: true, fatal: true, inject: signalling(syscall.SIGKILL)},
		{name: "SIGTERM", slow: true, fatal: true, inject: signalling(syscall.SIGTERM)},
		{name: "deleted lease", slow: true, fatal: true, inject: (*world).deleteLease},
		{name: "API server restart", slow: true, inject: (*world).restartServer},
		{name: "partition", slow: true, inject: (*world).partition},
		{name: "unserved version", slow: true, inject: (*world).unserveVersion},
		{name: "revoked role", slow: true, inject: (*world).revokeRole},
		{name: "failed watch", slow: true, inject: (*world).failWatch},
		{name: "expired page", slow: true, inject: (*world).expirePage},
		{name: "unreadable order", slow: true, inject: (*world).spoilOrder},
		{name: "etcd restore", alone: true, inject: auditing((*world).restoreEtcd)},
		{name: "new default", alone: true, inject: auditing((*world).addDefault)},
		{name: "revoked status", alone: true, steady: true, inject: auditing((*world).revokeStatus)},
		{name: "denied status", alone: true, steady: true, inject: auditing((*world).denyStatus)},
		{name: "oversized status", alone: true, steady: true, inject: auditing((*world).oversizeStatus)},
		{name: "dropped reply", inject: spoiling(requests(), drop)},
		{name: "delayed reply", inject: spoiling(requests(), delay)},
		{name: "401", inject: spoiling(requests(), status(http.StatusUnauthorized))},
		{name: "409", inject: spoiling(patches(), status(http.StatusConflict))},
		{name: "429", inject: spoiling(requests(), status(http.StatusTooManyRequests))},
		{name: "500", inject: spoiling(requests(), status(http.StatusInternalServerError))},
		{name: "502", inject: spoiling(requests(), badGateway)},
		{name: "false 404", inject: (*world).answerNotFound},
		{name: "expired watch", inject: (*world).expireWatch},
		{name: "cut watch", inject: (*world).cutWatch},
		{name: "lagging watch", inject: (*world).delayWatch},
		{name: "panic", inject: (*world).trap},
	}
}

// chooseKinds returns the kinds in a list with commas, or all for an empty one.
func chooseKinds(list string) ([]kind, error) {
	if list == "" {
		return kinds(), nil
	}
	var chosen []kind
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(kindNames(), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("-kinds has %q, and each must be one of %q", name, kindNames())
		}
		chosen = append(chosen, kinds()[i])
	}
	return chosen, nil
}

func kindNames() (names []string) {
	for _, k := range kinds() {
		names = append(names, k.name)
	}
	return names
}

// least is how often the kind must come. One that stops everything else comes a quarter as often as the others.
func (k kind) least(each int) int {
	if k.alone {
		return (each + 3) / 4
	}
	return each
}

// A fault is one step of the plan. Its seed decides its target and its length.
type fault struct {
	kind
	seed uint64
}

// A plan has the faults of the three rounds.
type plan struct{ failover, warmUp, endurance []fault }

// newPlan deals each kind its least number of faults, and the rest of the total to the quick kinds, if there are any.
func newPlan(seed uint64, chosen []kind, total, each int) (*plan, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	var deck []kind
	for _, k := range chosen {
		deck = append(deck, slices.Repeat([]kind{k}, k.least(max(each, 0)))...)
	}
	if each < 0 || total < len(deck) {
		return nil, fmt.Errorf("%d faults cannot hold %d of each of %d kinds: raise -faults or lower -each",
			total, each, len(chosen))
	}
	fillers := slices.DeleteFunc(slices.Clone(chosen), func(k kind) bool { return k.slow || k.alone })
	if len(fillers) == 0 {
		fillers = chosen
	}
	for len(deck) < total {
		deck = append(deck, fillers[random.IntN(len(fillers))])
	}

	p := new(plan)
	dealt := map[string]int{}
	for _, k := range deck {
		rounds := []*[]fault{&p.failover, &p.endurance, &p.failover, &p.warmUp, &p.failover, &p.endurance}
		switch {
		case k.fatal:
			rounds = []*[]fault{&p.failover}
		case k.steady:
			rounds = []*[]fault{&p.warmUp, &p.endurance, &p.endurance}
		case k.alone: // The first meets a leader that lives on, for a new process has nothing to unlearn.
			rounds = []*[]fault{&p.warmUp, &p.failover, &p.endurance}
		}
		round := rounds[dealt[k.name]%len(rounds)]
		dealt[k.name]++
		*round = append(*round, fault{k, random.Uint64()})
	}
	for _, round := range [][]fault{p.failover, p.warmUp, p.endurance} {
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	}
	return p, nil
}
