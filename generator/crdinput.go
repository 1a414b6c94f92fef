package generator

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdtypes"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// crdInput is what a run knows about its CRD YAML.
type crdInput struct {
	// files are relative to the project's root, and may lie outside it.
	files    []string
	crds     []*crdread.CRD
	packages []crdtypes.Package
}

// typesFromCRDs turns the CRD inputs into Go types, and makes their packages inputs.
func (r *run) typesFromCRDs(ctx context.Context) error {
	if len(r.inputs.crds) == 0 {
		r.warnOfUnreadCRDs()
		return nil
	}
	r.opts.Progress("reading CRDs")
	r.yaml.crds = crdread.Read(r.openCRDs(ctx), r.diags)
	if r.diags.Failed() {
		return nil
	}
	r.yaml.packages = crdtypes.Generate(r.yaml.crds, crdtypes.Options{Dir: r.proj.Layout.API, Config: r.proj.Config.CRDs}, r.diags)

	r.dropEarlierTypes()
	for _, pkg := range r.yaml.packages {
		r.inputs.dirs = append(r.inputs.dirs, pkg.Dir)
		for _, name := range slices.Sorted(maps.Keys(pkg.Files)) {
			r.overlay[r.proj.Abs(name)] = pkg.Files[name]
			r.output.Files = append(r.output.Files, emit.File{Path: name, Content: pkg.Files[name]})
		}
	}
	slices.Sort(r.inputs.dirs)
	r.inputs.dirs = slices.Compact(r.inputs.dirs)
	return nil
}

// openCRDs reads each input once, also if it is named twice or lies in a folder that is named too.
func (r *run) openCRDs(ctx context.Context) []crdread.Source {
	var all []crdread.Source
	seen := map[string]bool{}
	for _, input := range r.inputs.crds {
		sources, err := r.openCRD(ctx, input.Value)
		if err != nil {
			r.diags.Errorf(input.Pos, "%v", err).Fix("name a Go package such as ./api/..., a CRD file, or a folder of CRD files")
		}
		for _, source := range sources {
			if seen[source.Name] {
				continue
			}
			seen[source.Name], all = true, append(all, source)
			if resolved, err := filepath.EvalSymlinks(source.Name); err == nil && input.Value != "-" {
				r.yaml.files = append(r.yaml.files, r.proj.Rel(resolved))
			}
		}
	}
	return all
}

