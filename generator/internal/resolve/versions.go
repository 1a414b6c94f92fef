package resolve

import (
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// chooseVersion returns the one of a kind's versions that a bare name means, or all if nothing tells. So a new version does
// not change what the name means. +ctrlgen:controller must stay the first rule, which released projects rely on.
func (r *Resolver) chooseVersion(versions []*model.Kind, pos diag.Position) []*model.Kind {
	imports := r.importsAround(pos)
	for _, tells := range []func(*model.Kind) bool{
		func(k *model.Kind) bool { return k.Controller.IsValid() },
		func(k *model.Kind) bool { return slices.Contains(imports, k.Package.PkgPath) },
		(*model.Kind).IsHub,
		func(k *model.Kind) bool { return k.MarkedStorage },
	} {
		told := slices.DeleteFunc(slices.Clone(versions), func(k *model.Kind) bool { return !tells(k) })
		if len(told) == 1 {
			return told
		}
	}
	return versions
}

// checkMarkedVersion warns of a reconciler or a webhook whose code has moved to another version than its marker means.
func (r *Resolver) checkMarkedVersion(name string, meant *model.Kind, place declare.Place) {
	imports := r.importsAround(place.Pos)
	imported := slices.DeleteFunc(r.candidates(kindName{kind: meant.Name}), func(k *model.Kind) bool {
		return k.Package.Group != meant.Package.Group || !slices.Contains(imports, k.Package.PkgPath)
	})
	if len(imported) == 0 || slices.Contains(imported, meant) {
		return
	}
	marked, other := meant.Package.Version, imported[0]
	if parseKindName(name).version == "" && meant.Controller.IsValid() {
		r.diags.Warnf(place.At("kind"), "%s means %s, which has +ctrlgen:controller, but this package imports %s",
			name, marked, other.Package.Version).
			Fix("move that marker, or write kind=%s", r.spell(other))
		return
	}
	r.diags.Warnf(place.At("kind"), "the marker means %s of %s, but this package imports %s", marked, meant.Name, other.Package.Version).
		Fix("write kind=%s; or add `// +ctrlgen:ignore` if the methods take %s through an alias", r.spell(other), marked)
}

// importsAround returns what the user's files import in the package of a position, which may be none.
func (r *Resolver) importsAround(pos diag.Position) []string {
	if pos.Filename == "" {
		return nil
	}
	var imports []string
	for _, file := range r.tree.In(path.Dir(r.proj.Rel(pos.Filename))) {
		if file.Author == project.User {
			imports = append(imports, file.Syntax().Imports()...)
		}
	}
	return imports
}
