package project

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Module is a Go module below a project's root.
type Module struct {
	// Dir is relative to the root.
	Dir, Path string
}

// ownModules returns the nested modules that are part of the project.
func (p *Project) ownModules(diags *diag.List) []Module {
	var modules []Module
	for _, set := range p.Config.Modules {
		module, ok := p.moduleIn(p.Abs(set.Value))
		if !ok {
			diags.Errorf(set.Pos, "%s is no module of this project", set.Value).
				Fix("name a folder below %[1]s that has a go.mod, and no %[1]s of its own", config.FileName)
			continue
		}
		modules = append(modules, module)
	}
	return modules
}

// moduleIn returns the module in a folder below the root, unless that is a project of its own.
func (p *Project) moduleIn(abs string) (Module, bool) {
	dir, modulePath, err := findModule(abs)
	rel := p.Rel(abs)
	ok := err == nil && dir == abs && rel != "." && filepath.IsLocal(rel) && !config.Holds(abs, config.FileName)
	return Module{Dir: rel, Path: modulePath}, ok
}

// hasModule reports whether a folder holds the go.mod of a nested module that is part of the project.
func (p Paths) hasModule(rel string) bool {
	return slices.ContainsFunc(p.Modules, func(m Module) bool { return m.Dir == rel })
}

// BuildsWith reports whether the go command takes a nested module from its folder, by a replace line or a workspace.
func (p *Project) BuildsWith(module Module) bool {
	isModule := func(base, dir string) bool { return filepath.Join(base, dir) == p.Abs(module.Dir) }
	// The go command reports these files if they cannot be read.
	data, _ := os.ReadFile(filepath.Join(p.ModuleDir, "go.mod"))
	if file, err := modfile.Parse("go.mod", data, nil); err == nil {
		required := slices.ContainsFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module.Path })
		if required && slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool { return isModule(p.ModuleDir, r.New.Path) }) {
			return true
		}
	}
	data, _ = os.ReadFile(p.Abs("go.work"))
	work, err := modfile.ParseWork("go.work", data, nil)
	return err == nil && slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return isModule(p.Root, use.Path) })
}
