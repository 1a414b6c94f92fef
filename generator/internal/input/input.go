// Package input tells apart what the user named: packages of the project, packages of dependencies, and CRD YAML.
package input

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// Stdin names the standard input.
const Stdin = "-"

// Set holds the inputs of a run.
type Set struct {
	// Dirs are the project's own packages, relative to its root and sorted.
	Dirs []string
	// Dependencies are import path patterns.
	Dependencies []config.Text
	// CRDs are the absolute names of CRD files and folders, or Stdin.
	CRDs []config.Text
	// Implicit is true if neither the command line nor ctrlgen.yaml names any input.
	Implicit bool

	// trees are the folders below which every API package is an input.
	trees []string
}

// Has reports whether a package of the project is an input.
func (s Set) Has(dir string) bool { return slices.Contains(s.Dirs, dir) }

// WouldHave reports whether a new API package would be an input.
func (s Set) WouldHave(dir string) bool {
	return s.Has(dir) || slices.ContainsFunc(s.trees, func(tree string) bool { return project.Within(dir, tree) })
}

// With returns a set that has some more packages of the project.
func (s Set) With(dirs ...string) Set {
	s.Dirs = slices.Concat(s.Dirs, dirs)
	slices.Sort(s.Dirs)
	s.Dirs = slices.Compact(s.Dirs)
	return s
}

// Without returns a set that lacks some packages of the project.
func (s Set) Without(dirs ...string) Set {
	s.Dirs = slices.DeleteFunc(slices.Clone(s.Dirs), func(dir string) bool { return slices.Contains(dirs, dir) })
	return s
}

// Resolve returns the inputs that the arguments name, whose paths start at workDir. Without arguments they are those in
// ctrlgen.yaml, or else all API packages.
func Resolve(proj *project.Project, tree *source.Tree, workDir string, arguments []string, diags *diag.List) Set {
	r := &resolver{proj: proj, tree: tree, diags: diags}
	switch {
	case len(arguments) > 0:
		for _, argument := range arguments {
			r.add(workDir, config.Text{Value: argument})
		}
	case len(proj.Config.Inputs) > 0:
		for _, input := range proj.Config.Inputs {
			r.add(proj.Root, input)
		}
	default:
		r.set.Implicit = true
		r.addTree(".")
	}
	return r.set
}

type resolver struct {
	proj  *project.Project
	tree  *source.Tree
	diags *diag.List
	set   Set
}

func (r *resolver) add(base string, input config.Text) {
	if input.Value == Stdin {
		r.set.CRDs = append(r.set.CRDs, input)
		return
	}
	name, wildcard := strings.CutSuffix(filepath.ToSlash(input.Value), "/...")
	abs := r.locate(base, name)
	info, err := os.Stat(abs)
	switch {
	case err != nil && looksLikeImportPath(name):
		r.set.Dependencies = append(r.set.Dependencies, input)
	case err != nil || name == "":
		r.diags.Errorf(input.Pos, "the input %q does not exist", input.Value).
			Fix("name a Go package such as ./api/..., a CRD file, or a folder of CRD files")
	case !info.IsDir() && path.Ext(name) == ".go":
		r.diags.Errorf(input.Pos, "the input %s is one file of a package", input.Value).Fix("name its folder")
	case !info.IsDir():
		r.set.CRDs = append(r.set.CRDs, config.Text{Value: abs, Pos: input.Pos})
	case !wildcard && r.isPackage(abs):
		r.addPackages(abs, false, input.Pos)
	case wildcard || len(r.apiDirsIn(r.proj.Rel(abs))) > 0:
		r.addPackages(abs, true, input.Pos)
	default:
		r.set.CRDs = append(r.set.CRDs, config.Text{Value: abs, Pos: input.Pos})
	}
}

// locate returns the absolute name of a path, or of one of the project's own import paths.
func (r *resolver) locate(base, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	if rel, ok := strings.CutPrefix(name+"/", r.proj.ImportPath+"/"); ok && r.proj.Exists(rel) {
		return r.proj.Abs(rel)
	}
	return filepath.Join(base, name)
}

func looksLikeImportPath(name string) bool {
	return !project.IsStandard(name) && !strings.HasPrefix(name, ".") && !filepath.IsAbs(name) && !manifest.HasExtension(name)
}

// addPackages adds the package in a folder, or the API packages below it.
func (r *resolver) addPackages(dir string, below bool, pos diag.Position) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	switch {
	case !r.proj.Owns(dir):
		pattern, err := project.ImportPathOf(dir)
		if err != nil {
			r.diags.Errorf(pos, "%v", err).Fix("Go input must be a package of this module or of a dependency")
			return
		}
		if below {
			pattern += "/..."
		}
		r.set.Dependencies = append(r.set.Dependencies, config.Text{Value: pattern, Pos: pos})
	case below:
		r.addTree(r.proj.Rel(dir))
	default:
		r.set = r.set.With(r.proj.Rel(dir))
	}
}

func (r *resolver) addTree(dir string) {
	r.set = r.set.With(r.apiDirsIn(dir)...)
	r.set.trees = append(r.set.trees, dir)
}

func (r *resolver) apiDirsIn(dir string) []string {
	return slices.DeleteFunc(r.tree.APIDirs(), func(api string) bool { return !project.Within(api, dir) })
}

// isPackage tells an API package from a folder of CRDs, which may have a Go file that embeds them.
func (r *resolver) isPackage(dir string) bool {
	entries, _ := os.ReadDir(dir) // an unreadable folder is reported when it is read for CRDs
	var hasGo, hasManifests bool
	for _, entry := range entries {
		hasManifests = hasManifests || manifest.HasExtension(entry.Name())
		if path.Ext(entry.Name()) != ".go" {
			continue
		}
		hasGo = true
		if file, err := r.tree.Open(filepath.Join(dir, entry.Name())); err == nil && file.IsAPI() {
			return true
		}
	}
	return hasGo && !hasManifests
}
