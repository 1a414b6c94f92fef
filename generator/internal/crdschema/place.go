package crdschema

import (
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// place gives each CRD its files. One that exists is replaced where it lies.
func place(proj *project.Project, api *model.API, built []definition) model.CRDs {
	var crds model.CRDs
	for _, def := range built {
		for _, existing := range proj.Manifests.CRDsOf(def.Kinds[0].GroupKind()) {
			def.Files = append(def.Files, existing.Path)
		}
		def.Replaces = len(def.Files) > 0
		if !def.Replaces {
			def.Files = []string{path.Join(proj.Layout.CRD, def.Spec.Group+"_"+def.Spec.Names.Plural+".yaml")}
		}
		crds.All = append(crds.All, def.CRD)
	}
	for _, m := range proj.Manifests {
		if m.CRD != nil && m.Author == project.Ctrlgen && !api.MayDeclare(m.CRD.Group) {
			crds.Earlier = append(crds.Earlier, m.File)
		}
	}
	return crds
}

// Keeps returns the rule for a version that lies outside a run's inputs. A CRD keeps each version that it has, and a
// new one gets those for which isUsualInput is true.
func Keeps(proj *project.Project, isUsualInput func(dir string) bool) func(*model.Kind) bool {
	return func(kind *model.Kind) bool {
		existing := proj.Manifests.CRDsOf(project.GroupKind{Group: kind.Package.Group, Kind: kind.Kind})
		if len(existing) == 0 {
			return isUsualInput(proj.Rel(kind.Package.Dir))
		}
		return slices.ContainsFunc(
			existing,
			func(m project.Manifest) bool { return slices.Contains(m.CRDVersions(), kind.Package.Version) },
		)
	}
}

// refuseDroppedVersions reports a version that a CRD would lose only because its package cannot be read.
func (b *builder) refuseDroppedVersions(def definition, outside []model.Outside) {
	i := slices.IndexFunc(outside, func(o model.Outside) bool { return o.MayHide(def.Kinds[0]) })
	if i < 0 {
		return
	}
	for _, existing := range b.proj.Manifests.CRDsOf(def.Kinds[0].GroupKind()) {
		for _, version := range existing.CRDVersions() {
			if slices.ContainsFunc(def.Kinds, func(k *model.Kind) bool { return k.Package.Version == version }) {
				continue
			}
			pos := diag.Position{Filename: b.proj.Abs(existing.Path)}
			b.diags.Errorf(pos, "this CRD would lose its version %s, which may be in %s", version, outside[i].ImportPath).
				Fix("that package cannot be read whole: name it as an input to see why; or delete this file, if the version is meant to go")
		}
	}
}
