// Command project measures what the author of a new project waits for: its first build, its first test, and the edit loop.
// Run it in bench/.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
)

type bench struct {
	coldRuns, saves int
	scratch         string
	// projects are those that this checkout and the first release have made.
	projects [2]project
}

// A project is a new one, with the command that has made it.
type project struct{ tool, dir string }

func main() {
	var b bench
	flag.IntVar(&b.coldRuns, "runs", 3, "how many turns each side takes with an empty build cache")
	flag.IntVar(&b.saves, "saves", 12, "how many turns each side takes in the edit loop")
	release := flag.String("release", stage.ReleaseDir, "the `folder` of the first release, which make bench unpacks")
	only := flag.String("only", "", "run only the parts that match this `expression`: dev, build, test")
	out := flag.String("out", "results", "the `folder` for the figures")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, *release, *only, *out)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, release, only, out string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(b.parts(), func(p part) bool { return wanted.MatchString(p.name) }) {
		return fmt.Errorf("no part matches %q: see -help", only)
	}
	if b.coldRuns < 2 || b.saves < 2 {
		return errors.New("-runs and -saves must be at least 2")
	}
	b.scratch, err = os.MkdirTemp("", "ctrlgen-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	for i, checkout := range []string{"..", release} {
		b.projects[i], err = newProject(ctx, checkout, filepath.Join(b.scratch, fmt.Sprint(i)))
		if err != nil {
			return err
		}
	}
	for _, part := range b.parts() {
		if !wanted.MatchString(part.name) {
			continue
		}
		r := report.Report{Name: part.name, Peer: part.peer}
		if err := part.measure(ctx, &r); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		if err := errors.Join(r.Print(os.Stdout), r.Save(out)); err != nil {
			return err
		}
	}
	return nil
}

// A part gives one table.
type part struct {
	name, peer string
	measure    func(context.Context, *report.Report) error
}

func (b *bench) parts() []part {
	return []part{
		{"dev", "the first release", b.editLoop},
		{"build", "controller-runtime", b.firstBuild},
		{"test", "the first release", b.firstTest},
	}
}

// newProject also runs its tests, so that no measurement includes a download.
func newProject(ctx context.Context, checkout, parent string) (project, error) {
	p := project{tool: filepath.Join(parent, "ctrlgen"), dir: filepath.Join(parent, "shop")}
	if err := stage.BuildTool(ctx, checkout, p.tool); err != nil {
		return p, err
	}
	scaffold := exec.CommandContext(ctx, p.tool, "init", "example.com/shop", "shop", "--kind", "Widget", "--group", "shop.example.com")
	if err := runIn(parent, scaffold); err != nil {
		return p, err
	}
	return p, runIn(p.dir, exec.CommandContext(ctx, "go", "test", "./..."))
}

func runIn(dir string, cmd *exec.Cmd) error {
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// takeTurns returns the seconds that measure gives for each turn of the sides 0 and 1.
func takeTurns(rounds int, measure func(side int) (float64, error)) ([2][]float64, error) {
	return report.TakeTurns(rounds, func(side int) (float64, error) {
		took, err := measure(side)
		if err == nil {
			log.Printf("%s: %.2f s", [2]string{"ctrlgen", "the other side"}[side], took)
		}
		return took, err
	})
}
