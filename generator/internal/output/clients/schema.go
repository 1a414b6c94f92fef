package clients

import (
	"encoding/json"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/kube-openapi/pkg/util"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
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
	// nullable is true where a server keeps a null. The language cannot say so, and nameNullables puts it in a name.
	nullable bool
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
	s := schemaBuilder{api: r.api, numbered: new([]types.Type), types: map[string]mergeType{
		anyAtomic:  untyped(anyAtomic, "atomic"),
		anyDeduced: untyped(anyDeduced, "separable"),
	}}
	for _, shown := range r.inputs() {
		pkg := r.served[shown]
		for _, kind := range pkg.ClientKinds() {
			definition := s.kind(kind)
			// Extract functions and schemes each have their own way to name a kind.
			s.types[util.ToRESTFriendlyName(shown+"."+kind.Name)] = definition
			s.types[util.ToRESTFriendlyName(pkg.PkgPath+"."+kind.Kind)] = definition
			for _, name := range pkg.Clients.OpenAPINames {
				s.types[name+"."+kind.Name] = definition
			}
		}
	}
	if err := s.nameNullables(); err != nil {
		return nil, err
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
	view := struct {
		MergeModule string
		Types       []string
	}{r.mergeModule(), lines}
	return emit.Parse("pkg/generated/applyconfiguration/internal/internal.go.tmpl").Text(view)
}

// mergeModule returns the structured-merge-diff whose types the project's Kubernetes libraries take.
func (r *run) mergeModule() string {
	if r.clientGo >= 38 {
		return "sigs.k8s.io/structured-merge-diff/v7"
	}
	return "sigs.k8s.io/structured-merge-diff/v6"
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
	// numbered holds the structs that have no plain name.
	numbered *[]types.Type
	// builtin is true while what is described is built into servers, and so is not a CRD's schema.
	builtin bool
	// fromCRD is true within a field that was made from CRD YAML.
	fromCRD bool
	// inherited is what the field at hand gets from those that it hides.
	inherited model.Inherited
}

// kind describes a kind. A server describes its metadata whatever the CRD says.
func (s schemaBuilder) kind(kind *model.Kind) mergeType {
	s.builtin = strings.HasPrefix(kind.Package.PkgPath, model.BuiltinModule)
	form := jsonform.Of(kind.Decl.Obj.Type())
	return s.structure(form, s.api.OpennessOf(form.Type, nil), true)
}

// typeOf describes a type where a field holds it. The field is nil for an item of a list or a map.
func (s schemaBuilder) typeOf(t types.Type, field *types.Var, depth int) mergeType {
	const deepest = 32 // only a slice or map type that holds itself gets here
	form, merging, openness := jsonform.Of(t), s.api.MergingOf(t, field), s.api.OpennessOf(t, field)
	if field != nil {
		openness.KeepsUnknown = openness.KeepsUnknown || s.inherited.KeepsUnknown
		openness.Resource = openness.Resource || s.inherited.Resource
	}
	atomic := ""
	if merging.Atomic {
		atomic = "atomic"
	}
	anything := mergeType{NamedType: anyDeduced, Relationship: atomic}
	if openness.Resource {
		anything = s.withRules(anything, model.ResourceMergeRules())
	}
	if openness.Schemaless && !merging.Associative || depth > deepest {
		return anything
	}
	shape := form.Kind
	if shape == jsonform.Custom {
		// Most such methods only adjust the structure, which the CRD then describes.
		shape = form.Structure
		if openness.StatesType || !isContainer(shape) {
			return anything
		}
	}
	if openness.StatesType && !isContainer(shape) {
		return mergeType{Scalar: "untyped"}
	}
	var described mergeType
	switch shape {
	case jsonform.Bool:
		return mergeType{Scalar: "boolean"}
	case jsonform.Integer, jsonform.Float, jsonform.Number:
		return mergeType{Scalar: "numeric"}
	case jsonform.String, jsonform.Bytes, jsonform.Text:
		return mergeType{Scalar: "string"}
	case jsonform.Struct:
		return mergeType{NamedType: s.define(form, openness), Relationship: atomic}
	case jsonform.Map:
		described.Map = &container{Element: new(s.mapValue(form.Elem, depth+1)), Relationship: atomic}
	case jsonform.List:
		described.List = &container{Element: new(s.typeOf(form.Elem, nil, depth+1)), Relationship: "atomic"}
		// The library keeps sets of scalars only.
		if merging.Associative && (len(merging.Keys) > 0 || !isContainer(jsonform.Of(form.Elem).Kind)) {
			described.List.Relationship, described.List.Keys = "associative", merging.Keys
		}
	default:
		return anything
	}
	if form.Marshals() && !merging.Associative {
		return anything
	}
	return described
}

func isContainer(kind jsonform.Kind) bool {
	return kind == jsonform.Struct || kind == jsonform.Map || kind == jsonform.List
}

// define describes a struct once, and returns its name in the schema. No kind's name has that form.
func (s schemaBuilder) define(form jsonform.Form, openness model.Openness) string {
	isMetadata := load.Is(form.Type, model.MetaV1, "ObjectMeta")
	name := form.Type.String()
	if _, named := form.Type.(*types.Named); !named || strings.Contains(name, "[") {
		name = s.number(form.Type) // its spelling may be long, and leaves out the markers
	}
	if openness.KeepsUnknown {
		name += " open"
	}
	if openness.Resource {
		name += " resource"
	}
	if isMetadata && !s.builtin {
		name += " nested"
	}
	if _, ok := s.types[name]; ok {
		return name
	}
	s.types[name] = mergeType{}
	definition := s.structure(form, openness, openness.Resource)
	if isMetadata && !s.builtin { // a CRD gives the metadata of a template no list types
		for _, field := range definition.Map.Fields {
			if field.Type.List != nil {
				field.Type.List.Relationship, field.Type.List.Keys = "atomic", nil
			}
		}
	}
	if openness.Resource && !slices.ContainsFunc(definition.Map.Fields, func(f mergeField) bool { return f.Name == "metadata" }) {
		definition = s.withRules(definition, model.ResourceMergeRules())
	}
	s.types[name] = definition
	return name
}

// number names a struct that has no plain name.
func (s schemaBuilder) number(t types.Type) string {
	i := slices.IndexFunc(*s.numbered, func(other types.Type) bool {
		_, generic := t.(*types.Named)
		return other == t || generic && types.Identical(other, t)
	})
	if i < 0 {
		i = len(*s.numbered)
		*s.numbered = append(*s.numbered, t)
	}
	return "struct " + strconv.Itoa(i)
}

func (s schemaBuilder) structure(form jsonform.Form, openness model.Openness, isResource bool) mergeType {
	definition := mergeType{Map: &container{}}
	fields, hidden := form.Fields(), form.Hidden()
	switch {
	case form.Marshals():
		definition = untyped(anyDeduced, "separable")
	case openness.KeepsUnknown || len(fields) == 0:
		definition.Map.Element = &mergeType{NamedType: anyDeduced}
	}
	for _, f := range fields {
		if form.Marshals() && !f.Named {
			continue
		}
		inner := s
		inner.builtin = s.builtin || isResource && f.Key == "metadata"
		owner := s.api.Program.Owner(f.Var)
		inner.fromCRD = owner != nil && s.api.Program.FromCRD(owner)
		inner.inherited = s.api.InheritedBy(f, hidden)
		field := mergeField{Name: f.Key, Type: inner.typeOf(f.Type(), f.Var, 0)}
		if f.Quoted {
			field.Type = mergeType{Scalar: "string"}
		}
		if form.Marshals() && field.Type.Scalar != "" {
			field.Type = mergeType{NamedType: anyDeduced} // the method may write it in another way
		}
		field.Type = s.withRules(field.Type, s.api.MergeRulesOf(f))
		field.Type.nullable = s.api.Nullable(f) || inner.inherited.Nullable
		// A default matters where an item leaves out one of its list's keys.
		if !isContainer(jsonform.Of(f.Type()).Kind) {
			field.Default = s.api.MergingOf(f.Type(), f.Var).Default
			if field.Default == nil {
				field.Default = inner.inherited.Default
			}
		}
		definition.Map.Fields = append(definition.Map.Fields, field)
	}
	return definition
}
