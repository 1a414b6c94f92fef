package generator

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
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/release"
)

// provideModules adds to go.mod and go.sum what the rendered files import, or names the command that does.
func (r *run) provideModules(ctx context.Context) error {
	r.opts.Progress("checking go.mod")
	written := r.goFilesToWrite()
	var removed []string
	for _, name := range r.output.Prunable {
		removed = append(removed, r.proj.Abs(name))
	}
	if err := r.module.Expect(written, removed); err != nil {
		return err
	}
	imports := r.foreignImports(written)
	var err error
	if len(r.module.Staged()) > 0 || r.module.LacksRuntime(imports) || !r.probe.Resolves(ctx, imports) {
		err = r.module.Provide(ctx, imports)
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		r.nextSteps = append(r.nextSteps, "run `"+r.module.TidyCommand()+"`: the generated code needs modules that ctrlgen could not add ("+reason+")")
	} else if command := r.module.VendorCommand(); command != "" {
		r.nextSteps = append(r.nextSteps, "run `"+command+"`: the generated code imports packages that are not vendored")
	}
	// The runtime's copy belongs to the controller output. For the others it is enough that the loader has seen it.
	copied, withRuntime := r.module.Copy(), r.selected.has(outputController)
	for name, content := range r.module.Staged() {
		if withRuntime || copied.Changed[name] == nil {
			r.output.Verbatim = append(r.output.Verbatim, emit.File{Path: r.proj.Rel(name), Content: content})
		}
	}
	if withRuntime {
		r.reviewRuntime(copied)
	}
	return ctx.Err()
}

// reviewRuntime prunes the runtime's copy, and reports what would keep the module from building with the runtime.
func (r *run) reviewRuntime(copied gomod.Copy) {
	for _, name := range copied.Stale {
		r.output.Prunable = append(r.output.Prunable, r.proj.Rel(name))
	}
	for _, name := range copied.InTheWay {
		r.diags.Errorf(diag.Position{Filename: name, Line: 1, Column: 1}, "ctrlgen keeps its runtime here, but no generator wrote this file").
			Fix("delete it; to change the runtime, copy %s elsewhere and point the replace line of go.mod there", gomod.CopyDir)
	}
	if copied.Added {
		dockerfile, _ := os.ReadFile(r.proj.Abs("Dockerfile")) // there may be none
		if before, _, found := strings.Cut(string(dockerfile), "go mod download"); found && !strings.Contains(before, "third_party") && !strings.Contains(before, "COPY . ") {
			r.nextSteps = append(r.nextSteps, fmt.Sprintf("add `COPY %[1]s/ %[1]s/` above `go mod download` in Dockerfile, and keep that folder out of .dockerignore: it holds the runtime", gomod.CopyDir))
		}
	}
	if running := release.Current(); running.Downloaded() {
		if pinned := r.module.Pinned(); pinned != "" && pinned != running.Version {
			r.diags.Warnf(diag.Position{Filename: r.module.ModFile}, "this is ctrlgen %s, but the module uses the runtime of %s", running.Version, pinned).
				Fix("run `go tool ctrlgen`, or move the module to this version with `go get -tool %s/cmd/ctrlgen@%s`", gomod.RuntimeModule, running.Version)
		}
	}
}

// goFilesToWrite returns the rendered Go files that the run stands for, by absolute name.
func (r *run) goFilesToWrite() map[string][]byte {
	files := map[string][]byte{}
	for _, file := range r.output.Files {
		if name := r.proj.Abs(file.Path); path.Ext(name) == ".go" && (!file.Once || !exists(name)) {
			files[name] = file.Content
		}
	}
	return files
}

// foreignImports returns what the files import from other modules, sorted.
func (r *run) foreignImports(files map[string][]byte) []string {
	imports := map[string]bool{}
	for _, content := range files {
		for _, importPath := range gomod.ImportsOf(content) {
			imports[importPath] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(imports)), func(importPath string) bool {
		first, _, _ := strings.Cut(importPath, "/")
		return !strings.Contains(first, ".") || project.Within(importPath, r.proj.ModulePath)
	})
}

// inputImports returns what the input packages import, also by way of the project's other packages.
func (r *run) inputImports() []string {
	byPackage := map[string][]string{}
	for _, s := range r.proj.Sources {
		byPackage[r.proj.Import(s.Dir())] = append(byPackage[r.proj.Import(s.Dir())], r.proj.Abs(s.Path))
	}
	for name := range r.overlay {
		importPath := r.proj.Import(path.Dir(r.proj.Rel(name)))
		byPackage[importPath] = append(byPackage[importPath], name)
	}
	var queue []string
	for _, dir := range r.inputs.dirs {
		queue = append(queue, r.proj.Import(dir))
	}
	for i := 0; i < len(queue); i++ {
		for _, name := range byPackage[queue[i]] {
			content, ok := r.overlay[name]
			if !ok {
				content, _ = os.ReadFile(name) // the loader reports a file that it cannot read
			}
			queue = append(queue, slices.DeleteFunc(gomod.ImportsOf(content), func(p string) bool { return slices.Contains(queue, p) })...)
		}
	}
	return queue[len(r.inputs.dirs):]
}
