package main

import (
	"context"
	"fmt"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

// explaining converges with the history of `ctrlgen explain`, and without. The peer is the same manager with it off.
func (b *bench) explaining(ctx context.Context, into *report.Report) error {
	explains := ours().with("--debug-bind-address=127.0.0.1:0")
	explains.name += "-explaining"
	sides := []side{explains, ours()}
	var runs [2][]outcome
	for round := range b.runs {
		for turn := range sides {
			i := (round + turn) % len(sides) // neither is always the first
			o, err := b.convergeOnce(ctx, sides[i], b.objects)
			if err != nil {
				return fmt.Errorf("%s: %w", sides[i].name, err)
			}
			runs[i] = append(runs[i], o)
		}
	}
	add := func(work string, field func(outcome) float64) {
		on, off := median(runs[0], field), median(runs[1], field)
		into.Add(report.Figure{Work: work, Unit: "s", Ours: on, Peer: &off, Target: "within 5%", Met: on <= 1.05*off})
	}
	add(fmt.Sprintf("time to converge %d objects", b.objects), secondsOf)
	add("the controller's CPU time", cpuOf)
	return nil
}
