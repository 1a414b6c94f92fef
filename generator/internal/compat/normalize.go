package compat

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

type props = apiextensionsv1.JSONSchemaProps

// normalize returns a copy in which what means the same is spelt the same.
func normalize(crd *crddiff.CRD) *crddiff.CRD {
	crd = crd.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&crd.Spec)
	for _, version := range crd.Spec.Versions {
		root := version.Schema.OpenAPIV3Schema
		root.XEmbeddedResource = true
		normalizeSchema(root)
		// This field comes and goes with ctrlgen's conversion, and is not the clients'.
		if status := root.Properties["status"]; status.Properties[admission.StatusLeftovers].Type == "string" {
			delete(status.Properties, admission.StatusLeftovers)
		}
	}
	return crd
}

func normalizeSchema(s *props) {
	s.Description, s.Title, s.Example, s.ExternalDocs = "", "", nil, nil
	for i, rule := range s.XValidations {
		s.XValidations[i] = apiextensionsv1.ValidationRule{Rule: strings.TrimSpace(rule.Rule), OptionalOldSelf: unless(rule.OptionalOldSelf, false)}
	}
	s.XListType, s.XMapType = unless(s.XListType, "atomic"), unless(s.XMapType, "granular")
	s.XPreserveUnknownFields = unless(s.XPreserveUnknownFields, false)
	s.MinLength, s.MinItems, s.MinProperties = unless(s.MinLength, 0), unless(s.MinItems, 0), unless(s.MinProperties, 0)
	slices.Sort(s.XListMapKeys)
	if s.Format != "" && (s.Format == widestFormats[s.Type] || ignoresFormat(s)) {
		s.Format = ""
	}
	if s.XIntOrString {
		dropTypeAlternatives(s)
	}
	if s.XEmbeddedResource {
		addResourceFields(s)
	}
	sortParts(s)

	for key, field := range s.Properties {
		normalizeSchema(&field)
		s.Properties[key] = field
	}
	if element := crddiff.Element(s); element != nil {
		normalizeSchema(element)
	}
}

// widestFormats are those that take every value of their type.
var widestFormats = map[string]string{"integer": "int64", "number": "double"}

// ignoresFormat reports whether a server knows no such format for the schema's type.
func ignoresFormat(s *props) bool {
	asked := spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{s.Type}, Format: s.Format}}
	return len(validation.GetUnrecognizedFormats(&asked, environment.DefaultCompatibilityVersion())) > 0
}

// sortParts orders what is a set within allOf, anyOf, oneOf and not.
func sortParts(s *props) {
	slices.Sort(s.Required)
	if s.Not != nil {
		sortParts(s.Not)
	}
	for _, parts := range [][]props{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range parts {
			sortParts(&parts[i])
		}
		slices.SortFunc(parts, func(a, b props) int {
			x, _ := json.Marshal(a) // all parts of a CRD were JSON before
			y, _ := json.Marshal(b)
			return bytes.Compare(x, y)
		})
	}
}

// unless returns nil in the place of the value that an absent keyword has.
func unless[T comparable](value *T, implied T) *T {
	if value != nil && *value == implied {
		return nil
	}
	return value
}

// dropTypeAlternatives removes the anyOf by which an int-or-string may say again what it is.
func dropTypeAlternatives(s *props) {
	namesTypes := func(part props) bool { return len(part.AnyOf) == 2 && part.AnyOf[0].Type == "integer" }
	if namesTypes(*s) {
		s.AnyOf = nil
	}
	if len(s.AllOf) > 0 && namesTypes(s.AllOf[0]) {
		s.AllOf[0].AnyOf = nil
	}
}

// addResourceFields gives a resource the fields that a server keeps whether its schema names them or not.
func addResourceFields(s *props) {
	text := props{Type: "string"}
	addField(s, "apiVersion", text)
	addField(s, "kind", text)
	addField(s, "metadata", props{Type: "object"})
	s.Required = slices.DeleteFunc(s.Required, func(key string) bool { return key == "apiVersion" || key == "kind" })

	metadata := s.Properties["metadata"]
	metadata.XPreserveUnknownFields = new(true)
	for _, key := range []string{"name", "generateName", "namespace"} {
		addField(&metadata, key, text)
	}
	for _, key := range []string{"labels", "annotations"} {
		addField(&metadata, key, props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(text)}})
	}
	addField(&metadata, "finalizers", props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(text)}})
	s.Properties["metadata"] = metadata
}

func addField(s *props, key string, field props) {
	if s.Properties == nil {
		s.Properties = map[string]props{}
	}
	if _, ok := s.Properties[key]; !ok {
		s.Properties[key] = field
	}
}
