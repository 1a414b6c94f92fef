// Command generate times `ctrlgen generate` beside upstream's tools, as whole processes that start with no output on disk.
// It fails if the two do not write the same clients. Run it in bench/.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/internal/reference"
)

func main() {
	runs := flag.Int("runs", 3, "how often each side runs; the median counts")
	only := flag.String("only", "", "run only the work whose name matches this regular expression")
	out := flag.String("out", "results", "the folder for the figures")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *runs, *only, *out)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, runs int, only, out string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	b, err := newBench(ctx, runs)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	builtIn, err := b.builtInPackages(ctx)
	if err != nil {
		return err
	}

	const gateway = "sigs.k8s.io/gateway-api/apis/"
	speed := report.Report{Name: "generator", Peer: "upstream"}
	for _, w := range []work{
		{name: "one kind", files: goKinds(1), packages: []string{module + "/" + apiDir}, own: true, faster: 20},
		{name: "gateway-api", packages: []string{gateway + "v1", gateway + "v1alpha2", gateway + "v1beta1"}, faster: 10},
		{name: "k8s.io/api", packages: builtIn, faster: 10},
	} {
		if wanted.MatchString(w.name) {
			if err := b.compare(ctx, w, &speed); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	growth := report.Report{Name: "growth", Peer: "a tenth of the input"}
	for _, pair := range [][2]work{
		{{name: "200 kinds", files: goKinds(200)}, {files: goKinds(20)}},
		{{name: "100 CRDs", files: crds(100), packages: []string{"crds"}}, {files: crds(10), packages: []string{"crds"}}},
	} {
		if wanted.MatchString(pair[0].name) {
			if err := b.grow(ctx, pair[0], pair[1], &growth); err != nil {
				return fmt.Errorf("%s: %w", pair[0].name, err)
			}
		}
	}
	for _, r := range []report.Report{speed, growth} {
		if err := r.Print(os.Stdout); err != nil {
			return err
		}
		if err := r.Save(out); err != nil {
			return err
		}
	}
	return nil
}

// work is one input.
type work struct {
	name     string
	files    map[string]string
	packages []string
	// own is true if the packages are the module's, so that deep copies, registration and CRDs are made too.
	own    bool
	faster float64
}

func (w work) ours() [][]string {
	return [][]string{append([]string{"ctrlgen", "generate"}, w.packages...)}
}

func (w work) upstream() [][]string {
	commands := reference.Commands(module, w.packages)
	if w.own {
		commands = append([][]string{
			{"deepcopy-gen", "--output-file", "zz_generated.deepcopy.go", w.packages[0]},
			{"register-gen", "--output-file", "zz_generated.register.go", w.packages[0]},
			{"controller-gen", "crd", "paths=" + w.packages[0], "output:crd:dir=config/crd"},
		}, commands...)
	}
	return commands
}

func (b *bench) compare(ctx context.Context, w work, into *report.Report) error {
	log.Printf("timing %s", w.name)
	ours, err := b.measure(ctx, w, w.ours())
	if err != nil {
		return err
	}
	upstream, err := b.measure(ctx, w, w.upstream())
	if err != nil {
		return err
	}
	if err := reference.Compare(upstream.clients, ours.clients); err != nil {
		return err
	}
	into.Add(report.Figure{
		Work: w.name + ", time", Unit: "s", Ours: ours.seconds, Peer: &upstream.seconds,
		Target: fmt.Sprintf("%g times faster", w.faster), Met: ours.seconds*w.faster <= upstream.seconds,
	})
	into.Add(report.Figure{
		Work: w.name + ", peak memory", Unit: "MB", Ours: ours.megabytes, Peer: &upstream.megabytes,
		Target: "under 400 MB", Met: ours.megabytes < 400,
	})
	return nil
}

func (b *bench) grow(ctx context.Context, large, small work, into *report.Report) error {
	log.Printf("timing %s", large.name)
	tenth, err := b.measure(ctx, small, small.ours())
	if err != nil {
		return err
	}
	whole, err := b.measure(ctx, large, large.ours())
	if err != nil {
		return err
	}
	const target = "at most 10 times"
	into.Add(report.Figure{
		Work:   large.name + ", time",
		Unit:   "s",
		Ours:   whole.seconds,
		Peer:   &tenth.seconds,
		Target: target,
		Met:    whole.seconds <= 10*tenth.seconds,
	})
	into.Add(report.Figure{
		Work:   large.name + ", peak memory",
		Unit:   "MB",
		Ours:   whole.megabytes,
		Peer:   &tenth.megabytes,
		Target: target,
		Met:    whole.megabytes <= 10*tenth.megabytes,
	})
	return nil
}
