package crdschema

import (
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
	// The server insists that a list's key is required or has a default, and the user cannot mark a dependency's field.
	for _, key := range jsonform.Of(jsonform.Of(t).Elem).Fields() {
		owner := b.program.Owner(key.Var)
		if !slices.Contains(d.merging.Keys, key.Key) || owner == nil || owner.Package.Local {
			continue
		}
		if b.api.Required(key) || b.api.HasDefault(key) {
			continue
		}
		d.ownItems()
		if d.item != nil {
			d.item.schema.Required = union(slices.Clone(d.item.schema.Required), []string{key.Key})
			slices.Sort(d.item.schema.Required)
			d.item.marked = true
		}
	}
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
