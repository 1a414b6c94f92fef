package gomod

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// member is a module of the workspace.
type member struct {
	dir  string
	file *modfile.File
}

func parseWork(name string) (*modfile.WorkFile, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return modfile.ParseWork(name, data, nil)
}

// workspace parses go.work and the go.mod of its other modules. Outside a workspace they are empty.
func (m *Module) workspace() (work *modfile.WorkFile, others []member, err error) {
	if m.Work == "" {
		return &modfile.WorkFile{}, nil, nil
	}
	work, err = parseWork(m.Work)
	if err != nil {
		return nil, nil, err
	}
	self, err := m.File()
	if err != nil {
		return nil, nil, err
	}
	for _, use := range work.Use {
		dir := resolveDir(filepath.Dir(m.Work), use.Path)
		file, err := parseModule(dir)
		if err != nil {
			return nil, nil, err
		}
		if file.Module != nil && file.Module.Mod.Path != self.Module.Mod.Path {
			others = append(others, member{dir, file})
		}
	}
	return work, others, nil
}

// ReplacesRuntime reports whether a module of a workspace replaces the runtime, and go.work does not overrule it. A
// module with a copy of its own then conflicts with that one. What cannot be read is left to the go command.
func ReplacesRuntime(workFile string) bool {
	work, err := parseWork(workFile)
	if err != nil || replacement(work.Replace) != nil {
		return false
	}
	return slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
		file, err := parseModule(resolveDir(filepath.Dir(workFile), use.Path))
		return err == nil && replacement(file.Replace) != nil
	})
}

// borrowWorkspace points go.mod at the workspace's other modules, which may be published nowhere, and returns their paths.
// The go command edits go.mod only outside a workspace.
func (m *Module) borrowWorkspace(file *modfile.File) (borrowed []string, err error) {
	work, others, err := m.workspace()
	if err != nil {
		return nil, err
	}
	if r := replacement(work.Replace); r != nil && r.New.Version == "" {
		runtime := &modfile.File{Module: &modfile.Module{Mod: r.Old}}
		others = append(others, member{resolveDir(filepath.Dir(m.Work), r.New.Path), runtime})
	}
	for _, other := range others {
		path := other.file.Module.Mod.Path
		if slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool { return r.Old.Path == path }) {
			continue
		}
		if err := file.AddReplace(path, "", other.dir, ""); err != nil {
			return nil, err
		}
		borrowed = append(borrowed, path)
	}
	return borrowed, nil
}

// workspaceRuntime returns where the rest of the workspace gets the runtime: a module and its version, an absolute
// folder, or nothing.
func (m *Module) workspaceRuntime() (source module.Version, err error) {
	work, others, err := m.workspace()
	if err != nil {
		return source, err
	}
	// A replacement in go.work wins over those of the modules, and any replacement over a requirement.
	first := member{filepath.Dir(m.Work), &modfile.File{Replace: work.Replace}}
	for _, other := range slices.Concat([]member{first}, others) {
		if r := replacement(other.file.Replace); r != nil {
			source = r.New
			if source.Version == "" {
				source.Path = resolveDir(other.dir, source.Path)
			}
			return source, nil
		}
		if v := version(other.file, RuntimeModule); v != "" {
			source = module.Version{Path: RuntimeModule, Version: v}
		}
	}
	return source, nil
}