func (r *run) openCRD(ctx context.Context, input string) ([]crdread.Source, error) {
	if input != "-" {
		return crdread.Open(input)
	}
	if r.opts.Stdin == nil {
		return nil, errors.New("the input - needs a standard input")
	}
	// A read from a terminal cannot be interrupted, so it is left behind.
	var source crdread.Source
	read := make(chan error, 1)
	go func() {
		var err error
		source, err = crdread.FromReader("<stdin>", r.opts.Stdin)
		read <- err
	}()
	select {
	case err := <-read:
		return []crdread.Source{source}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dropEarlierTypes hides what earlier runs made from CRDs, and lets it go unless this run makes it again.
func (r *run) dropEarlierTypes() {
	earlier, byHand := map[string]bool{}, map[string]bool{}
	for _, s := range r.proj.Sources {
		if !s.IsTypes() && (s.Author != project.Ctrlgen || path.Base(s.Path) != crdtypes.JSONFile) {
			byHand[s.Dir()] = byHand[s.Dir()] || s.API
			continue
		}
		earlier[s.Dir()], r.overlay[r.proj.Abs(s.Path)] = true, []byte(hidden)
		// A run for some outputs leaves the types that the others still use.
		if len(r.selected.only) == 0 {
			r.output.Prunable = append(r.output.Prunable, s.Path)
		}
	}
	r.inputs.dirs = slices.DeleteFunc(r.inputs.dirs, func(dir string) bool { return earlier[dir] && !byHand[dir] })
}

// warnOfUnreadCRDs speaks up where a run that was given no input would pass over a change to the YAML.
func (r *run) warnOfUnreadCRDs() {
	if i := slices.IndexFunc(r.proj.Sources, project.Source.IsTypes); i >= 0 && len(r.opts.Inputs)+len(r.proj.Config.Inputs) == 0 {
		r.diags.Warnf(diag.Position{Filename: r.proj.Abs(r.proj.Sources[i].Path), Line: 1, Column: 1},
			"these types come from CRD YAML that this run does not read, so they stay as they are").
			Fix("name the YAML in %s, as in `inputs: [crds]`", config.FileName)
	}
}

// checkCRDInputs has the API server's own code look at the CRDs that types are made from.
func (r *run) checkCRDInputs() error {
	kinds := r.api.Kinds()
	for _, crd := range r.yaml.crds {
		if !slices.ContainsFunc(kinds, func(k *model.Kind) bool { return k.Plural+"."+k.Package.Group == crd.Name }) {
			continue
		}
		if err := crdgen.CheckInput(crd, r.diags); err != nil {
			return err
		}
	}
	return nil
}

// spareCRDInputs keeps an input from being pruned, which a copy of another project's generated CRD would be.
func (r *run) spareCRDInputs() {
	r.output.Prunable = slices.DeleteFunc(r.output.Prunable, func(name string) bool { return slices.Contains(r.yaml.files, name) })
}

// checkYAMLPackages reports where the types made from YAML do not fit the project's own Go. The model would point
// into a file that has not been written.
func (r *run) checkYAMLPackages(context.Context) error {
	for _, pkg := range r.yaml.packages {
		r.checkSharedFolder(pkg)
		i := slices.IndexFunc(r.program.Inputs, func(p *load.Package) bool { return p.PkgPath == r.proj.Import(pkg.Dir) })
		if i < 0 {
			continue
		}
		first := map[string]diag.Position{}
		for _, decl := range r.program.Inputs[i].Decls {
			pos := r.program.Position(decl.Spec.Pos())
			if other, repeated := first[decl.Name]; repeated && isTypesFile(pos) != isTypesFile(other) {
				if isTypesFile(pos) {
					pos = other
				}
				r.diags.Errorf(pos, "the type %s is also made from the CRD YAML of %s/%s", decl.Name, pkg.Group, pkg.Version).
					Fix("delete or rename it, or use crds.kinds or crds.overrides in %s to leave out or rename the generated one", config.FileName)
			}
			first[decl.Name] = pos
			for _, mapped := range pkg.Mapped {
				if reason := whyUnusable(decl, mapped); reason != "" {
					r.diags.Errorf(mapped.Setting.Pos, "cannot use the type %s: %s", mapped.Setting.Value, reason).
						Fix("check its import path and its name, and that go.mod requires its module")
				}
			}
		}
	}
	return nil
}

func isTypesFile(pos diag.Position) bool { return filepath.Base(pos.Filename) == crdtypes.TypesFile }

func (r *run) checkSharedFolder(pkg crdtypes.Package) {
	for _, s := range r.proj.Sources {
		if s.Dir() != pkg.Dir || s.IsTypes() {
			continue
		}
		if m := groupName.FindSubmatchIndex(s.Content); m != nil && string(s.Content[m[2]:m[3]]) != pkg.Group {
			pos := diag.Position{Filename: r.proj.Abs(s.Path), Line: 1 + bytes.Count(s.Content[:m[0]], []byte("\n")), Column: 1}
			r.diags.Errorf(pos, "this package is of the group %s, but the types of %s would go here too", s.Content[m[2]:m[3]], pkg.Group).
				Fix("give them another folder in %s:\n  crds:\n    groups:\n      %s: FOLDER", config.FileName, pkg.Group)
		}
	}
}

func whyUnusable(decl *load.TypeDecl, mapped crdtypes.Mapped) string {
	for _, missing := range decl.Missing {
		if missing.Path == mapped.Package {
			return missing.Reason
		}
	}
	for _, e := range decl.Errors {
		if slices.Contains(strings.FieldsFunc(e.Msg, func(c rune) bool { return c == ' ' || c == '.' }), mapped.Name) {
			return e.Msg
		}
	}
	return ""
}
