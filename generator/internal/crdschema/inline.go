package crdschema

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// hiding is a field of an inlined struct that loses its key to another.
type hiding struct {
	outer, hidden jsonform.Field
	// schema is that of the hidden field.
	schema props
}

// inlined returns the schema of an inlined struct, without the fields that lose their key to one of its holder's.
func inlined(f jsonform.Field, value described, stored []jsonform.Field) (props, []hiding) {
	schema := value.schema
	if !f.Inline() || value.nodes >= mostNodes {
		return schema, nil
	}
	var hidings []hiding
	for _, inner := range jsonform.Of(f.Type()).Fields() {
		i := slices.IndexFunc(stored, func(s jsonform.Field) bool { return s.Key == inner.Key })
		if i >= 0 && stored[i].Var != inner.Var {
			hidings = append(hidings, hiding{stored[i], inner, crd.FlattenEmbedded(&schema, discard{}).Properties[inner.Key]})
			schema = without(schema, inner.Key)
		}
	}
	return schema, hidings
}

// inherit gives the outer field, wherever a struct's schema has it, what the hidden one made the server take or keep.
// Installed CRDs have the two merged. It leaves its argument as it is, for that is shared.
func (b *describer) inherit(s props, h hiding) props {
	if shared, found := s.Properties[h.outer.Key]; found {
		outer := crd.FlattenEmbedded(&shared, discard{})
		loosen(outer, h.schema)
		if b.isInRule(h) {
			inheritSize(outer, h.schema)
		}
		if b.needsDefault(h) && !b.hasRefDefault(h.hidden) {
			inheritDefault(h.outer, outer, h.schema)
		}
		b.warnOfHidden(h, outer)
		s.Properties = maps.Clone(s.Properties)
		s.Properties[h.outer.Key] = *outer
	}
	s.AllOf = slices.Clone(s.AllOf)
	for i, part := range s.AllOf {
		s.AllOf[i] = b.inherit(part, h)
	}
	return s
}

// needsDefault reports whether an object that leaves the field out may be refused without the hidden one's default.
func (b *describer) needsDefault(h hiding) bool { return b.api.Required(h.outer) || b.isInRule(h) }

// isInRule reports whether a CEL rule may read the field: one on either struct, or one that names its key on any
// type that holds it. A type is described once for all its uses.
func (b *describer) isInRule(h hiding) bool {
	const ruleMarker = "kubebuilder:validation:XValidation"
	for _, f := range []jsonform.Field{h.outer, h.hidden} {
		if owner := b.program.Owner(f.Var); owner != nil && len(owner.Markers.Under(ruleMarker)) > 0 {
			return true
		}
	}
	name, _ := apiservercel.Escape(h.outer.Key)
	selects := regexp.MustCompile(`[.?](` + regexp.QuoteMeta(name) + `|` + regexp.QuoteMeta(h.outer.Key) + `)\b`)
	reads := func(m marker.Marker) bool {
		return strings.Contains(m.Text, ":XValidation") && selects.MatchString(m.Text)
	}
	var roots []*load.TypeDecl
	for _, kind := range slices.Concat(b.api.Kinds(), b.api.OtherVersions) {
		roots = append(roots, kind.Decl)
	}
	return slices.ContainsFunc(model.Reachable(b.program, roots), func(decl *load.TypeDecl) bool {
		markers := slices.Clone(decl.Markers)
		if s := load.StructOf(decl.Obj.Type()); s != nil {
			for field := range s.Fields() {
				markers = append(markers, b.program.FieldMarkers(field)...)
			}
		}
		return slices.ContainsFunc(markers, reads) &&
			slices.Contains(model.Reachable(b.program, []*load.TypeDecl{decl}), b.program.Owner(h.outer.Var))
	})
}

// inheritSize keeps the upper bounds by which the server works out what a rule costs. Without them it could refuse the CRD.
func inheritSize(outer *props, hidden props) {
	if hidden.Type != outer.Type {
		return
	}
	outer.MaxLength = cmp.Or(outer.MaxLength, hidden.MaxLength)
	outer.MaxItems = cmp.Or(outer.MaxItems, hidden.MaxItems)
	outer.MaxProperties = cmp.Or(outer.MaxProperties, hidden.MaxProperties)
	if below, hiddenBelow := crddiff.Element(outer), crddiff.Element(&hidden); below != nil && hiddenBelow != nil {
		inheritSize(below, *hiddenBelow)
	}
}

// inheritDefault lets objects go on leaving out a field.
func inheritDefault(f jsonform.Field, outer *props, hidden props) {
	if outer.Default == nil && hidden.Default != nil && takesDefault(f, outer, hidden.Default.Raw) {
		outer.Default = hidden.Default
	}
}

// loosen makes one flat schema take the nulls, and keep the unknown keys, that another does.
func loosen(outer *props, hidden props) {
	outer.Nullable = outer.Nullable || hidden.Nullable
	if hidden.Type != "" && hidden.Type != outer.Type {
		return
	}
	outer.XPreserveUnknownFields = cmp.Or(outer.XPreserveUnknownFields, hidden.XPreserveUnknownFields)
	outer.XEmbeddedResource = outer.XEmbeddedResource || hidden.XEmbeddedResource
	if below, hiddenBelow := crddiff.Element(outer), crddiff.Element(&hidden); below != nil && hiddenBelow != nil {
		loosen(below, *hiddenBelow)
	}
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
func (b *describer) warnOfHidden(h hiding, schema *props) {
	outer, hidden := h.outer, h.hidden
	at := subject{b.program.Owner(outer.Var), outer.Var}
	if at.decl == nil || !editable(b.program, at.decl) || len(outer.Via) > 0 || outer.Name() != hidden.Name() {
		return
	}
	kept := model.Rules(b.program, b.program.FieldMarkers(outer.Var), marker.Field)
	var lost []string
	for _, r := range model.Rules(b.program, b.program.FieldMarkers(hidden.Var), marker.Field) {
		if !isInherited(r, schema) && !slices.ContainsFunc(kept, func(k model.Rule) bool { return k.Entry == r.Entry }) {
			lost = union(lost, []string{"+" + r.Entry.Name})
		}
	}
	if len(lost) > 0 {
		other := subject{b.program.Owner(hidden.Var), hidden.Var}
		b.diags.Warnf(b.program.Position(at.pos()), "%s hides %s, and does not get its %s", at, other, strings.Join(lost, " and ")).
			Fix("JSON has only the outer field: give it those markers too, or remove it")
	}
}

func isInherited(r model.Rule, outer *props) bool {
	switch r.Value.(type) {
	case crdmarkers.Nullable, crdmarkers.XPreserveUnknownFields, crdmarkers.XEmbeddedResource:
		return true
	case crdmarkers.Default, crdmarkers.KubernetesDefault:
		return outer.Default != nil
	case crdmarkers.MaxLength:
		return outer.MaxLength != nil
	case crdmarkers.MaxItems:
		return outer.MaxItems != nil
	case crdmarkers.MaxProperties:
		return outer.MaxProperties != nil
	}
	return false
}
