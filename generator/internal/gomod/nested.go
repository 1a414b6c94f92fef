package gomod

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Holder returns the module that holds a file or a folder of the project: this one, or one that is nested in it.
func (m *Module) Holder(proj *project.Project, name string) *Module {
	nested, ok := proj.ModuleOf(name)
	if !ok {
		return m
	}
	if m.nested[nested.Dir] == nil {
		m.nested[nested.Dir] = m.openNested(proj.Abs(nested.Dir))
	}
	return m.nested[nested.Dir]
}

// openNested returns a module as those see it who build it by itself. A -modfile is not meant for it, and neither is a
// workspace that leaves it out.
func (m *Module) openNested(dir string) *Module {
	nested := &Module{
		Dir: dir, ModFile: filepath.Join(dir, "go.mod"), GoVersion: m.GoVersion,
		vars: append(slices.Clip(m.vars), withoutModFile(m.env.GOFLAGS)), staged: map[string][]byte{},
	}
	_, others, _ := m.workspace() // Check reports a faulty one
	if slices.ContainsFunc(others, func(other member) bool { return other.dir == dir }) {
		nested.Work, nested.workReplaces = m.Work, m.workReplaces
	} else {
		nested.vars = append(nested.vars, "GOWORK=off")
	}
	return nested
}

// supplyNested gives each nested module what the files that are written into it import, and returns the steps that are
// left to the user.
func (m *Module) supplyNested(ctx context.Context, proj *project.Project, written map[string][]string, diags *diag.List) ([]string, error) {
	var steps []string
	for _, module := range proj.Modules {
		nested, own := m.Holder(proj, module.Dir), maps.Clone(written)
		for name := range written {
			if m.Holder(proj, proj.Rel(name)) != nested {
				delete(own, name)
			}
		}
		// Only the project's module is ever given the runtime.
		imports := slices.DeleteFunc(ForeignImports(proj, own), func(path string) bool { return project.Within(path, RuntimeModule) })
		// Deep copies import little that their types do not, so the go command is spared where go.mod names it all.
		hasClients := slices.ContainsFunc(slices.Collect(maps.Keys(own)), func(name string) bool { return proj.Layout.InClientDir(proj.Rel(name)) })
		if !hasClients && nested.requires(imports) {
			continue
		}
		var flags []string
		if !nested.vendored() {
			flags = []string{"-mod=readonly"}
		}
		if _, err := nested.resolve(ctx, nil, flags, imports, nil); err == nil {
			continue
		}
		more, err := nested.provideOrAsk(ctx, imports, " in "+module.Dir, diags)
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

// requires reports whether go.mod names a module for each of the imports.
func (m *Module) requires(imports []string) bool {
	file, err := m.File()
	if err != nil {
		return false
	}
	for _, path := range imports {
		if !slices.ContainsFunc(file.Require, func(r *modfile.Require) bool { return project.Within(path, r.Mod.Path) }) {
			return false
		}
	}
	return true
}

// overlay returns the files of other modules that the go command must see as they will be.
func (m *Module) overlay() map[string][]byte {
	files := m.copy.overlay()
	for _, nested := range m.nested {
		maps.Copy(files, nested.staged)
	}
	return files
}
