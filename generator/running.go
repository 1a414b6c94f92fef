package generator

import (
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// managerDir returns the folder of the manager's main package, or "" if the project will have none.
func (r *run) managerDir() string {
	dir := r.proj.Layout.Manager
	if slices.ContainsFunc(r.proj.Sources, func(s project.Source) bool { return s.Dir() == dir }) ||
		slices.ContainsFunc(r.output.Files, func(f emit.File) bool { return path.Dir(f.Path) == dir }) {
		return r.proj.Abs(dir)
	}
	return ""
}

// crdPaths returns the CRD folder, and the CRD inputs that lie outside it.
func (r *run) crdPaths() (paths []string) {
	dir := r.proj.Layout.CRD
	if exists(r.proj.Abs(dir)) || slices.ContainsFunc(r.output.Files, func(f emit.File) bool { return project.Within(f.Path, dir) }) {
		paths = append(paths, r.proj.Abs(dir))
	}
	for _, name := range r.yaml.files {
		if !project.Within(name, dir) {
			paths = append(paths, r.proj.Abs(name))
		}
	}
	return paths
}
