package gomod

import (
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// requirement is the version of a module that a build uses.
type requirement struct {
	module, version string
	// pos is the line that decides the version.
	pos diag.Position
	// replaced is true if a replace line gives the version. forked is true if one names a fork or a folder instead,
	// so that the version, which is the required one, may say nothing.
	replaced, forked bool
}

// requirementOf returns false for a module that the file does not require.
func (m *Module) requirementOf(file *modfile.File, module string) (requirement, bool) {
	i := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module })
	if i < 0 {
		return requirement{}, false
	}
	required := file.Require[i]
	found := requirement{module: module, version: required.Mod.Version, pos: lineOf(file.Syntax.Name, required.Syntax)}

	// The last replacement wins, and those of go.work come last.
	for j, r := range slices.Backward(slices.Concat(file.Replace, m.workReplaces)) {
		if r.Old.Path != module || r.Old.Version != "" && r.Old.Version != required.Mod.Version {
			continue
		}
		if r.New.Path != module {
			found.forked = true
			break
		}
		found.version, found.replaced = r.New.Version, true
		found.pos = lineOf(file.Syntax.Name, r.Syntax)
		if j >= len(file.Replace) {
			found.pos.Filename = m.Work
		}
		break
	}
	return found, true
}

// inEffect returns the version of a module that a go.mod builds with, or "".
func (m *Module) inEffect(file *modfile.File, module string) string {
	r, _ := m.requirementOf(file, module)
	return r.version
}

// neighbours returns the modules that get whatever this one requires: the rest of its workspace, and the modules above it
// that replace it with its folder.
func (m *Module) neighbours() []member {
	_, found, _ := m.workspace() // Check reports a faulty one
	for dir := m.Dir; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		file, err := parseModule(dir)
		if err != nil {
			continue
		}
		leadsHere := func(r *modfile.Replace) bool { return r.New.Version == "" && resolveDir(dir, r.New.Path) == m.Dir }
		if slices.ContainsFunc(file.Replace, leadsHere) {
			found = append(found, member{dir, file})
		}
	}
	return found
}
