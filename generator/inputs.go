package generator

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// inputs are what the user named, told apart.
type inputs struct {
	// dirs are the project's own packages, relative to its root.
	dirs []string
	// dependencies are import path patterns.
	dependencies []config.Text
	// crds are the absolute names of CRD files and folders, or "-" for standard input.
	crds []config.Text
}

func (r *run) resolveInputs() inputs {
	var in inputs
	switch {
	case len(r.opts.Inputs) > 0:
		for _, input := range r.opts.Inputs {
			r.addInput(&in, r.opts.Dir, config.Text{Value: input})
		}
	case len(r.proj.Config.Inputs) > 0:
		for _, input := range r.proj.Config.Inputs {
			r.addInput(&in, r.proj.Root, input)
		}
	default:
		in.dirs = r.proj.APIDirs()
	}
	slices.Sort(in.dirs)
	in.dirs = slices.Compact(in.dirs)
	return in
}

func (r *run) addInput(in *inputs, base string, input config.Text) {
	if input.Value == "-" {
		in.crds = append(in.crds, input)
		return
	}
	name, wildcard := strings.CutSuffix(filepath.ToSlash(input.Value), "/...")
	abs := filepath.Join(base, name)
	if filepath.IsAbs(name) {
		abs = filepath.Clean(name)
	} else if rel, ok := strings.CutPrefix(name+"/", r.proj.ImportPath+"/"); ok && exists(r.proj.Abs(rel)) {
		abs = r.proj.Abs(rel)
	}
	info, err := os.Stat(abs)
	first, _, _ := strings.Cut(name, "/")
	switch {
	case err != nil && strings.Index(first, ".") > 0 && !filepath.IsAbs(name) && !isManifest(name):
		in.dependencies = append(in.dependencies, input)
	case err != nil || name == "":
		r.diags.Errorf(input.Pos, "the input %q does not exist", input.Value).
			Fix("name a Go package such as ./api/..., a CRD file, or a folder of CRD files")
	case !info.IsDir() && path.Ext(name) == ".go":
		r.diags.Errorf(input.Pos, "the input %s is one file of a package", input.Value).Fix("name its folder")
	case !info.IsDir() || !wildcard && !holdsGo(abs) && !r.holdsAPI(abs):
		in.crds = append(in.crds, config.Text{Value: abs, Pos: input.Pos})
	default:
		r.addPackages(in, abs, wildcard || !holdsGo(abs), input.Pos)
	}
}

// addPackages adds the package in a folder, or the API packages below it.
func (r *run) addPackages(in *inputs, dir string, below bool, pos diag.Position) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	switch {
	case !r.proj.Owns(dir):
		pattern, err := project.ImportPathOf(dir)
		if err != nil {
			r.diags.Errorf(pos, "%v", err).Fix("Go input must be a package of this module or of a dependency")
		} else if below {
			pattern += "/..."
		}
		in.dependencies = append(in.dependencies, config.Text{Value: pattern, Pos: pos})
	case below:
		in.dirs = append(in.dirs, r.apiDirsIn(dir)...)
	default:
		in.dirs = append(in.dirs, r.proj.Rel(dir))
	}
}

func (r *run) apiDirsIn(dir string) []string {
	return slices.DeleteFunc(r.proj.APIDirs(), func(api string) bool { return !project.Within(api, r.proj.Rel(dir)) })
}

func (r *run) holdsAPI(dir string) bool { return len(r.apiDirsIn(dir)) > 0 }

// holdsGo reports whether a folder is an API package rather than a folder of CRDs, which may have a Go file that embeds them.
func holdsGo(dir string) bool {
	entries, _ := os.ReadDir(dir) // an unreadable folder is reported when it is read for CRDs
	var goFiles, manifests, marked bool
	for _, entry := range entries {
		if manifests = manifests || isManifest(entry.Name()); path.Ext(entry.Name()) == ".go" {
			content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			goFiles, marked = true, marked || project.HasAPIMarker(content)
		}
	}
	return marked || goFiles && !manifests
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// requireKinds refuses a run that would succeed and leave nothing.
func (r *run) requireKinds() {
	needsKinds := r.selected.has(outputApplyConfiguration, outputClientset, outputListers, outputInformers, outputCRD, outputController)
	if !needsKinds || len(r.api.Served()) > 0 || len(r.referenced) > 0 {
		return
	}
	r.reportNoKind()
}
