package model

import (
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// Openness says how far markers part a value's schema from its Go type.
type Openness struct {
	// Schemaless is true if the schema says nothing of the Go type.
	Schemaless bool
	// StatesType is true if a marker gives the JSON type.
	StatesType bool
	// KeepsUnknown is true for an object that keeps the keys for which it has no field.
	KeepsUnknown bool
	// Resource is true for an embedded object with a kind and metadata of its own.
	Resource bool
}

// OpennessOf reads the markers of a type, and those of the field that holds it, which may be nil.
func (api *API) OpennessOf(t types.Type, field *types.Var) Openness {
	const validation = "kubebuilder:validation:"
	var markers marker.List
	if field != nil {
		markers = api.Program.FieldMarkers(field)
	}
	if named, ok := jsonform.Of(t).Type.(*types.Named); ok && api.Program.Decl(named.Obj()) != nil {
		markers = slices.Concat(markers, api.Program.Decl(named.Obj()).Markers)
	}
	return Openness{
		Schemaless:   markers.On(validation + "Schemaless"),
		StatesType:   markers.On(validation+"Type", validation+"XIntOrString"),
		KeepsUnknown: markers.On("kubebuilder:pruning:PreserveUnknownFields", validation+"XPreserveUnknownFields"),
		Resource:     markers.On(validation+"EmbeddedResource", validation+"XEmbeddedResource"),
	}
}
