package model

import (
	"encoding/json"
	"go/token"
	"go/types"
	"slices"
	"strings"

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
	// DefaultRef is the position of the +default=ref(NAME) that gives Default, if one does.
	DefaultRef token.Pos
}

// MergingOf returns the rules for a type where a field holds it. The field is nil for an item of a list or a map.
// A field's markers override its type's, and those override the markers of what the type is declared as or inlines.
func (api *API) MergingOf(t types.Type, field *types.Var) Merging {
	form := jsonform.Of(t)
	m := merger{program: api.Program, isList: form.Structure == jsonform.List}
	var markers marker.List
	if field != nil {
		markers = api.Program.FieldMarkers(field)
		m.add(api.Program.Owner(field), markers, marker.Field)
	}
	if !markers.On("kubebuilder:validation:Schemaless") {
		m.addType(t)
	}
	if len(m.Keys) > 0 && form.Elem != nil && api.isForeign(m.listFrom) && api.mayLackKey(form.Elem, m.Keys) {
		m.ListType, m.Keys = "atomic", nil
	}
	m.Atomic = m.MapType == "atomic"
	m.Associative = m.ListType != "" && m.ListType != "atomic"
	return m.Merging
}

func (api *API) isForeign(decl *load.TypeDecl) bool {
	isInput := slices.ContainsFunc(api.Packages, func(pkg *Package) bool { return pkg.Package == decl.Package })
	return !decl.Package.Local && !isInput
}

// mayLackKey reports whether an item can be sent without one of its list's keys. Built-in kinds have such lists, and
// a CRD cannot.
func (api *API) mayLackKey(item types.Type, keys []string) bool {
	return slices.ContainsFunc(jsonform.Of(item).Fields(), func(f jsonform.Field) bool {
		if !slices.Contains(keys, f.Key) {
			return false
		}
		_, isPointer := f.Type().Underlying().(*types.Pointer)
		return (f.OmitsZero() || isPointer) && !api.Required(f) && !api.HasDefault(f)
	})
}

// HasDefault reports whether the server fills in a field that is absent.
func (api *API) HasDefault(f jsonform.Field) bool {
	m := merger{program: api.Program}
	m.add(api.Program.Owner(f.Var), api.Program.FieldMarkers(f.Var), marker.Field)
	return m.Default != nil
}

// Nullable reports whether a server keeps a null in a field.
func (api *API) Nullable(f jsonform.Field) bool {
	return api.Program.FieldMarkers(f.Var).On("nullable")
}

// Required reports whether a field must be present.
func (api *API) Required(f jsonform.Field) bool {
	markers := api.Program.FieldMarkers(f.Var)
	// The first of these that a field has decides.
	for _, name := range []string{
		"kubebuilder:validation:Optional", "kubebuilder:validation:Required", "optional", "k8s:optional", "required", "k8s:required",
	} {
		if len(markers.Named(name)) > 0 {
			return strings.HasSuffix(name, "equired")
		}
	}
	owner := api.Program.Owner(f.Var)
	return !f.Optional() && (owner == nil || !api.optionalByDefault[owner.Package])
}

// merger keeps the first value that it meets of each fact.
type merger struct {
	Merging
	program *load.Program
	isList  bool
	seen    []*load.TypeDecl
	// listFrom is the declaration that holds the marker for ListType.
	listFrom *load.TypeDecl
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
	var schema apiextensionsv1.JSONSchemaProps
	var ref token.Pos
	for _, rule := range Rules(m.program, markers, place) {
		schema.Type = "object"
		if m.isList || strings.Contains(rule.Entry.Name, "list") {
			schema.Type = "array"
		}
		earlier := schema.Default
		if rule.Value != nil {
			_ = rule.Value.ApplyToSchema(&crdmarkers.SchemaContext{}, &schema)
		}
		if schema.Default != earlier {
			ref = token.NoPos
			if _, isRef := load.DefaultRef(rule.Marker); isRef {
				ref = rule.Pos
			}
		}
	}
	if m.ListType == "" && schema.XListType != nil {
		m.ListType, m.Keys, m.listFrom = *schema.XListType, schema.XListMapKeys, decl
	}
	if m.MapType == "" && schema.XMapType != nil {
		m.MapType = *schema.XMapType
	}
	if m.Default == nil && schema.Default != nil {
		m.Default, m.DefaultRef = schema.Default.Raw, ref
	}
}
