package resolve

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Unreconciled returns the kinds that need a skeleton: those that are requested by name, and those marked
// +ctrlgen:controller that no controller reconciles.
func (r *Resolver) Unreconciled(controllers []*model.Controller, requested []string) []*model.Kind {
	var kinds []*model.Kind
	add := func(kind *model.Kind) {
		if !slices.ContainsFunc(kinds, func(other *model.Kind) bool { return kind.GroupKind() == other.GroupKind() }) {
			kinds = append(kinds, kind)
		}
	}
	for _, name := range requested {
		kind := r.findCachedKind(name, diag.Position{})
		if kind == nil {
			continue
		}
		if c := reconcilerOf(kind, controllers); c != nil {
			r.diags.Errorf(c.Reconciled().Pos, "%s has a reconciler already", kind.Name).
				Fix("edit this one, or copy its folder for a second")
			continue
		}
		add(kind)
	}
	for _, kind := range r.api.Kinds() {
		if kind.Controller.IsValid() && reconcilerOf(kind, controllers) == nil {
			add(kind)
		}
	}
	return kinds
}

// reconcilerOf returns a controller of any version of a kind, or nil.
func reconcilerOf(kind *model.Kind, controllers []*model.Controller) *model.Controller {
	for _, c := range controllers {
		if own := c.Reconciled().Of; own != nil && own.GroupKind() == kind.GroupKind() {
			return c
		}
	}
	return nil
}

// Spelling returns the bare name of a marked kind if that is not ambiguous. Any other is spelt out, so that it survives
// a new version.
func (r *Resolver) Spelling(kind *model.Kind) string {
	if kind.Controller.IsValid() && len(r.candidates(kindName{kind: kind.Name})) == 1 {
		return kind.Name
	}
	return r.spell(kind)
}
