package model

import (
	"encoding/json"
	"go/types"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// Merging says how server-side apply merges a value, and what stands in for it when it is absent.
type Merging struct {
	// ListType and MapType are as a schema spells them, or empty.
	ListType, MapType string
	// Atomic is true for a struct or a map that is replaced as a whole.
	Atomic bool
	// Associative is true for a list that is merged by its items' Keys, or as a set if there are none.
	Associative bool
	Keys        []string
	// Default is nil if there is none.
	Default json.RawMessage
}

// MergingOf returns the rules for a type where a field holds it. The field is nil for an item of a list or a map.
// A field's markers override its type's, and those override the markers of what the type is declared as or inlines.
func (api *API) MergingOf(t types.Type, field *types.Var) Merging {
	m := merger{program: api.Program}
	switch form := jsonform.Of(t); form.Structure {
	case jsonform.List:
		m.jsonType = "array"
	case jsonform.Map, jsonform.Struct:
		m.jsonType = "object"
	}
	if field != nil {
		m.add(api.Program.Owner(field), api.Program.FieldMarkers(field), marker.Field)
	}
	m.addType(t)
	m.Atomic = m.MapType == "atomic"
	m.Associative = m.ListType != "" && m.ListType != "atomic"
	return m.Merging
}

// merger keeps the first value that it meets of each fact.
type merger struct {
	Merging
	program  *load.Program
	jsonType string
	seen     []*load.TypeDecl
}

func (m *merger) addType(t types.Type) {
	switch t := t.(type) {
	case *types.Pointer:
		m.addType(t.Elem())
	case *types.Struct:
		for _, f := range slices.Backward(jsonform.Of(t).Declared()) {
			if f.Inline() {
				m.add(m.program.Owner(f.Var), m.program.FieldMarkers(f.Var), marker.Field)
				m.addType(f.Type())
			}
		}
	case interface{ Obj() *types.TypeName }:
		decl := m.program.Decl(t.Obj())
		if decl != nil && !slices.Contains(m.seen, decl) {
			m.seen = append(m.seen, decl)
			m.add(decl, decl.Markers, marker.Type)
			m.addType(decl.Package.TypesInfo.TypeOf(decl.Spec.Type))
		}
	}
}

// add reads the markers of one field or type. Those that do not fit are reported where the CRD is built.
func (m *merger) add(decl *load.TypeDecl, markers marker.List, place marker.Target) {
	markers = markers.Named(
		"listType", "k8s:listType", "listMapKey", "k8s:listMapKey", "mapType", "structType", "default", "kubebuilder:default",
	)
	if len(markers) == 0 {
		return
	}
	schema := apiextensionsv1.JSONSchemaProps{Type: m.jsonType}
	for _, rule := range Rules(m.program, decl, markers, place) {
		if rule.Value != nil {
			_ = rule.Value.ApplyToSchema(&crdmarkers.SchemaContext{}, &schema)
		}
	}
	if m.ListType == "" && schema.XListType != nil {
		m.ListType, m.Keys = *schema.XListType, schema.XListMapKeys
	}
	if m.MapType == "" && schema.XMapType != nil {
		m.MapType = *schema.XMapType
	}
	if m.Default == nil && schema.Default != nil {
		m.Default = schema.Default.Raw
	}
}
