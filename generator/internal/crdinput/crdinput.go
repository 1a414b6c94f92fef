// Package crdinput turns a run's CRD YAML into Go packages, which later stages treat like hand-written ones.
package crdinput

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdtypes"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/input"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Types is what a run makes of its CRD YAML. It is empty if no YAML is an input.
type Types struct {
	CRDs []*crdread.CRD
	// InputFiles are relative to the project's root, and may lie outside it.
	InputFiles []string
	// Files hold the Go types. Earlier are those that earlier runs wrote, which these replace.
	Files   []emit.File
	Earlier []project.File

	packages []crdtypes.Package
}

// Read makes the Go types of the CRDs among the inputs. stdin may be nil.
func Read(
	ctx context.Context,
	proj *project.Project,
	tree *source.Tree,
	inputs input.Set,
	stdin io.Reader,
	diags *diag.List,
) (Types, error) {
	earlier := slices.DeleteFunc(tree.Generated(), func(file project.File) bool { return !file.IsTypes() })
	if len(inputs.CRDs) == 0 {
		if inputs.Implicit {
			warnOfUnreadCRDs(proj, earlier, diags)
		}
		return Types{}, nil
	}

	t := Types{Earlier: earlier}
	sources := open(ctx, inputs.CRDs, stdin, diags)
	for _, source := range sources {
		if resolved, err := filepath.EvalSymlinks(source.Name); err == nil && source.Name != stdinName {
			t.InputFiles = append(t.InputFiles, proj.Rel(resolved))
		}
	}
	t.CRDs = crdread.Read(sources, diags)
	if err := diags.Err(); err != nil {
		return Types{}, err
	}
	handWritten := tree.Without(func(file project.File) bool { return file.Author != project.User })
	t.packages = crdtypes.Generate(t.CRDs, crdtypes.Options{
		Dir:      proj.Layout.API,
		Config:   proj.Config.CRDs,
		Declared: func(dir string) map[string]diag.Position { return handWritten.Package(dir).Declared },
	}, diags)
	for _, pkg := range t.packages {
		for _, name := range slices.Sorted(maps.Keys(pkg.Files)) {
			t.Files = append(t.Files, emit.File{Path: name, Content: pkg.Files[name]})
		}
	}
	return t, diags.Err()
}

// Overlay returns the source and the inputs with the new types in place of the earlier ones.
func (t Types) Overlay(tree *source.Tree, inputs input.Set) (*source.Tree, input.Set) {
	tree = tree.Without(func(file project.File) bool { return slices.Contains(t.Earlier, file) })
	for _, file := range t.Earlier {
		if !slices.ContainsFunc(tree.In(file.Dir()), (*source.File).IsAPI) {
			inputs = inputs.Without(file.Dir())
		}
	}
	for _, pkg := range t.packages {
		inputs = inputs.With(pkg.Dir)
	}
	return tree.With(t.Files), inputs
}

// warnOfUnreadCRDs speaks up where a run that was given no input would miss a change to the YAML.
func warnOfUnreadCRDs(proj *project.Project, earlier []project.File, diags *diag.List) {
	i := slices.IndexFunc(earlier, func(file project.File) bool { return path.Base(file.Path) == project.TypesFile })
	if i >= 0 {
		diags.Warnf(diag.Position{Filename: proj.Abs(earlier[i].Path), Line: 1, Column: 1},
			"these types come from CRD YAML that this run does not read, so they stay as they are").
			Fix("name the YAML in %s, as in `inputs: [crds]`", config.FileName)
	}
}

// open reads each input once, also if it is named twice or lies in a folder that is named too.
func open(ctx context.Context, inputs []config.Text, stdin io.Reader, diags *diag.List) []crdread.Source {
	var all []crdread.Source
	seen := map[string]bool{}
	for _, in := range inputs {
		var sources []crdread.Source
		var err error
		if in.Value == input.Stdin {
			sources, err = readStdin(ctx, stdin)
		} else {
			sources, err = crdread.Open(in.Value)
		}
		if err != nil {
			diags.Errorf(in.Pos, "%v", err).Fix("name a Go package such as ./api/..., a CRD file, or a folder of CRD files")
		}
		for _, source := range sources {
			if !seen[source.Name] {
				seen[source.Name] = true
				all = append(all, source)
			}
		}
	}
	return all
}

const stdinName = "<stdin>"

func readStdin(ctx context.Context, stdin io.Reader) ([]crdread.Source, error) {
	if stdin == nil {
		return nil, errors.New("the input - needs a standard input")
	}
	// A read from a terminal cannot be interrupted, so it is left behind.
	var source crdread.Source
	read := make(chan error, 1)
	go func() {
		var err error
		source, err = crdread.FromReader(stdinName, stdin)
		read <- err
	}()
	select {
	case err := <-read:
		return []crdread.Source{source}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
