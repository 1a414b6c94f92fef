// Package sample makes a small object that a CRD's schema accepts.
//
// It builds each value from its own constraints, and asks the API server's validation about it. Where a rule spans
// several fields, it changes one field at a time for as long as that fixes something.
package sample

import (
	"encoding/json"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

type props = apiextensions.JSONSchemaProps

// Sample is an object of one kind.
type Sample struct {
	// Manifest is Object as YAML. It is the nearest that was found if Valid is false.
	Object   map[string]any
	Manifest []byte
	Valid    bool
	// Doubtful is true if the Go type may not carry the object: it omits a value, or parses a string by rules of its own.
	Doubtful bool
}

// Make returns an object of one version of a CRD. It also sets the fields that goType always encodes, so that the
// object stays valid when a typed client sends it.
func Make(
	crd *apiextensionsv1.CustomResourceDefinition,
	version *apiextensionsv1.CustomResourceDefinitionVersion,
	goType types.Type,
) Sample {
	root := schemaOf(version)
	root.Properties = maps.Clone(root.Properties)
	if root.Properties == nil {
		root.Properties = map[string]props{}
	}
	if version.Subresources != nil && version.Subresources.Status != nil {
		delete(root.Properties, "status") // the server drops it from a new object
	}
	root.XEmbeddedResource = true
	b := &builder{budget: 4000}
	names := []string{strings.ToLower(crd.Spec.Names.Kind) + "-sample"}
	if name, ok := root.Properties["metadata"].Properties["name"]; ok {
		names = append(names, texts(&name, nil)...)
	}
	head := map[string]any{"apiVersion": crd.Spec.Group + "/" + version.Name, "kind": crd.Spec.Names.Kind}
	var best map[string]any
	faults, check := -1, b.checker(root)
	for _, name := range append(names, literals(root)...) {
		head["metadata"] = map[string]any{"name": name}
		if !isObjectName(name) {
			continue
		}
		if object := b.object(root, goType, head); faults < 0 || check(object) < faults {
			best, faults = object, check(object)
		}
		if faults == 0 {
			break
		}
	}
	if _, ok := best["spec"]; !ok && root.Properties["spec"].Type == "object" {
		spec := root.Properties["spec"]
		if richer := with(best, "spec", b.values(&spec, fieldType(goType, "spec"), nil)[0]); check(richer) <= faults {
			best = richer
		}
	}
	document, _ := json.Marshal(best) // if that fails, so does the next line
	manifest, err := emit.YAML(document)
	return Sample{Object: best, Manifest: manifest, Valid: faults == 0 && err == nil, Doubtful: b.doubtful}
}

// Values returns at least one value for a schema, and only valid ones if it finds any.
func Values(schema *apiextensionsv1.JSONSchemaProps) []any {
	version := &apiextensionsv1.CustomResourceDefinitionVersion{Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema}}
	return (&builder{budget: 500}).values(schemaOf(version), nil, nil)
}

// TakesConditions reports whether a status that holds nothing but standard conditions of those types is valid, whatever
// their outcome.
func TakesConditions(version *apiextensionsv1.CustomResourceDefinitionVersion, types ...string) bool {
	status := schemaOf(version).Properties["status"]
	check := new(builder).checker(&status)
	return !slices.ContainsFunc([][2]string{{"True", "Reconciled"}, {"False", "SomeReason"}}, func(outcome [2]string) bool {
		var conditions []any
		for _, conditionType := range types {
			conditions = append(conditions, map[string]any{
				"type": conditionType, "status": outcome[0], "reason": outcome[1], "message": "",
				"observedGeneration": int64(1), "lastTransitionTime": someTime,
			})
		}
		return check(map[string]any{"observedGeneration": int64(1), "conditions": conditions}) > 0
	})
}

func schemaOf(version *apiextensionsv1.CustomResourceDefinitionVersion) *props {
	root := &props{Type: "object"}
	if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
		// It fails only on a default that is not JSON, which the CRD's own validation reports.
		_ = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, root, nil)
	}
	return root
}

type builder struct {
	// budget is how many more alternatives may be tried, which bounds the time on a schema that nothing satisfies.
	budget   int
	doubtful bool
}

// checker returns a function that counts what the server would find wrong with a value.
func (b *builder) checker(s *props) func(value any) int {
	faultsOf, _, ok := newValidator(s)
	return func(value any) int {
		if !ok {
			return 1
		}
		b.budget--
		return len(faultsOf(value))
	}
}

// values returns at least one value, and only valid ones if it finds any. hints are words from the rules around it.
func (b *builder) values(s *props, goType types.Type, hints []string) []any {
	var all []any
	hints = append(literals(s), hints...)
	switch {
	case s.Type == "object" && len(s.Enum) == 0:
		return []any{b.object(s, goType, nil)}
	case s.Type == "array" && len(s.Enum) == 0:
		all = b.lists(s, goType, hints)
	case len(parseable(goType)) > 0:
		all = append(parseable(goType), scalars(s, hints)...)
	default:
		described := len(s.Enum) > 0 || s.Pattern != "" || s.Format != "" || s.Default != nil || s.Example != nil
		b.doubtful = b.doubtful || s.Type == "string" && !described && goType != nil && jsonform.Of(goType).Marshals()
		all = scalars(s, hints)
	}
	if held := slices.DeleteFunc(slices.Clone(all), func(value any) bool { return overflows(goType, value) }); len(held) > 0 {
		all = held
	}
	check := b.checker(s)
	if valid := slices.DeleteFunc(slices.Clone(all), func(value any) bool { return check(value) > 0 }); len(valid) > 0 {
		return valid
	}
	return all[:1]
}

