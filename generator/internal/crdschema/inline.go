package crdschema

import (
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// inlined returns the schema of an inlined struct, without the fields that lose their key to one of its holder's.
func (b *describer) inlined(f jsonform.Field, value described, stored []jsonform.Field) props {
	schema := value.schema
	if !f.Inline() || value.nodes >= mostNodes {
		return schema
	}
	for _, inner := range jsonform.Of(f.Type()).Fields() {
		i := slices.IndexFunc(stored, func(s jsonform.Field) bool { return s.Key == inner.Key })
		if i >= 0 && stored[i].Var != inner.Var {
			schema = without(schema, inner.Key)
			b.warnOfHidden(stored[i], inner)
		}
	}
	return schema
}

// without leaves its argument as it is, for that is shared.
func without(s props, key string) props {
	s.Properties = maps.Clone(s.Properties)
	delete(s.Properties, key)
	s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(required string) bool { return required == key })
	s.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), func(rule apiextensionsv1.ValidationRule) bool {
		return rule.Message == removalMessage(key)
	})
	s.AllOf = slices.Clone(s.AllOf)
	for i, part := range s.AllOf {
		s.AllOf[i] = without(part, key)
	}
	return s
}

// warnOfHidden names the markers of a hidden field that the one which hides it has no counterpart of.
func (b *describer) warnOfHidden(outer, hidden jsonform.Field) {
	at := subject{b.program.Owner(outer.Var), outer.Var}
	if at.decl == nil || !editable(b.program, at.decl) || len(outer.Via) > 0 || outer.Name() != hidden.Name() {
		return
	}
	kept := model.Rules(b.program, b.program.FieldMarkers(outer.Var), marker.Field)
	var lost []string
	for _, r := range model.Rules(b.program, b.program.FieldMarkers(hidden.Var), marker.Field) {
		if !slices.ContainsFunc(kept, func(k model.Rule) bool { return k.Entry == r.Entry }) {
			lost = union(lost, []string{"+" + r.Entry.Name})
		}
	}
	if len(lost) > 0 {
		other := subject{b.program.Owner(hidden.Var), hidden.Var}
		b.diags.Warnf(b.program.Position(at.pos()), "%s hides %s, and does not get its %s", at, other, strings.Join(lost, " and ")).
			Fix("JSON has only the outer field: give it those markers too, or remove it")
	}
}
