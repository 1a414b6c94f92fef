package crdschema

import (
	"fmt"
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Keeps returns the rule for a version that lies outside a run's inputs. A CRD keeps each version that it has, and a
// new one gets those for which isUsualInput is true.
func Keeps(proj *project.Project, isUsualInput func(dir string) bool) func(*model.Kind) bool {
	return func(kind *model.Kind) bool {
		existing := proj.Outputs(project.GroupKind{Group: kind.Package.Group, Kind: kind.Kind})
		if len(existing) == 0 {
			return isUsualInput(proj.Rel(kind.Package.Dir))
		}
		return slices.ContainsFunc(
			existing,
			func(d project.Definition) bool { return slices.Contains(d.Versions(), kind.Package.Version) },
		)
	}
}

// refuseDroppedVersions reports a version that a CRD would lose only because its package is not read.
func (b *builder) refuseDroppedVersions(def definition) {
	for _, existing := range b.proj.Outputs(def.Kinds[0].GroupKind()) {
		for _, version := range existing.Versions() {
			if slices.ContainsFunc(def.Kinds, func(k *model.Kind) bool { return k.Package.Version == version }) {
				continue
			}
			if where, remedy := b.unread(def.Spec.Group, version, def.Kinds[0].Name); where != "" {
				pos := diag.Position{Filename: b.proj.Abs(existing.Path)}
				b.diags.Errorf(pos, "this CRD would lose its version %s, which may be in %s", version, where).
					Fix("%s; or delete this file, if the version is meant to go", remedy)
			}
		}
	}
}

// unread returns a place that may declare a version of a kind although the model lacks that, or "".
func (b *builder) unread(group, version, kind string) (where, remedy string) {
	switch pkg, found := b.api.Hider(group, version, kind); {
	case found && pkg.Version == "":
		return pkg.ImportPath, "that package cannot be read whole: name it as an input to see why"
	case found:
		return pkg.ImportPath, "give the type its marker, in a file that this build has"
	}
	if module, found := b.program.Source().OtherModuleWith(kind, version); found {
		return "the module " + module.Path, fmt.Sprintf("put `modules: [%s]` in %s to make it part of the project", module.Dir, config.FileName)
	}
	return "", ""
}

// mayPrune reports whether a CRD file of ctrlgen's is known to be this project's output, and to go unless the run
// renders it again. Another project's has the same header.
func (b *builder) mayPrune(m project.Manifest) bool {
	isInput := slices.ContainsFunc(b.proj.Config.Inputs, func(input config.Text) bool {
		return path.Clean(input.Value) != "." && project.Within(m.Path, b.proj.Rel(b.proj.Abs(input.Value)))
	})
	inPlace := m.Dir() == b.proj.Layout.CRD || slices.Contains(b.proj.Layout.Places, m.Dir()) || slices.Contains(b.proj.Layout.Places, m.Path)
	ofOwnGroup := slices.ContainsFunc(b.api.Packages, func(pkg *model.Package) bool { return pkg.Group == m.CRD.Group })
	isOurs := b.hasCRD(*m.CRD) || !isInput && (inPlace || ofOwnGroup)
	return isOurs && !b.mayBeUnread(project.Definition{Document: project.Document{Text: m.Content}, GroupKind: *m.CRD})
}

func (b *builder) hasCRD(kind project.GroupKind) bool {
	return slices.ContainsFunc(b.api.Resources, func(r *model.Resource) bool { return r.GroupKind() == kind && len(r.InCRD()) > 0 })
}

// mayBeUnread reports whether the kind of a CRD may be declared in what the run did not read. Such a CRD must stay: a tool
// that prunes would delete it from the cluster, with its objects.
func (b *builder) mayBeUnread(d project.Definition) bool {
	if b.api.MayDeclare(d.Group) {
		return true
	}
	return !b.hasCRD(d.GroupKind) && slices.ContainsFunc(d.Versions(), func(version string) bool {
		where, _ := b.unread(d.Group, version, d.Kind)
		return where != ""
	})
}
