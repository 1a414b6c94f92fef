package manifest

import (
	"regexp"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/utils/ptr"
)

// ConvertV1beta1 returns an apiextensions v1beta1 definition as v1, made structural by [MakeStructural].
func ConvertV1beta1(old v1beta1.CustomResourceDefinitionSpec) (apiextensionsv1.CustomResourceDefinitionSpec, error) {
	var (
		in  = old.DeepCopy()
		hub apiextensions.CustomResourceDefinitionSpec
		out apiextensionsv1.CustomResourceDefinitionSpec
	)
	toHub := v1beta1.Convert_v1beta1_CustomResourceDefinitionSpec_To_apiextensions_CustomResourceDefinitionSpec
	fromHub := apiextensionsv1.Convert_apiextensions_CustomResourceDefinitionSpec_To_v1_CustomResourceDefinitionSpec

	v1beta1.SetDefaults_CustomResourceDefinitionSpec(in)
	if err := toHub(in, &hub, nil); err != nil {
		return out, err
	}
	if err := fromHub(&hub, &out, nil); err != nil {
		return out, err
	}
	MakeStructural(&out)
	return out, nil
}

// MakeStructural repairs a definition from before structural schemas, so that today's API servers accept it. It infers
// the types that are missing, and turns PreserveUnknownFields into the same setting on every object of the schema.
//
// If a schema is still not structural then, it also loses the rules that can be the cause: allOf, anyOf, oneOf, not,
// patterns that Go cannot compile, and what it says of apiVersion, kind and metadata.
func MakeStructural(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
	for i := range spec.Versions {
		root := &apiextensionsv1.JSONSchemaProps{}
		if s := spec.Versions[i].Schema; s != nil && s.OpenAPIV3Schema != nil {
			root = s.OpenAPIV3Schema.DeepCopy() // Versions share one schema.
		}
		root.Type = "object"
		walk(root, inferType)
		if spec.PreserveUnknownFields {
			preserveUnknownFields(root)
		}
		if !isStructural(root) {
			walk(root, dropUnstructuralRules)
			for _, implicit := range []string{"apiVersion", "kind", "metadata"} {
				delete(root.Properties, implicit)
			}
		}
		spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root}
	}
	spec.PreserveUnknownFields = false
}

// walk calls edit for a schema, and then for each schema of a value below it.
func walk(s *apiextensionsv1.JSONSchemaProps, edit func(*apiextensionsv1.JSONSchemaProps)) {
	edit(s)
	if s.Items != nil && s.Items.Schema != nil {
		walk(s.Items.Schema, edit)
	}
	if hasValueSchema(s) {
		walk(s.AdditionalProperties.Schema, edit)
	}
	for key, property := range s.Properties {
		walk(&property, edit)
		s.Properties[key] = property
	}
}

func hasValueSchema(s *apiextensionsv1.JSONSchemaProps) bool {
	return s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil
}

// inferType gives a schema the type that its other keywords imply, and an array the schema of its items.
func inferType(s *apiextensionsv1.JSONSchemaProps) {
	switch {
	case s.Type != "" || s.XIntOrString:
	case len(s.Properties) > 0 || s.AdditionalProperties != nil:
		s.Type = "object"
	case s.Items != nil:
		s.Type = "array"
	case isIntOrString(s.AnyOf):
		s.XIntOrString, s.AnyOf = true, nil
	case isIntOrString(s.OneOf):
		s.XIntOrString, s.OneOf = true, nil
	default:
		s.XPreserveUnknownFields = ptr.To(true)
	}
	if s.Type == "array" && (s.Items == nil || s.Items.Schema == nil) {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{}}
	}
}

// preserveUnknownFields says on each object what v1beta1 said once for the whole definition.
func preserveUnknownFields(root *apiextensionsv1.JSONSchemaProps) {
	walk(root, func(s *apiextensionsv1.JSONSchemaProps) {
		if s.Type == "object" && !hasValueSchema(s) {
			s.XPreserveUnknownFields = ptr.To(true)
		}
	})
	// The server prunes metadata by rules of its own, and refuses a schema that says otherwise.
	if metadata, ok := root.Properties["metadata"]; ok {
		metadata.XPreserveUnknownFields = nil
		root.Properties["metadata"] = metadata
	}
}

func dropUnstructuralRules(s *apiextensionsv1.JSONSchemaProps) {
	s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil
	if _, err := regexp.Compile(s.Pattern); err != nil {
		s.Pattern = ""
	}
}

// isStructural asks the API server's own code.
func isStructural(root *apiextensionsv1.JSONSchemaProps) bool {
	var hub apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, &hub, nil) != nil {
		return false
	}
	structural, err := schema.NewStructural(&hub)
	return err == nil && len(schema.ValidateStructural(nil, structural)) == 0
}

func isIntOrString(choices []apiextensionsv1.JSONSchemaProps) bool {
	if len(choices) != 2 {
		return false
	}
	a, b := choices[0].Type, choices[1].Type
	return min(a, b) == "integer" && max(a, b) == "string"
}
