package gomod

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/release"
)

// Outcome is what a run is about to do to a project's files.
type Outcome struct {
	Files []emit.File
	// Removed are the paths that go unless Files has them.
	Removed []string
	// WithRuntime is true if the copy of the runtime is among the run's outputs. Otherwise it is enough that the
	// loader has seen it.
	WithRuntime bool
}

// Supply adds to go.mod and go.sum what the rendered files import, or names the command that does.
func (m *Module) Supply(
	ctx context.Context,
	proj *project.Project,
	outcome Outcome,
	probe *Probe,
	diags *diag.List,
) (emit.Result, error) {
	var result emit.Result
	written := importsOfWritten(proj, outcome.Files)
	var removed []string
	for _, name := range outcome.Removed {
		removed = append(removed, proj.Abs(name))
	}
	if err := m.expect(written, removed); err != nil {
		return result, err
	}

	var err error
	result.NextSteps, err = m.supplyNested(ctx, proj, written, diags)
	if err != nil {
		return result, err
	}
	imports := ForeignImports(proj, written)
	if len(m.Staged()) > 0 || m.lacksRuntime(imports) || !probe.resolves(ctx, imports) {
		steps, err := m.provideOrAsk(ctx, imports, "", diags)
		if err != nil {
			return result, err
		}
		result.NextSteps = append(result.NextSteps, steps...)
	} else if m.unvendored {
		result.NextSteps = append(result.NextSteps, m.vendorStep(""))
	}

	for name, content := range m.Staged() {
		if outcome.WithRuntime || m.copy.changes.Changed[name] == nil {
			result.Files = append(result.Files, emit.File{Path: proj.Rel(name), Content: content, Verbatim: true})
		}
	}
	if outcome.WithRuntime {
		result.Add(m.reviewRuntime(proj, diags))
		result.Add(m.reviewTool(proj, diags))
	}
	return result, ctx.Err()
}

// provideOrAsk stages what the imports need, and returns the steps that are left to the user. where follows their commands.
func (m *Module) provideOrAsk(ctx context.Context, imports []string, where string, diags *diag.List) ([]string, error) {
	switch err := m.Provide(ctx, imports); {
	case ReportRaise(err, diags):
		return nil, diag.ErrReported
	case err != nil:
		const step = "run `%s`%s: the generated code needs modules that ctrlgen could not add (%s)"
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return []string{fmt.Sprintf(step, m.tidyCommand(ctx, imports), where, reason)}, nil
	case m.unvendored:
		return []string{m.vendorStep(where)}, nil
	}
	return nil, nil
}

func (m *Module) vendorStep(where string) string {
	return fmt.Sprintf("run `%s`%s: the generated code imports packages that are not vendored", m.vendorCommand(), where)
}

// reviewRuntime claims what the runtime's copy no longer needs, and reports what would keep the module from building
// with the runtime.
func (m *Module) reviewRuntime(proj *project.Project, diags *diag.List) emit.Result {
	var result emit.Result
	changes := m.copy.changes
	for _, name := range slices.Concat(changes.Stale, m.unusedCopy) {
		result.Owns = append(result.Owns, emit.Claim{Path: proj.Rel(name)})
	}
	for _, name := range changes.InTheWay {
		diags.Errorf(diag.Position{Filename: name, Line: 1, Column: 1}, "ctrlgen keeps its runtime here, but no generator wrote this file").
			Fix("delete it; to change the runtime, copy %s elsewhere and point the replace line of go.mod there", CopyDir)
	}
	if changes.Added && downloadsWithoutCopy(proj.Abs("Dockerfile")) {
		result.NextSteps = append(
			result.NextSteps,
			fmt.Sprintf("add `COPY %[1]s/ %[1]s/` above `go mod download` in Dockerfile, "+
				"and keep that folder out of .dockerignore: it holds the runtime", CopyDir),
		)
	}
	if running := release.Current(); running.Downloaded() {
		if pinned := m.Pinned(); pinned != "" && pinned != running.Version {
			diags.Warnf(diag.Position{Filename: m.ModFile}, "this is ctrlgen %s, but the module uses the runtime of %s", running.Version, pinned).
				Fix("run `go tool ctrlgen`, or move the module to this version with `go get -tool %s/cmd/ctrlgen@%s`", RuntimeModule, running.Version)
		}
	}
	return result
}

// reviewTool returns the files of a new module that pins the command, and reports a pin of another version.
func (m *Module) reviewTool(proj *project.Project, diags *diag.List) emit.Result {
	var result emit.Result
	for name, content := range m.toolFiles {
		result.Files = append(result.Files, emit.File{Path: proj.Rel(name), Content: content, Once: true, Verbatim: true})
	}
	const command = "$(GOWORK=off go -C " + toolDir + " tool -n ctrlgen)"
	if len(m.toolFiles) > 0 {
		step := "run ctrlgen as `" + command + "`: it is pinned there, since requiring it in go.mod would raise your versions"
		result.NextSteps = append(result.NextSteps, step)
	}
	if running := release.Current(); running.Downloaded() && m.copy.dir != "" {
		if pinned := m.pinnedTool(); pinned != "" && pinned != running.Version {
			diags.Warnf(diag.Position{Filename: m.toolModFile()}, "this is ctrlgen %s, but the project pins %s", running.Version, pinned).
				Fix("run `%s`, or move the pin with `go -C %s get -tool %s@%s`", command, toolDir, toolPackage, running.Version)
		}
	}
	return result
}

// downloadsWithoutCopy reports whether a Dockerfile runs go mod download before it has the copy of the runtime.
func downloadsWithoutCopy(dockerfile string) bool {
	content, _ := os.ReadFile(dockerfile) // there may be none
	before, _, found := strings.Cut(string(content), "go mod download")
	return found && !strings.Contains(before, "third_party") && !strings.Contains(before, "COPY . ")
}

// importsOfWritten returns the imports of the rendered Go files that the run stands for, by absolute name.
func importsOfWritten(proj *project.Project, rendered []emit.File) map[string][]string {
	files := map[string][]string{}
	for _, file := range rendered {
		if path.Ext(file.Path) == ".go" && (!file.Once || !proj.Exists(file.Path)) {
			files[proj.Abs(file.Path)] = source.ImportsOf(file.Content)
		}
	}
	return files
}

// ForeignImports returns what the files import from modules outside the project, sorted.
func ForeignImports(proj *project.Project, files map[string][]string) []string {
	isOwn := func(importPath string) bool {
		return project.Within(importPath, proj.ModulePath) ||
			slices.ContainsFunc(proj.Modules, func(m project.Module) bool { return project.Within(importPath, m.Path) })
	}
	imports := map[string]bool{}
	for _, imported := range files {
		for _, importPath := range imported {
			if !project.IsStandard(importPath) && !isOwn(importPath) {
				imports[importPath] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(imports))
}
