package generator

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// outsidePackages returns the import paths of the project's API packages that this run was not asked about.
func (r *run) outsidePackages() []string {
	var paths []string
	for _, s := range r.proj.Sources {
		if _, replaced := r.overlay[r.proj.Abs(s.Path)]; s.API && !replaced && !slices.Contains(r.inputs.dirs, s.Dir()) {
			paths = append(paths, r.proj.Import(s.Dir()))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// scope keeps in a CRD each version that it has. A new CRD gets those that a run without arguments would give it.
func (r *run) scope(existing []crdgen.Existing) model.Scope {
	keeps := func(kind *model.Kind) bool {
		if !r.selected.has(outputCRD) {
			return false
		}
		written := crdgen.Of(existing, kind.Package.Group, kind.Kind)
		if len(written) == 0 {
			return slices.Contains(r.usualDirs(), r.proj.Rel(kind.Package.Dir))
		}
		return slices.ContainsFunc(written, func(e crdgen.Existing) bool { return slices.Contains(e.Versions(), kind.Package.Version) })
	}
	return model.Scope{Outside: r.outside, Used: len(r.referenced) > 0, Keeps: keeps}
}

// usualDirs returns the packages that a run without arguments reads.
func (r *run) usualDirs() []string {
	usual := &run{proj: r.proj, diags: &diag.List{}}
	return usual.resolveInputs().dirs
}

// refuseDroppedVersions reports a version that a CRD would lose only because its package cannot be read.
func (r *run) refuseDroppedVersions(existing []crdgen.Existing) {
	for _, crd := range r.crds {
		i := slices.IndexFunc(r.api.Outside, func(o model.Outside) bool { return o.Unreadable && (o.Group == "" || o.Group == crd.Spec.Group) })
		if i < 0 {
			continue
		}
		for _, e := range crdgen.Of(existing, crd.Spec.Group, crd.Spec.Names.Kind) {
			for _, version := range e.Versions() {
				if !slices.ContainsFunc(crd.Kinds, func(k *model.Kind) bool { return k.Package.Version == version }) {
					r.diags.Errorf(diag.Position{Filename: r.proj.Abs(e.Path)}, "this CRD would lose its version %s, which may be in %s", version, r.api.Outside[i].ImportPath).
						Fix("that package cannot be read: name it as an input to see why; or delete this file, if the version is meant to go")
				}
			}
		}
	}
}
