package sample

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Fault says why kubectl could not create an object, or returns "", as it does for a kind that is not the project's.
// Of an object that a webhook may yet complete, it looks only at the version and for unknown fields. It changes the object.
func (m *Maker) Fault(object *unstructured.Unstructured, isDefaulted bool) string {
	kind := object.GroupVersionKind()
	if len(m.definitionsOf(kind.Group, kind.Kind)) == 0 {
		return ""
	}
	_, version := m.served(kind.Group, kind.Version, kind.Kind)
	if version == nil {
		return "its version " + kind.Version + " is not served"
	}
	root := schemaOf(version)
	root.XEmbeddedResource = true
	faultsOf, structural, ok := newValidator(root)
	if !ok {
		return "" // the CRD's own validation reports that
	}
	unknown := pruning.PruneWithOptions(object.Object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(unknown) > 0 {
		return fmt.Sprintf("unknown field %q", unknown[0])
	}
	if isDefaulted {
		return ""
	}
	if version.Subresources != nil && version.Subresources.Status != nil {
		delete(object.Object, "status")
	}
	if object.GetName() == "" {
		object.SetName(object.GetGenerateName() + "x")
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structural)
	var faults []string
	for _, fault := range faultsOf(object.Object) {
		faults = append(faults, fault.Error())
	}
	if len(faults) == 0 {
		return ""
	}
	return slices.Min(faults) // they come in no order
}

// newValidator returns a function that lists what the server would find wrong with a value, unless it refuses the schema.
func newValidator(s *props) (faultsOf func(value any) field.ErrorList, structural *schema.Structural, ok bool) {
	validator, _, err := validation.NewSchemaValidator(s)
	structural, structuralErr := schema.NewStructural(s)
	if err != nil || structuralErr != nil {
		return nil, nil, false
	}
	compiled := map[string]*cel.Validator{}
	return func(value any) field.ErrorList {
		value = runtime.DeepCopyJSONValue(value)
		defaulting.Default(value, structural)
		faults := validation.ValidateCustomResource(nil, value, validator)
		faults = append(faults, objectmeta.Validate(context.Background(), nil, value, structural, false)...)
		key := ""
		if object, ok := value.(map[string]any); ok {
			faults = append(faults, listtype.ValidateListSetsAndMaps(nil, structural, object)...)
			key = strings.Join(slices.Sorted(maps.Keys(object)), "\x00")
		}
		rules, ok := compiled[key]
		if !ok {
			rules = cel.NewValidator(rulesFor(structural, value), s.XEmbeddedResource, celconfig.PerCallLimit)
			compiled[key] = rules
		}
		broken, _ := rules.Validate(context.Background(), nil, structural, value, nil, celconfig.RuntimeCELCostBudget)
		return append(faults, broken...)
	}, structural, true
}

// rulesFor drops the rules of the properties that an object lacks. Compiling them is most of the work on a large CRD.
func rulesFor(s *schema.Structural, value any) *schema.Structural {
	object, _ := value.(map[string]any)
	out := *s
	out.Properties = maps.Clone(s.Properties)
	for name, property := range s.Properties {
		if _, present := object[name]; !present {
			bare := property.DeepCopy()
			(&schema.Visitor{Structural: func(s *schema.Structural) bool { s.XValidations = nil; return true }}).Visit(bare)
			out.Properties[name] = *bare
		}
	}
	return &out
}
