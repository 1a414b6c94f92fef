package source

import (
	"go/ast"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// FilesOf returns the Go files of a nested module that is not part of the project, but for tests and those never built.
func (r *Reader) FilesOf(module project.Module) []*File {
	var files []*File
	_ = r.project.Walk(module.Dir, func(name string) error { // what cannot be read declares nothing
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		if file, err := r.Open(r.project.Abs(name)); err == nil && file.Build() != Ignored {
			files = append(files, file)
		}
		return nil
	})
	return files
}

// HoldsAPI reports whether there are API markers in a nested module that is not part of the project.
func (r *Reader) HoldsAPI(module project.Module) bool {
	return slices.ContainsFunc(r.FilesOf(module), (*File).IsAPI)
}

// OtherModuleWith returns a nested module that is not part of the project, and that seems to declare a version of a kind.
func (r *Reader) OtherModuleWith(kind, version string) (project.Module, bool) {
	for _, module := range r.project.OtherModules {
		files := r.FilesOf(module)
		for _, file := range files {
			namesVersion := func(sibling *File) bool { return sibling.Dir() == file.Dir() && sibling.namesVersion(version) }
			if file.mayDeclare(kind) && slices.ContainsFunc(files, namesVersion) {
				return module, true
			}
		}
	}
	return project.Module{}, false
}

// mayDeclare reports whether the file has a type of that name, or may have it beyond a syntax error.
func (f *File) mayDeclare(name string) bool {
	if !f.Mentions(name) {
		return false
	}
	isNamed := func(spec *ast.TypeSpec) bool { return spec.Name.Name == name }
	return len(f.Syntax().Errors) > 0 || slices.ContainsFunc(f.Syntax().Types(), isNamed)
}

// namesVersion reports whether the file's folder, package clause or marker has the name of a version.
func (f *File) namesVersion(version string) bool {
	if path.Base(f.Dir()) == version || f.Syntax().AST.Name.Name == version {
		return true
	}
	names := f.Syntax().PackageMarkers.Named("versionName")
	return len(names) > 0 && names[0].Value() == version
}
