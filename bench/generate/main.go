// Command generate times `ctrlgen generate` beside upstream's tools, as whole processes that start with no output on disk.
// It fails if the two do not write the same clients. Run it in bench/.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
)

func main() {
	runs := flag.Int("runs", 8, "how many turns each side takes")
	release := flag.String("release", stage.ReleaseDir, "the `folder` of the first release, which make bench unpacks")
	only := flag.String("only", "", "run only the work whose name matches this regular expression, and save no figures")
	out := flag.String("out", "results", "the folder for the figures")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *runs, *release, *only, *out)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, runs int, release, only, out string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if runs < 2 {
		return errors.New("-runs must be at least 2")
	}
	b, err := newBench(ctx, runs, release)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	builtIn, err := b.builtInPackages(ctx)
	if err != nil {
		return err
	}

	const gateway = "sigs.k8s.io/gateway-api/apis/"
	hundredCRDs := work{name: "100 CRDs", files: crds(100), packages: []string{"crds"}, shareOfRelease: 0.5}
	speed := report.Report{Name: "generator", Peer: "upstream"}
	progress := report.Report{Name: "release", Peer: "the first release"}
	for _, w := range []work{
		{name: "one kind", files: goKinds(1), packages: []string{module + "/" + apiDir}, own: true, faster: 60},
		{name: "gateway-api", packages: []string{gateway + "v1", gateway + "v1alpha2", gateway + "v1beta1"}, faster: 30},
		{name: "k8s.io/api", packages: builtIn, faster: 20},
		hundredCRDs,
	} {
		if wanted.MatchString(w.name) {
			if err := errors.Join(b.besideUpstream(ctx, w, &speed), b.besideRelease(ctx, w, &progress)); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	growth := report.Report{Name: "growth", Peer: "a tenth of the input"}
	for _, pair := range [][2]work{
		{{name: "200 kinds", files: goKinds(200)}, {files: goKinds(20)}},
		{hundredCRDs, {files: crds(10), packages: []string{"crds"}}},
	} {
		if wanted.MatchString(pair[0].name) {
			if err := b.grow(ctx, pair[0], pair[1], &growth); err != nil {
				return fmt.Errorf("%s: %w", pair[0].name, err)
			}
		}
	}
	if len(progress.Figures)+len(growth.Figures) == 0 {
		return fmt.Errorf("no work matches %q: the names are those in docs/performance.md", only)
	}
	for _, r := range []report.Report{speed, progress, growth} {
		if err := r.Print(os.Stdout); err != nil {
			return err
		}
		if only != "" {
			continue // a part of a table must not replace the whole
		}
		if err := r.Save(out); err != nil {
			return err
		}
	}
	return nil
}
