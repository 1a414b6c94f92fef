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
	// anyVersion is true if that line has no version on its left, and so holds whichever is required.
	anyVersion bool
}

// replaceList is the replace lines of a go.mod or a go.work.
type replaceList struct {
	file  string
	lines []*modfile.Replace
}

// find returns the line for a version of a module, or else the one for all its versions, or nil.
func (l replaceList) find(module, version string) *modfile.Replace {
	for _, left := range []string{version, ""} {
		for _, r := range slices.Backward(l.lines) {
			if r.Old.Path == module && r.Old.Version == left {
				return r
			}
		}
	}
	return nil
}

// workspaceReplaces hold for every module of a workspace. Those of go.work overrule the modules'.
type workspaceReplaces struct {
	work    replaceList
	modules []replaceList
}

// readWorkspaceReplaces returns none if workFile is "". It passes over a faulty file, which Check reports.
func readWorkspaceReplaces(workFile string) workspaceReplaces {
	work, err := parseWork(workFile)
	if err != nil {
		return workspaceReplaces{}
	}
	all := workspaceReplaces{work: replaceList{workFile, work.Replace}}
	for _, use := range work.Use {
		if file, err := parseModule(resolveDir(filepath.Dir(workFile), use.Path)); err == nil {
			all.modules = append(all.modules, replaceList{file.Syntax.Name, file.Replace})
		}
	}
	return all
}

// requirementOf returns false for a module that the file does not require.
func (m *Module) requirementOf(file *modfile.File, module string) (requirement, bool) {
	i := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module })
	if i < 0 {
		return requirement{}, false
	}
	required := file.Require[i]
	found := requirement{module: module, version: required.Mod.Version, pos: lineOf(file.Syntax.Name, required.Syntax)}

	own := replaceList{file.Syntax.Name, file.Replace}
	for _, list := range slices.Concat([]replaceList{m.workReplaces.work, own}, m.workReplaces.modules) {
		r := list.find(module, required.Mod.Version)
		if r == nil {
			continue
		}
		found.anyVersion = r.Old.Version == ""
		if r.New.Path == module {
			found.replaced = true
			found.version = r.New.Version
			found.pos = lineOf(list.file, r.Syntax)
		} else {
			found.forked = true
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
