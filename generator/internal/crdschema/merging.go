package crdschema

import (
	"encoding/json"
	"go/types"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// merge gives a use the model's facts for merging. The field is nil for an item of a list or a map.
func (b *describer) merge(d *draft, t types.Type, field *types.Var) {
	d.merging = b.api.MergingOf(t, field)
	if len(d.merging.Keys) == 0 || jsonform.Of(t).Elem == nil {
		return
	}
	item := jsonform.Of(jsonform.Of(t).Elem)
	for _, key := range item.Fields() {
		if slices.Contains(d.merging.Keys, key.Key) && !b.api.Required(key) && !b.api.HasDefault(key) {
			b.completeKey(d, item, key)
		}
	}
}

// completeKey makes a list's key required or gives it a default, as the server insists. It does so for a dependency's
// field, which the user cannot mark, and for one that hides such a key, whose CRD may be installed.
func (b *describer) completeKey(list *draft, item jsonform.Form, key jsonform.Field) {
	owner := b.program.Owner(key.Var)
	required := owner != nil && !owner.Package.Local
	var fallback json.RawMessage
	if hidden, found := hiddenBy(item, key); found {
		required = required || b.api.Required(hidden)
		if !b.hasRefDefault(hidden) {
			fallback = b.api.MergingOf(hidden.Type(), hidden.Var).Default
		}
		if fallback != nil && b.needsDefault(hiding{outer: key, hidden: hidden}) {
			return // the item's own schema has inherited it
		}
	}
	if !required && fallback == nil {
		return
	}
	list.ownItems()
	if list.item == nil {
		return
	}
	list.item.marked = true
	s := &list.item.schema
	if fallback != nil {
		withDefault := props{Properties: map[string]props{key.Key: {Default: &apiextensionsv1.JSON{Raw: fallback}}}}
		s.AllOf = append(slices.Clone(s.AllOf), withDefault)
		return
	}
	s.Required = union(slices.Clone(s.Required), []string{key.Key})
	slices.Sort(s.Required)
}

// hiddenBy returns the field of an inlined struct that loses its key to a field of the holder.
func hiddenBy(holder jsonform.Form, outer jsonform.Field) (jsonform.Field, bool) {
	for _, f := range holder.Declared() {
		if !f.Inline() {
			continue
		}
		if inner, found := jsonform.Of(f.Type()).Field(outer.Key); found && inner.Var != outer.Var {
			return inner, true
		}
	}
	return jsonform.Field{}, false
}

// setMerging passes over what does not fit the JSON type. That is reported at its marker, unless a dependency has it.
func (d *described) setMerging(m model.Merging) {
	if m.ListType != "" && d.typ == "array" {
		d.schema.XListType, d.schema.XListMapKeys = &m.ListType, m.Keys
	}
	if m.MapType != "" && (d.typ == "object" || d.typ == "") {
		d.schema.XMapType = &m.MapType
	}
	if m.Default != nil {
		d.schema.Default = &apiextensionsv1.JSON{Raw: m.Default}
	}
}
