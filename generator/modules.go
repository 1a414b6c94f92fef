package generator

import (
	"context"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// provideModules adds to go.mod and go.sum what the rendered files import, or names the command that does.
func (r *run) provideModules(ctx context.Context) error {
	r.opts.Progress("checking go.mod")
	if imports := r.foreignImports(); len(r.module.Staged()) > 0 || !r.probe.Resolves(ctx, imports) {
		if err := r.module.Provide(ctx, imports); err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			r.nextSteps = append(r.nextSteps, "run `"+r.module.TidyCommand()+"`: the generated code needs modules that ctrlgen could not add ("+reason+")")
			return ctx.Err()
		}
	}
	for name, content := range r.module.Staged() {
		r.output.Verbatim = append(r.output.Verbatim, emit.File{Path: r.proj.Rel(name), Content: content})
	}
	if command := r.module.VendorCommand(); command != "" {
		r.nextSteps = append(r.nextSteps, "run `"+command+"`: the generated code imports packages that are not vendored")
	}
	return nil
}

// foreignImports returns what the rendered files import from other modules, sorted.
func (r *run) foreignImports() []string {
	imports := map[string]bool{}
	for _, file := range r.output.Files {
		if path.Ext(file.Path) == ".go" && (!file.Once || !exists(r.proj.Abs(file.Path))) {
			for _, importPath := range importsOf(file.Content) {
				imports[importPath] = true
			}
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
			queue = append(queue, slices.DeleteFunc(importsOf(content), func(p string) bool { return slices.Contains(queue, p) })...)
		}
	}
	return queue[len(r.inputs.dirs):]
}

func importsOf(src []byte) []string {
	parsed, err := parser.ParseFile(token.NewFileSet(), "", src, parser.ImportsOnly|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var paths []string
	for _, spec := range parsed.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		paths = append(paths, importPath)
	}
	return paths
}
