// Corpus runs ctrlgen on real CRDs. For each project it generates and builds everything, and round-trips the
// project's examples and objects filled from its schemas. Run it from the repository:
//
//	go run ./internal/cmd/corpus FOLDER [PROJECT...]
//
// FOLDER holds <project>/crds and <project>/examples.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
)

const (
	randomObjects = 5
	shownFaults   = 20
	row           = "%-30s %5v %9v %7v %9v %9v %8v  %s\n"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New("name a folder that holds <project>/crds and <project>/examples")
	}
	folder, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fmt.Errorf("%w; name a folder that holds <project>/crds and <project>/examples", err)
	}
	work, err := os.MkdirTemp("", "ctrlgen-corpus-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	ctrlgen := filepath.Join(work, "ctrlgen.exe")
	if _, err := command(ctx, "", "go", "build", "-o", ctrlgen, "github.com/ctrlgen/ctrlgen/cmd/ctrlgen"); err != nil {
		return err
	}

	// All are generated before any is checked, because Linux counts this process's memory into that of its children.
	var projects []*project
	for _, entry := range entries {
		p := &project{
			name:   entry.Name(),
			source: filepath.Join(folder, entry.Name()),
			dir:    filepath.Join(work, entry.Name()),
		}
		chosen := len(args) == 1 || slices.Contains(args[1:], p.name)
		if _, err := os.Stat(filepath.Join(p.source, "crds")); err == nil && chosen {
			p.err = p.generate(ctx, ctrlgen)
			projects = append(projects, p)
		}
	}
	if len(projects) == 0 {
		return fmt.Errorf("%s holds no such project", folder)
	}
	return checkAll(ctx, projects)
}

func checkAll(ctx context.Context, projects []*project) error {
	fmt.Printf(row, "project", "CRDs", "examples", "filled", "generate", "peak MB", "warnings", "result")
	var failures []error
	total := 0
	for _, p := range projects {
		if p.err == nil {
			p.err = p.check(ctx)
		}
		result := "ok"
		if p.err != nil {
			result, failures = "FAILED", append(failures, fmt.Errorf("%s: %w", p.name, p.err))
		}
		fmt.Printf(row, p.name, p.crds, p.examples, p.filled, p.elapsed.Round(10*time.Millisecond), p.peak>>20,
			p.warnings, result)
		for _, refusal := range p.refused {
			fmt.Println("  left out, as no API server would store it:", refusal)
		}
		total += p.crds
	}
	if len(failures) == 0 {
		fmt.Printf("all %d CRDs generate, build and round-trip\n", total)
	}
	return errors.Join(failures...)
}

// project is one folder of the corpus, with what became of it.
type project struct {
	name, source, dir                string
	crds, examples, filled, warnings int
	refused                          []string
	elapsed                          time.Duration
	peak                             int64
	err                              error
}

func (p *project) generate(ctx context.Context, ctrlgen string) error {
	if err := roundtrip.NewModule(ctx, p.dir); err != nil {
		return err
	}
	crds := filepath.Join(p.source, "crds")
	start := time.Now()
	done, err := command(ctx, p.dir, ctrlgen, "generate", crds)
	if err != nil {
		return err
	}
	p.elapsed, p.peak, p.warnings = time.Since(start), peakMemory(done.state), strings.Count(done.output, ": warning: ")
	_, err = command(ctx, p.dir, ctrlgen, "generate", "--check", crds)
	return err
}

func (p *project) check(ctx context.Context) error {
	cases, err := p.collect()
	if err != nil {
		return err
	}
	if _, err := command(ctx, p.dir, "go", "build", "./..."); err != nil {
		return err
	}
	faults, err := roundtrip.Check(ctx, p.dir, cases)
	if len(faults) > 0 {
		return fmt.Errorf("%d changes, among them:\n\t%s",
			len(faults), strings.Join(faults[:min(len(faults), shownFaults)], "\n\t"))
	}
	return err
}

type finished struct {
	output string
	state  *os.ProcessState
}

func command(ctx context.Context, dir, name string, args ...string) (finished, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%.4000s", filepath.Base(name), strings.Join(args, " "), err, output)
	}
	return finished{string(output), cmd.ProcessState}, err
}
