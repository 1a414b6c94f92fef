package model

import (
	"encoding/json"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// Inherited is what a field's schema gets from the fields of inlined structs that it hides.
type Inherited struct {
	Nullable, KeepsUnknown, Resource bool
	// Default is that of a hidden field, or nil. A field has it at least where it is the key of a list.
	Default json.RawMessage
}

// InheritedBy returns what a field gets from those of its struct's hidden fields that have its key.
func (api *API) InheritedBy(outer jsonform.Field, hidden []jsonform.Field) Inherited {
	var inherited Inherited
	for _, f := range hidden {
		if f.Key != outer.Key {
			continue
		}
		inherited.Nullable = inherited.Nullable || api.Nullable(f)
		if inherited.Default == nil {
			inherited.Default = api.MergingOf(f.Type(), f.Var).Default
		}
		openness := api.OpennessOf(f.Type(), f.Var)
		if openness.Schemaless || hasKeys(f) {
			inherited.KeepsUnknown = inherited.KeepsUnknown || openness.KeepsUnknown
			inherited.Resource = inherited.Resource || openness.Resource
		}
	}
	return inherited
}

func hasKeys(f jsonform.Field) bool {
	structure := jsonform.Of(f.Type()).Structure
	return structure == jsonform.Struct || structure == jsonform.Map
}
