package project

import (
	"cmp"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// Paths says where a project and its outputs are. None of its methods reads the disk.
type Paths struct {
	// Root is the nearest folder upward with a ctrlgen.yaml or a go.mod.
	Root string
	// ImportPath is Root's Go import path.
	ImportPath string
	// ModuleDir and ModulePath describe the module that holds Root.
	ModuleDir, ModulePath string
	// Modules are the nested ones that are part of the project.
	Modules []Module
	Layout  Layout
}

// Abs returns the absolute name of a path that is relative to the root.
func (p Paths) Abs(rel string) string {
	if filepath.IsAbs(rel) {
		return rel
	}
	return filepath.Join(p.Root, filepath.FromSlash(rel))
}

// Rel is the inverse of Abs.
func (p Paths) Rel(abs string) string {
	rel, err := filepath.Rel(p.Root, abs)
	if err != nil {
		return abs
	}
	return filepath.ToSlash(rel)
}

// Import returns the import path of a folder that is relative to the root.
func (p Paths) Import(rel string) string {
	if nested, ok := p.ModuleOf(rel); ok {
		return path.Join(nested.Path, strings.TrimPrefix(rel, nested.Dir))
	}
	return path.Join(p.ImportPath, rel)
}

// ModuleOf returns the one of Modules that holds a path that is relative to the root, if any does.
func (p Paths) ModuleOf(rel string) (nearest Module, ok bool) {
	for _, m := range p.Modules {
		if Within(rel, m.Dir) && len(m.Dir) > len(nearest.Dir) {
			nearest, ok = m, true
		}
	}
	return nearest, ok
}

// Name returns the project's name as a DNS label, short enough for the suffixes that it gets.
func (p Paths) Name() string {
	const longest = 40
	importPath, _, _ := module.SplitPathVersion(p.ImportPath)
	name := notInName.ReplaceAllString(strings.ToLower(path.Base(importPath)), "-")
	name = strings.Trim(name[:min(len(name), longest)], "-")
	if name == "kube" {
		return "kube-operator" // else the manifests would restrict the Pods of kube-system
	}
	return cmp.Or(name, "operator")
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// IsStandard reports whether an import path is one of Go's standard library.
func IsStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

var notInPackageName = regexp.MustCompile(`[^a-z0-9]`)

// PackageName turns a word into a name that both a package and its folder can have.
func PackageName(word string) string {
	name := notInPackageName.ReplaceAllString(strings.ToLower(word), "")
	special := []string{"main", "init", "internal", "vendor", "testdata", "documentation", "aux", "con", "nul", "prn"}
	switch {
	case name == "" || name[0] <= '9':
		return "controller" + name
	case token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains(special, name):
		return name + "controller"
	}
	return name
}
