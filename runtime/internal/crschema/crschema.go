// Package crschema prunes, defaults and validates by the schema of a CRD.
package crschema

import (
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"k8s.io/utils/ptr"
)

// A Schema is that of a CRD's version, in the forms that the server's own pruning and validation take. The
// server's packages for defaults and for CEL rules are left out: each would add a dozen modules to every project.
type Schema struct {
	Structural *structural.Structural
	openAPI    *spec.Schema
}

// New takes nil for a schema that keeps everything.
func New(validation *apiextensionsv1.CustomResourceValidation) (*Schema, error) {
	internal := apiextensions.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)}
	if validation != nil && validation.OpenAPIV3Schema != nil {
		internal = apiextensions.JSONSchemaProps{}
		convert := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps
		if err := convert(validation.OpenAPIV3Schema, &internal, nil); err != nil {
			return nil, err
		}
	}
	s, err := structural.NewStructural(&internal)
	if err != nil {
		return nil, err
	}
	return of(s), nil
}

func of(s *structural.Structural) *Schema {
	openAPI := s.ToKubeOpenAPI()
	adapt(openAPI)
	return &Schema{Structural: s, openAPI: openAPI}
}

// adapt prepares a schema for the validator. It spells out the types of each int-or-string, which that does not know
// by its extension, and drops the formats that Kubernetes 1.34 ignores.
func adapt(s *spec.Schema) {
	if s == nil {
		return
	}
	if is, _ := s.Extensions.GetBool("x-kubernetes-int-or-string"); is {
		s.Type = spec.StringOrArray{"integer", "string"}
	}
	if !strfmt.Default.ContainsName(s.Format) || strings.HasPrefix(s.Format, "k8s") {
		s.Format = ""
	}
	for key, property := range s.Properties {
		adapt(&property)
		s.Properties[key] = property
	}
	if s.Items != nil {
		adapt(s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		adapt(s.AdditionalProperties.Schema)
	}
	for _, branches := range [][]spec.Schema{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range branches {
			adapt(&branches[i])
		}
	}
	adapt(s.Not)
}

// Prune drops the fields that the schema lacks, and returns their paths.
func (s *Schema) Prune(o map[string]any) []string {
	options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	return pruning.PruneWithOptions(o, s.Structural, true, options)
}

// SetDefaults fills in defaults from the top down, and drops each null that is not allowed and has no default.
func (s *Schema) SetDefaults(o map[string]any) { setDefaults(o, s.Structural) }

func setDefaults(value any, s *structural.Structural) {
	if s == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for key, property := range s.Properties {
			if _, present := value[key]; !present && property.Default.Object != nil {
				value[key] = runtime.DeepCopyJSONValue(property.Default.Object)
			}
		}
		for key := range value {
			property := Member(s, key)
			value[key] = defaulted(value[key], property)
			if value[key] == nil && property != nil && !property.Nullable {
				delete(value, key)
			}
		}
	case []any:
		for i := range value {
			value[i] = defaulted(value[i], s.Items)
		}
	}
}

// Member returns the schema of an object's field or a map's value, or nil. s may be nil.
func Member(s *structural.Structural, key string) *structural.Structural {
	if s == nil {
		return nil
	}
	if property, ok := s.Properties[key]; ok {
		return &property
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}

func defaulted(value any, s *structural.Structural) any {
	if value == nil && s != nil && !s.Nullable {
		value = runtime.DeepCopyJSONValue(s.Default.Object)
	}
	setDefaults(value, s)
	return value
}

// Validate checks o against all of the schema but its CEL rules.
func (s *Schema) Validate(o map[string]any) field.ErrorList {
	faults := listtype.ValidateListSetsAndMaps(nil, s.Structural, o)
	for _, err := range validate.NewSchemaValidator(s.openAPI, nil, "", strfmt.Default).Validate(o).Errors {
		fault := field.Invalid(nil, "", err.Error())
		if detailed, ok := err.(*openapierrors.Validation); ok { //nolint:errorlint // The validator wraps none.
			fault.Field, fault.BadValue = detailed.Name, detailed.Value
		}
		faults = append(faults, fault)
	}
	return faults
}
