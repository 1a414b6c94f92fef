package crdread

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
)

// definition reads one CustomResourceDefinition. What a cluster adds, such as its status, is not looked at.
func (r *reader) definition(n *yaml.Node, legacy bool) {
	errorsBefore := r.errors
	crd := &CRD{CustomResourceDefinition: &apiextensionsv1.CustomResourceDefinition{}, file: r.file, node: n}
	crd.APIVersion, crd.Kind = apiV1, crdKind

	d := decoder{reader: r, fields: map[reflect.Type]map[string]int{}}
	d.mapping(n) // Repeated keys here mean two documents with no separator.
	_, metadata := lookup(n, "metadata")
	_, spec := lookup(n, "spec")
	if isPatch(metadata, spec) {
		r.diags.Warnf(r.pos(n), "skipped: this only patches the definition %s", scalar(metadata, "name")).
			Fix("name the folder of the whole definitions, or render the patches with `kustomize build`")
		return
	}
	if _, annotations := lookup(metadata, "annotations"); scalar(annotations, apiextensionsv1.KubeAPIApprovedAnnotation) != "" {
		crd.Annotations = map[string]string{
			apiextensionsv1.KubeAPIApprovedAnnotation: scalar(annotations, apiextensionsv1.KubeAPIApprovedAnnotation),
		}
	}

	switch {
	case spec == nil:
		r.errorf(r.pos(n), "the definition has no spec").Fix("check that the file is complete, and the indentation")
	case legacy:
		var old apiextensionsv1beta1.CustomResourceDefinitionSpec
		d.decode(spec, reflect.ValueOf(&old).Elem(), "spec")
		if err := convert(&old, &crd.Spec); err != nil {
			r.errorf(r.pos(spec), "cannot convert from %s: %v", apiV1beta1, err).Fix("rewrite the definition as %s", apiV1)
		}
	default:
		d.decode(spec, reflect.ValueOf(&crd.Spec).Elem(), "spec")
	}
	if r.errors > errorsBefore {
		return
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&crd.Spec)
	if legacy || crd.Spec.PreserveUnknownFields {
		modernize(&crd.Spec)
	}
	crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
	r.validate(crd)
	if r.errors == errorsBefore {
		r.crds = append(r.crds, crd)
	}
}

// isPatch recognises the fragments that kustomize lays over a definition.
func isPatch(metadata, spec *yaml.Node) bool {
	for _, key := range []string{"group", "names", "scope"} {
		if _, value := lookup(spec, key); value != nil {
			return false
		}
	}
	return strings.Contains(scalar(metadata, "name"), ".")
}

func convert(old *apiextensionsv1beta1.CustomResourceDefinitionSpec, out *apiextensionsv1.CustomResourceDefinitionSpec) error {
	apiextensionsv1beta1.SetDefaults_CustomResourceDefinitionSpec(old)
	var internal apiextensions.CustomResourceDefinitionSpec
	if err := apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinitionSpec_To_apiextensions_CustomResourceDefinitionSpec(old, &internal, nil); err != nil {
		return err
	}
	return apiextensionsv1.Convert_apiextensions_CustomResourceDefinitionSpec_To_v1_CustomResourceDefinitionSpec(&internal, out, nil)
}

// modernize spells out what a definition from before structural schemas leaves implicit: its types, and, if it
// turns pruning off, that every object keeps unknown keys.
func modernize(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
	for i := range spec.Versions {
		root := &apiextensionsv1.JSONSchemaProps{}
		if s := spec.Versions[i].Schema; s != nil && s.OpenAPIV3Schema != nil {
			root = s.OpenAPIV3Schema.DeepCopy() // Versions share one schema.
		}
		root.Type = "object"
		for _, implicit := range []string{"apiVersion", "kind", "metadata"} {
			delete(root.Properties, implicit)
		}
		modernizeSchema(root, spec.PreserveUnknownFields)
		spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root}
	}
	spec.PreserveUnknownFields = false
}

func modernizeSchema(s *apiextensionsv1.JSONSchemaProps, preserve bool) {
	values := s.AdditionalProperties
	switch {
	case s.Type != "" || s.XIntOrString:
	case len(s.Properties) > 0 || values != nil:
		s.Type = "object"
	case s.Items != nil:
		s.Type = "array"
	case isIntOrString(s.AnyOf) || isIntOrString(s.OneOf):
		s.XIntOrString = true
	default:
		s.XPreserveUnknownFields = new(true)
	}
	// Alternatives never shape the Go type, and old ones are rarely structural.
	s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil

	if s.Type == "array" {
		if s.Items == nil || s.Items.Schema == nil {
			s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{}}
		}
		modernizeSchema(s.Items.Schema, preserve)
	}
	if values != nil && values.Schema != nil {
		modernizeSchema(values.Schema, preserve)
	} else if s.Type == "object" && preserve {
		s.XPreserveUnknownFields = new(true)
	}
	for key, property := range s.Properties {
		modernizeSchema(&property, preserve)
		s.Properties[key] = property
	}
}

func isIntOrString(choices []apiextensionsv1.JSONSchemaProps) bool {
	if len(choices) != 2 {
		return false
	}
	a, b := choices[0].Type, choices[1].Type
	return min(a, b) == "integer" && max(a, b) == "string"
}
