package compat

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/gitfiles"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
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
		isHidden := slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return part != ".." && part[0] == '.' })
		if !slices.Contains(paths, name) && (isHidden || !manifest.HasExtension(name)) {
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

// Generated returns the CRDs that a project had generated from its Go types. The revision is opened at its root, and
// kinds are those that it generates now.
func (r Revision) Generated(ctx context.Context, proj *project.Project, kinds []project.GroupKind) ([]crdread.Source, error) {
	files, err := r.Files(ctx, ".")
	if err != nil {
		return nil, err
	}
	var inPlace, elsewhere []project.Definition
	for _, file := range files {
		name := strings.TrimPrefix(file.Name, r.Ref+":")
		for _, d := range project.DefinitionsIn(name, file.Data) {
			isCurrent := slices.Contains(kinds, d.GroupKind)
			switch {
			case proj.LeavesAlone(name):
			case isPlace(proj, name) && (isCurrent || wasRemoved(proj, d)):
				inPlace = append(inPlace, d)
			case isCurrent && d.Author != project.User && !slices.Contains(strings.Split(path.Dir(name), "/"), "testdata"):
				elsewhere = append(elsewhere, d) // the folder of the CRDs has moved since
			}
		}
	}

	var sources []crdread.Source
	seen := map[project.GroupKind]bool{}
	for _, d := range slices.Concat(inPlace, elsewhere) {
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