func (b *builder) lists(s *props, goType types.Type, hints []string) []any {
	if s.Items == nil || s.Items.Schema == nil {
		return []any{[]any{}}
	}
	item := s.Items.Schema
	items := b.values(item, elementType(goType), hints)
	for _, key := range s.XListMapKeys { // the items must differ in a key
		property := item.Properties[key]
		if first, ok := items[0].(map[string]any); ok && len(items) == 1 && count(s.MinItems) > 1 {
			items = nil
			for _, value := range b.values(&property, nil, hints) {
				items = append(items, with(first, key, value))
			}
		}
	}
	var lists []any
	for start := range items {
		list := make([]any, max(count(s.MinItems), 1))
		for i := range list {
			list[i] = items[(start+i)%len(items)]
		}
		lists = append(lists, list)
	}
	return append(lists, []any{})
}

// object starts from fixed, whose keys it leaves alone.
func (b *builder) object(s *props, goType types.Type, fixed map[string]any) map[string]any {
	if fixed == nil && s.XEmbeddedResource {
		fixed = map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": word}}
	}
	object, hints, known := map[string]any{}, literals(s), map[string][]any{}
	maps.Copy(object, fixed)
	valuesOf := func(name string) []any {
		if known[name] == nil {
			property, ok := s.Properties[name]
			if !ok && s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
				property = *s.AdditionalProperties.Schema
			}
			field := fieldOf(goType, name)
			known[name] = b.sendable(b.values(&property, fieldType(goType, name), hints), field)
			if field != nil && field.Quoted {
				known[name] = b.quoted(&property, *field, known[name])
			}
		}
		return known[name]
	}
	names := slices.Sorted(maps.Keys(s.Properties))
	needed := slices.Concat(
		s.Required,
		slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !alwaysEncoded(goType, name) }),
	)
	if s.AdditionalProperties != nil || len(names) == 0 && s.XPreserveUnknownFields != nil {
		names = slices.Concat(numbered("key", max(count(s.MinProperties), 1)), hints)
		needed = append(needed, names[:max(count(s.MinProperties), 1)]...)
	}
	for _, name := range needed {
		if object[name] == nil {
			object[name] = valuesOf(name)[0]
		}
	}
	if len(s.XValidations)+len(s.OneOf)+len(s.AnyOf)+len(s.AllOf) == 0 && s.Not == nil && s.MinProperties == nil {
		return object
	}
	return b.fix(s, object, slices.DeleteFunc(names, func(name string) bool { return fixed[name] != nil }), valuesOf)
}

// sendable drops the values that a field's omitempty would lose, unless there are no others.
func (b *builder) sendable(values []any, field *jsonform.Field) []any {
	if field == nil || !field.Optional() || !types.Identical(load.Deref(field.Type()), field.Type()) {
		return values
	}
	kept := slices.DeleteFunc(slices.Clone(values), func(value any) bool {
		list, isList := value.([]any)
		return isList && len(list) == 0 || reflect.ValueOf(value).IsZero()
	})
	if len(kept) == 0 {
		b.doubtful = true
		return values
	}
	return kept
}

// fix searches for a change of one field, or else of two, that leaves fewer faults, until there are none.
func (b *builder) fix(s *props, object map[string]any, names []string, valuesOf func(string) []any) map[string]any {
	check := b.checker(s)
	for len(object) < count(s.MinProperties) {
		i := slices.IndexFunc(names, func(name string) bool { return object[name] == nil })
		if i < 0 {
			break
		}
		object[names[i]] = valuesOf(names[i])[0]
	}
	try := search{builder: b, check: check, valuesOf: valuesOf}
	for faults := check(object); faults > 0; faults = check(object) {
		better := try.changeOne(object, names, faults)
		if better == nil {
			better = try.changeTwo(object, names, faults)
		}
		if better == nil {
			break
		}
		object = better
	}
	return object
}

// search tries other values for the fields of an object, while the builder's budget lasts.
type search struct {
	builder  *builder
	check    func(value any) int
	valuesOf func(name string) []any
}

// changeOne returns the object with one of the named fields changed so that it has fewer faults, or nil.
func (s search) changeOne(object map[string]any, names []string, faults int) map[string]any {
	for _, name := range names {
		if s.builder.budget <= 0 {
			return nil
		}
		for _, value := range s.valuesOf(name) {
			if changed := with(object, name, value); s.check(changed) < faults {
				return changed
			}
		}
	}
	return nil
}

// changeTwo is changeOne for two of the fields.
func (s search) changeTwo(object map[string]any, names []string, faults int) map[string]any {
	for i, name := range names {
		if s.builder.budget <= 0 {
			return nil
		}
		for _, value := range s.valuesOf(name) {
			if changed := s.changeOne(with(object, name, value), names[i+1:], faults); changed != nil {
				return changed
			}
		}
	}
	return nil
}

func with(object map[string]any, name string, value any) map[string]any {
	object = maps.Clone(object)
	object[name] = value
	return object
}
