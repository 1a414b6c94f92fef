package clients

import (
	"encoding/json"
	"go/types"
	"maps"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/util"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// The two types that structured-merge-diff uses for values of any shape.
const (
	anyAtomic  = "__untyped_atomic_"
	anyDeduced = "__untyped_deduced_"
)

// mergeType is a type in structured-merge-diff's schema language, whose own Go types have no JSON form.
type mergeType struct {
	Name         string     `json:"name,omitempty"`
	NamedType    string     `json:"namedType,omitempty"`
	Scalar       string     `json:"scalar,omitempty"`
	List         *container `json:"list,omitempty"`
	Map          *container `json:"map,omitempty"`
	Relationship string     `json:"elementRelationship,omitempty"`
}

type container struct {
	Fields       []mergeField `json:"fields,omitempty"`
	Element      *mergeType   `json:"elementType,omitempty"`
	Relationship string       `json:"elementRelationship,omitempty"`
	Keys         []string     `json:"keys,omitempty"`
}

type mergeField struct {
	Name    string          `json:"name"`
	Type    mergeType       `json:"type"`
	Default json.RawMessage `json:"default,omitempty"`
}

// mergeSchema renders the schema by which the fake clientset and the Extract functions merge and own fields.
// Upstream needs an OpenAPI document for it. Here it comes from the Go types and their list and map markers.
func (r *run) mergeSchema() ([]byte, error) {
	s := schemaBuilder{api: r.api, types: map[string]mergeType{
		anyAtomic:  untyped(anyAtomic, "atomic"),
		anyDeduced: untyped(anyDeduced, "separable"),
	}}
	for shown, pkg := range r.served {
		for _, kind := range pkg.Kinds {
			definition := s.types[s.typeOf(kind.Decl.Obj.Type(), nil, 0).NamedType]
			// Extract functions and schemes each have their own way to name a kind.
			s.types[util.ToRESTFriendlyName(shown+"."+kind.Name)] = definition
			s.types[util.ToRESTFriendlyName(pkg.PkgPath+"."+kind.Kind)] = definition
			for _, name := range pkg.Clients.OpenAPINames {
				s.types[name+"."+kind.Name] = definition
			}
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.types)) {
		definition := s.types[name]
		definition.Name = name
		line, err := json.Marshal(definition)
		if err != nil {
			return nil, err
		}
		lines = append(lines, strings.ReplaceAll(string(line), "`", `\u0060`))
	}
	return emit.Parse("pkg/generated/applyconfiguration/internal/internal.go.tmpl").Text(lines)
}

func untyped(element, relationship string) mergeType {
	return mergeType{
		Scalar: "untyped",
		List:   &container{Element: &mergeType{NamedType: anyAtomic}, Relationship: "atomic"},
		Map:    &container{Element: &mergeType{NamedType: element}, Relationship: relationship},
	}
}

type schemaBuilder struct {
	api   *model.API
	types map[string]mergeType
}

// typeOf describes a type where a field holds it. The field is nil for a kind, and for an item of a list or a map.
func (s schemaBuilder) typeOf(t types.Type, field *types.Var, depth int) mergeType {
	const deepest = 32 // only a slice or map type that holds itself gets here
	t = load.Deref(t)
	named, _ := t.(*types.Named)
	merging := s.api.MergingOf(t, field)
	atomic := ""
	if merging.Atomic {
		atomic = "atomic"
	}
	if st, ok := t.Underlying().(*types.Struct); ok && named != nil {
		return mergeType{NamedType: s.define(named, st), Relationship: atomic}
	}
	if load.Marshals(t) || depth > deepest {
		return mergeType{NamedType: anyDeduced}
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case u.Info()&types.IsBoolean != 0:
			return mergeType{Scalar: "boolean"}
		case u.Info()&types.IsNumeric != 0:
			return mergeType{Scalar: "numeric"}
		}
		return mergeType{Scalar: "string"}
	case *types.Map:
		return mergeType{Map: &container{Element: new(s.typeOf(u.Elem(), nil, depth+1)), Relationship: atomic}}
	case *types.Slice:
		if basic, ok := u.Elem().Underlying().(*types.Basic); ok && basic.Kind() == types.Byte {
			return mergeType{Scalar: "string"}
		}
		list := &container{Element: new(s.typeOf(u.Elem(), nil, depth+1)), Relationship: "atomic"}
		// The library keeps sets of scalars only.
		if merging.Associative && (len(merging.Keys) > 0 || list.Element.Scalar != "") {
			list.Relationship, list.Keys = "associative", merging.Keys
		}
		return mergeType{List: list}
	}
	return mergeType{NamedType: anyDeduced}
}

func (s schemaBuilder) define(named *types.Named, st *types.Struct) string {
	name := util.ToRESTFriendlyName(named.String())
	if _, ok := s.types[name]; ok {
		return name
	}
	s.types[name] = mergeType{}
	definition := mergeType{Map: &container{}}
	if load.Marshals(named) {
		definition = untyped(anyDeduced, "separable")
	}
	for _, f := range load.FlatJSONFields(st) {
		field := mergeField{Name: f.Key, Type: s.typeOf(f.Type(), f.Var, 0)}
		if strings.Contains(f.Tag.Get("json"), ",string") {
			field.Type = mergeType{Scalar: "untyped"}
		}
		// A default matters where an item leaves out one of its list's keys.
		if value, ok := s.api.DefaultOf(f.Var); ok {
			switch {
			case field.Type.Scalar == "string" && !strings.HasPrefix(value, "ref("):
				field.Default, _ = json.Marshal(value) // a string always marshals
			case field.Type.Scalar != "" && json.Valid([]byte(value)):
				field.Default = json.RawMessage(value)
			}
		}
		definition.Map.Fields = append(definition.Map.Fields, field)
	}
	s.types[name] = definition
	return name
}
