package compat

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/configcheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/gitfiles"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

const crdKind = "CustomResourceDefinition"

// Revision is a commit, with the name that the user gave it.
type Revision struct {
	gitfiles.Commit
	Ref string
}

// Files returns those at or below some paths that may hold a CRD. Like a folder on disk, they lack the hidden ones.
func (r Revision) Files(ctx context.Context, paths ...string) ([]crdread.Source, error) {
	names, err := r.Find(ctx, crdKind, paths...)
	if err != nil {
		return nil, err
	}
	var sources []crdread.Source
	for _, name := range names {
		if !slices.ContainsFunc(paths, func(named string) bool { return isListed(name, named) }) {
			continue
		}
		content, err := r.Read(ctx, name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, crdread.Source{Name: r.Ref + ":" + name, Data: content})
	}
	return sources, nil
}

// isListed reports whether a file is one that a path names. Only what lies below that path can be hidden.
func isListed(name, named string) bool {
	below, ok := strings.CutPrefix(name, named+"/")
	return name == named || (ok || named == ".") && manifest.HasExtension(name) && !strings.Contains("/"+below, "/.")
}

// Inputs returns the files and folders of CRDs that a project's ctrlgen.yaml named then. The revision is opened at its root.
func (r Revision) Inputs(ctx context.Context, proj *project.Project) ([]string, error) {
	if found, err := r.Find(ctx, "inputs", config.FileName); len(found) == 0 {
		return nil, err
	}
	text, err := r.Read(ctx, config.FileName)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, input := range configcheck.Parse(config.FileName, text, new(diag.List)).Inputs { // it is too late to fix its faults
		name := proj.Rel(proj.Abs(input.Value))
		withKinds, err := r.Find(ctx, "ObjectMeta", name)
		if err != nil {
			return nil, err
		}
		isGo := path.Base(name) == "..." || slices.ContainsFunc(withKinds, func(file string) bool { return path.Ext(file) == ".go" })
		if !isGo {
			paths = append(paths, name)
		}
	}
	return paths, nil
}

// Kinds are those of a project.
type Kinds struct {
	// Generated have Go types now, and Read are those of its CRD inputs now.
	Generated, Read []project.GroupKind
	// Found are those that the inputs had at the revision.
	Found []project.GroupKind
}

// CRDsOutsideInputs returns the CRDs of a project that do not lie among its inputs. The revision is opened at its root.
func (r Revision) CRDsOutsideInputs(ctx context.Context, proj *project.Project, kinds Kinds) ([]crdread.Source, error) {
	files, err := r.Files(ctx, ".")
	if err != nil {
		return nil, err
	}
	// Where a kind is not in its place, its file has moved since, or it was written in another way. A tool's copy counts first.
	var inPlace, byTool, byUser, removed []project.Definition
	for _, file := range files {
		name := strings.TrimPrefix(file.Name, r.Ref+":")
		for _, d := range project.DefinitionsIn(name, file.Data) {
			isRead := slices.Contains(kinds.Read, d.GroupKind)
			isCurrent := isRead || slices.Contains(kinds.Generated, d.GroupKind)
			switch {
			case slices.Contains(kinds.Found, d.GroupKind), proj.LeavesAlone(name) && !isRead:
			case isPlace(proj, name) && (isCurrent || wasRemoved(proj, d)):
				inPlace = append(inPlace, d)
			case slices.Contains(strings.Split(path.Dir(name), "/"), "testdata"):
			case isCurrent && d.Author != project.User:
				byTool = append(byTool, d)
			case isCurrent:
				byUser = append(byUser, d)
			case d.Author == project.Ctrlgen:
				removed = append(removed, d)
			}
		}
	}
	// One that ctrlgen wrote was this project's if it lay beside those that have moved.
	removed = slices.DeleteFunc(removed, func(d project.Definition) bool {
		isBeside := func(other project.Definition) bool { return path.Dir(other.Path) == path.Dir(d.Path) }
		return len(inPlace) > 0 || !slices.ContainsFunc(byTool, isBeside)
	})

	var sources []crdread.Source
	seen := map[project.GroupKind]bool{}
	for _, d := range slices.Concat(inPlace, byTool, byUser, removed) {
		if !seen[d.GroupKind] {
			seen[d.GroupKind] = true
			text, _ := d.Plain()
			atItsLine := append(bytes.Repeat([]byte("\n"), d.Line-1), text...)
			sources = append(sources, crdread.Source{Name: r.Ref + ":" + d.Path, Data: atItsLine})
		}
	}
	return sources, nil
}

// isPlace reports whether a file lies where the project's CRDs are written.
func isPlace(proj *project.Project, name string) bool {
	return slices.ContainsFunc(append([]string{proj.Layout.CRD}, proj.Layout.Places...), func(place string) bool {
		return project.Within(name, place)
	})
}

// wasRemoved tells a kind that the project has dropped from another project's, whose CRD it keeps beside its own.
func wasRemoved(proj *project.Project, old project.Definition) bool {
	return old.Author == project.Ctrlgen || !slices.ContainsFunc(proj.Definitions(), func(d project.Definition) bool {
		return d.GroupKind == old.GroupKind
	})
}
