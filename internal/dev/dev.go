// Package dev is the edit loop: it keeps a project's manager running on an API server while its source changes.
package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/moddiff"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Options configure Run.
type Options struct {
	// Kubeconfig and Context choose a real cluster. Default: with neither, a local API server is started, whatever the
	// environment says.
	Kubeconfig, Context string
	// ManagerArgs are added to the manager's command line. Default: none.
	ManagerArgs []string
	// Stdout gets the line that sets KUBECONFIG. Stderr gets the loop's messages. The manager inherits both.
	Stdout, Stderr *os.File
}

// loop is the state that lasts from one save to the next.
type loop struct {
	Options
	root    string
	scratch string
	// buildFlags are added to each go build.
	buildFlags []string
	cluster    *cluster
	watcher    *watcher
	// crds identifies the installed CRDs, and binary the running build.
	crds, binary digest
	// samples identifies the content that each sample had when it was applied.
	samples  map[string]digest
	manager  *process
	webhooks webhooks
	// debugAddress is where the manager answers `ctrlgen explain`.
	debugAddress string
}

// Run serves the project that holds the working directory, until ctx ends. No fault of the project ends it.
func Run(ctx context.Context, o Options) (err error) {
	l := &loop{Options: o, samples: map[string]digest{}}
	l.root, err = findRoot()
	if err != nil {
		return err
	}
	l.buildFlags = linkerFlags(ctx, l.root)
	l.scratch, err = os.MkdirTemp("", "ctrlgen-dev-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.scratch)) }()

	l.cluster, err = l.connect(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer func() { err = errors.Join(err, l.cluster.close()) }()
	defer l.withdrawDebugAddress()
	defer l.stopManager()
	l.sayf("the API server is at %s; for kubectl, in another terminal:", l.cluster.host)
	fmt.Fprintln(l.Stdout, exportLine("KUBECONFIG", l.cluster.kubeconfig))

	l.watcher = newWatcher(l.root)
	for {
		if err := l.refresh(ctx); err != nil && ctx.Err() == nil {
			fmt.Fprintln(l.Stderr, err)
			if l.manager.running() {
				l.sayf("the last good build keeps running; fix this and save")
			} else {
				l.sayf("fix this and save")
			}
		}
		changed := l.watcher.wait(ctx)
		if ctx.Err() != nil {
			l.sayf("stopping")
			return nil
		}
		l.sayf("%s changed", l.describe(changed))
	}
}

// refresh brings the generated files, the server and the manager up to date with the source.
func (l *loop) refresh(ctx context.Context) error {
	plan, err := l.generate(ctx)
	if err != nil {
		return err
	}
	// Building first keeps a failed build from leaving the old manager with new CRDs.
	binary := l.binary
	if plan.Manager != "" {
		binary, err = l.build(ctx, plan.Manager)
		if err != nil {
			return err
		}
	}
	crds, err := digestOf(plan.CRDs...)
	if err != nil {
		return err
	}
	restart := binary != l.binary || crds != l.crds || !l.manager.running()
	if crds != l.crds {
		if err := l.cluster.installCRDs(ctx, plan.CRDs); err != nil {
			return err
		}
		l.crds = crds
	}
	flags, err := l.installWebhooks(ctx)
	if err != nil {
		return err
	}
	hasWebhooks := l.webhooks.exist()
	if !hasWebhooks {
		l.applySamples(ctx)
	}

	state := "the manager is up to date"
	switch {
	case plan.Manager == "":
		l.stopManager()
		state = "there is no manager to run; `ctrlgen add controller KIND` writes one, or name your own as paths.manager in ctrlgen.yaml"
	case restart:
		l.stopManager()
		if err := l.startManager(flags); err != nil {
			return err
		}
		l.binary = binary
		state = fmt.Sprintf("the manager is running (process %d); save a file to restart it, Ctrl-C to stop", l.manager.cmd.Process.Pid)
	}
	if hasWebhooks { // the samples go through them
		l.awaitWebhooks(ctx)
		l.applySamples(ctx)
	}
	l.sayf("%s", state)
	return nil
}

func (l *loop) generate(ctx context.Context) (*generator.Plan, error) {
	plan, err := generator.Generate(ctx, generator.Options{})
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(l.Stderr, warning)
	}
	if err := plan.Apply(); err != nil {
		return nil, err
	}
	for _, change := range plan.Changes() {
		l.watcher.accept(filepath.Join(plan.Root, change.Path))
		if change.Once {
			l.sayf("created %s, which is yours to edit", change.Path)
		} else if filepath.Ext(change.Path) == ".mod" {
			for _, line := range moddiff.Describe(change.Old, change.New) {
				l.sayf("%s: %s", change.Path, line)
			}
		}
	}
	l.watcher.include(plan.CRDs)
	for _, step := range plan.NextSteps {
		l.sayf("next, %s", step)
	}
	return plan, nil
}

func (l *loop) sayf(format string, args ...any) {
	fmt.Fprintf(l.Stderr, "ctrlgen dev: %s\n", fmt.Sprintf(format, args...))
}

// describe names the first of some files, and counts the rest.
func (l *loop) describe(names []string) string {
	first := strings.TrimPrefix(names[0], l.root+string(filepath.Separator))
	if len(names) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(names)-1)
}

// findRoot finds the folder to watch without the generator's help, whose first run may fail.
func findRoot() (string, error) {
	start, err := os.Getwd()
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return "", err
	}
	root, ok := config.ProjectRoot(start)
	if !ok {
		const remedy = "run this inside a project, or start one with `ctrlgen init`"
		return "", fmt.Errorf("no go.mod in %s or above it\n\t%s", start, remedy)
	}
	return root, nil
}
