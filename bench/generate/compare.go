package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/internal/reference"
)

// work is one input.
type work struct {
	name     string
	files    map[string]string
	packages []string
	// own is true if the packages are the module's, so that deep copies, registration and CRDs are made too.
	own bool
	// faster is the target beside upstream. It is 0 for an input that upstream does not take.
	faster float64
	// shareOfRelease is the target beside the first release, if there is one.
	shareOfRelease float64
}

// A side is an input, and the commands that generate from it.
type side struct {
	work
	commands [][]string
}

func (w work) with(tool string) side {
	return side{w, [][]string{append([]string{tool, "generate"}, w.packages...)}}
}

func (w work) withUpstream() side {
	commands := reference.Commands(module, w.packages)
	if w.own {
		commands = append([][]string{
			{"deepcopy-gen", "--output-file", "zz_generated.deepcopy.go", w.packages[0]},
			{"register-gen", "--output-file", "zz_generated.register.go", w.packages[0]},
			{"controller-gen", "crd", "paths=" + w.packages[0], "output:crd:dir=config/crd"},
		}, commands...)
	}
	return side{w, commands}
}

// figures compares the turns of two sides.
func figures(name string, turns [2]measurements) (time, memory report.Figure) {
	return report.Paired(name+", time", "s", turns[0].seconds, turns[1].seconds),
		report.Paired(name+", peak memory", "MB", turns[0].megabytes, turns[1].megabytes)
}

func (b *bench) besideUpstream(ctx context.Context, w work, into *report.Report) error {
	if w.faster == 0 {
		return nil
	}
	log.Printf("timing %s, beside upstream", w.name)
	turns, err := b.takeTurns(ctx, b.runs, w.with(ourTool), w.withUpstream())
	if err != nil {
		return err
	}
	if err := reference.Compare(withoutConfigurations(turns[1].clients), withoutConfigurations(turns[0].clients)); err != nil {
		return err
	}
	time, memory := figures(w.name, turns)
	time = time.AtMost(1 / w.faster)
	time.Target = fmt.Sprintf("%g times faster", w.faster)
	memory.Target, memory.Met = "under 400 MB", slices.Max(turns[0].megabytes) < 400
	into.Add(time)
	into.Add(memory)
	return nil
}

// withoutConfigurations leaves out the apply configurations, which the generator's tests compare. Upstream is timed without an
// OpenAPI document, so its own lack the Extract functions, and ours send an empty list where the type does.
func withoutConfigurations(clients map[string][]byte) map[string][]byte {
	maps.DeleteFunc(clients, func(name string, _ []byte) bool { return strings.HasPrefix(name, "applyconfiguration/") })
	return clients
}

// besideRelease takes more turns, since the sides differ less.
func (b *bench) besideRelease(ctx context.Context, w work, into *report.Report) error {
	log.Printf("timing %s, beside the first release", w.name)
	runs := 4 * b.runs
	if w.shareOfRelease != 0 {
		runs = b.runs
	}
	turns, err := b.takeTurns(ctx, runs, w.with(ourTool), w.with(releasedTool))
	if err != nil {
		return err
	}
	if ours, released := len(turns[0].clients), len(turns[1].clients); ours != released || ours == 0 {
		return fmt.Errorf("this checkout has written %d files of clients, and the release %d", ours, released)
	}
	time, memory := figures(w.name, turns)
	if w.shareOfRelease != 0 {
		time, memory = time.AtMost(w.shareOfRelease), memory.AtMost(w.shareOfRelease)
	}
	into.Add(time)
	into.Add(memory)
	return nil
}

func (b *bench) grow(ctx context.Context, large, small work, into *report.Report) error {
	log.Printf("timing %s, beside a tenth", large.name)
	turns, err := b.takeTurns(ctx, b.runs, large.with(ourTool), small.with(ourTool))
	if err != nil {
		return err
	}
	time, memory := figures(large.name, turns)
	into.Add(time.AtMost(10))
	into.Add(memory.AtMost(10))
	return nil
}
