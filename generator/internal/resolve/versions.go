package resolve

import (
	"path"
	"slices"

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

// checkMarkedVersion warns of a reconciler whose code has moved to another version than its marker means.
func (r *Resolver) checkMarkedVersion(b *model.Binding) {
	if !b.Whole() {
		return
	}
	imports := r.importsAround(b.Pos)
	imported := slices.DeleteFunc(r.candidates(kindName{kind: b.Of.Name}), func(k *model.Kind) bool {
		return k.Package.Group != b.Of.Package.Group || !slices.Contains(imports, k.Package.PkgPath)
	})
	if len(imported) == 0 || slices.Contains(imported, b.Of) {
		return
	}
	marked, other := b.Of.Package.Version, imported[0]
	if parseKindName(b.Kind).version == "" && b.Of.Controller.IsValid() {
		r.diags.Warnf(b.At("kind"), "%s means %s, which has +ctrlgen:controller, but this package imports %s",
			b.Kind, marked, other.Package.Version).
			Fix("move that marker, or write kind=%s", r.spell(other))
		return
	}
	r.diags.Warnf(b.At("kind"), "the marker means %s of %s, but this package imports %s", marked, b.Of.Name, other.Package.Version).
		Fix("write kind=%s", r.spell(other))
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
