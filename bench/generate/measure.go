package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
	"github.com/ctrlgen/ctrlgen/internal/reference"
)

const module = "example.com/shop"

// The binaries of this checkout and of the first release.
const (
	ourTool      = "ctrlgen"
	releasedTool = "ctrlgen-released"
)

type bench struct {
	runs int
	// scratch holds the tools' binaries and the module that is generated into.
	scratch      string
	gomod, gosum string
}

func newBench(ctx context.Context, runs int, release string) (*bench, error) {
	b := &bench{runs: runs}
	var err error
	b.gomod, b.gosum, err = moduleFiles()
	if err != nil {
		return nil, fmt.Errorf("run this in bench/: %w", err)
	}
	b.scratch, err = os.MkdirTemp("", "ctrlgen-bench-")
	if err != nil {
		return nil, err
	}
	tools := append(reference.Tools(), "k8s.io/code-generator/cmd/deepcopy-gen", "k8s.io/code-generator/cmd/register-gen",
		"sigs.k8s.io/controller-tools/cmd/controller-gen")
	_, err = command(ctx, ".", "go", slices.Concat([]string{"build", "-o", b.scratch}, tools)...)
	if err == nil {
		err = stage.BuildTool(ctx, "..", filepath.Join(b.scratch, ourTool))
	}
	if err == nil {
		err = stage.BuildTool(ctx, release, filepath.Join(b.scratch, releasedTool))
	}
	if err != nil {
		os.RemoveAll(b.scratch)
	}
	return b, err
}

// moduleFiles returns this module's go.mod and go.sum, made fit for a module elsewhere.
func moduleFiles() (gomod, gosum string, err error) {
	content, err := os.ReadFile("go.mod")
	if err != nil {
		return "", "", err
	}
	file, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		return "", "", err
	}
	checkout, err := filepath.Abs("..")
	if err != nil {
		return "", "", err
	}
	if err := file.AddModuleStmt(module); err != nil {
		return "", "", err
	}
	if err := file.AddReplace("github.com/ctrlgen/ctrlgen", "", checkout, ""); err != nil {
		return "", "", err
	}
	sums, err := os.ReadFile("go.sum")
	return string(modfile.Format(file.Syntax)), string(sums), err
}

// builtInPackages returns the packages of k8s.io/api that have clients.
func (b *bench) builtInPackages(ctx context.Context) ([]string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.ImportPath}}\t{{.Dir}}", "k8s.io/api/...").Output()
	if err != nil {
		return nil, fmt.Errorf("go list k8s.io/api/...: %w", err)
	}
	var packages []string
	for line := range strings.Lines(string(out)) {
		importPath, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		files, _ := filepath.Glob(filepath.Join(dir, "types*.go"))
		if slices.ContainsFunc(files, func(name string) bool {
			content, _ := os.ReadFile(name)
			return strings.Contains(string(content), "// +genclient\n")
		}) {
			packages = append(packages, importPath)
		}
	}
	return packages, nil
}

// measurements are those of one side's turns, with the clients that the last has written.
type measurements struct {
	seconds, megabytes []float64
	clients            map[string][]byte
}

func (b *bench) takeTurns(ctx context.Context, runs int, ours, other side) (turns [2]measurements, err error) {
	for round := range runs {
		for _, i := range report.Turns(round, 2) {
			if err := b.measure(ctx, [2]side{ours, other}[i], &turns[i]); err != nil {
				return turns, err
			}
			// Only the last output is read, since a child's peak memory is never less than this process's.
			if round == runs-1 {
				turns[i].clients, err = reference.Read(b.moduleDir(), "applyconfiguration", "clientset", "listers", "informers")
			}
			if err != nil {
				return turns, err
			}
		}
	}
	return turns, nil
}

// measure runs a side's commands one after another in a fresh module. Memory is that of the largest process.
func (b *bench) measure(ctx context.Context, s side, into *measurements) error {
	dir := b.moduleDir()
	if err := b.freshModule(dir, s.work); err != nil {
		return err
	}
	peak, start := 0.0, time.Now()
	for _, line := range s.commands {
		state, err := command(ctx, dir, filepath.Join(b.scratch, line[0]), line[1:]...)
		if err != nil {
			return err
		}
		peak = max(peak, peakMegabytes(state))
	}
	into.seconds, into.megabytes = append(into.seconds, time.Since(start).Seconds()), append(into.megabytes, peak)
	return nil
}

func (b *bench) moduleDir() string { return filepath.Join(b.scratch, "module") }

func (b *bench) freshModule(dir string, w work) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, files := range []map[string]string{{"go.mod": b.gomod, "go.sum": b.gosum}, w.files} {
		for name, content := range files {
			name = filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
				return err
			}
			if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
				return err
			}
		}
	}
	return nil
}

func command(ctx context.Context, dir, name string, args ...string) (*os.ProcessState, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", filepath.Base(name), err, out)
	}
	return cmd.ProcessState, nil
}

func peakMegabytes(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts in bytes
		peak *= 1024
	}
	return peak / 1e6
}
