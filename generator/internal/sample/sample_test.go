package sample

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func versionWith(t *testing.T, property, schema string) *apiextensionsv1.CustomResourceDefinitionVersion {
	version := &apiextensionsv1.CustomResourceDefinitionVersion{}
	text := "{name: v1, schema: {openAPIV3Schema: {type: object, required: [" + property + "], properties: {" + property + ": " + schema + "}}}}"
	if err := yaml.UnmarshalStrict([]byte(text), version); err != nil {
		t.Fatal(err)
	}
	return version
}

func TestValuesMeetTheirSchema(t *testing.T) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Spec.Group, crd.Spec.Names.Kind = "example.com", "Thing"
	for _, c := range []struct{ schema, want string }{
		{`{type: boolean}`, `true`},
		{`{type: string, enum: ["", b]}`, `"b"`},
		{`{type: string, default: given}`, `"given"`},
		{`{type: string, maxLength: 2}`, `"a"`},
		{`{type: string, pattern: '^v\d+(-rc)?$'}`, `"v1"`},
		{`{type: string, pattern: '^[A-Z]+$', minLength: 4}`, `"AAAA"`},
		{`{type: string, format: ipv4}`, `"192.0.2.1"`},
		{`{type: string, x-kubernetes-validations: [{rule: "self.endsWith('.pem')"}]}`, `".pem"`},
		{`{type: integer, minimum: 10, exclusiveMinimum: true, multipleOf: 5}`, `15`},
		{`{type: integer, maximum: -3}`, `-3`},
		{`{type: array, items: {type: integer}, minItems: 2, uniqueItems: true}`, `[1,2]`},
		{`{type: array, items: {type: integer}, maxItems: 0}`, `[]`},
		{`{type: object, additionalProperties: {type: integer}, minProperties: 2}`, `{"key":1,"key2":1}`},
		{`{type: object, properties: {a: {type: integer}, b: {type: integer}}, oneOf: [{required: [b]}]}`, `{"b":1}`},
		{`{type: object, properties: {a: {type: integer}, b: {type: integer}}, x-kubernetes-validations: [{rule: "has(self.a) && has(self.b) && self.a > self.b"}]}`, `{"a":1,"b":0}`},
		{`{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}`,
			`{"apiVersion":"v1","key":"example","kind":"ConfigMap","metadata":{"name":"example"}}`},
		{`{type: integer, minimum: 5, maximum: 4}`, ``},
	} {
		made := Make(crd, versionWith(t, "value", c.schema), nil)
		got, err := yaml.YAMLToJSON(made.Manifest)
		if err != nil || made.Valid != (c.want != "") || made.Valid && !strings.HasSuffix(string(got), `"value":`+c.want+"}") {
			t.Errorf("for %s the sample is %s (valid: %v, %v), want %s", c.schema, got, made.Valid, err, c.want)
		}
	}
}

func TestTakesConditions(t *testing.T) {
	status := func(required, conditionType string) string {
		return "{type: object, required: [" + required + "], properties: {phase: {type: string}, " +
			"conditions: {type: array, items: {type: object, properties: {type: " + conditionType + "}}}}}"
	}
	for schema, want := range map[string]bool{
		status("", "{type: string}"):                    true,
		status("phase", "{type: string}"):               false,
		status("", "{type: string, enum: [Available]}"): false,
	} {
		if got := TakesConditions(versionWith(t, "status", schema), "Ready"); got != want {
			t.Errorf("for %s it is %v", schema, got)
		}
	}
	if TakesConditions(versionWith(t, "status", status("", "{type: string, enum: [Ready]}")), "Ready", "Stalled") {
		t.Error("a schema that takes only Ready is said to take Stalled too")
	}
}

func TestAnEmbeddedObjectIsChecked(t *testing.T) {
	version := versionWith(t, "child", "{type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}")
	version.Served = true
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Spec.Group, crd.Spec.Names.Kind = "example.com", "Thing"
	crd.Spec.Versions = append(crd.Spec.Versions, *version)
	maker := NewMaker([]*apiextensionsv1.CustomResourceDefinition{crd})
	for child, want := range map[string]string{
		"{apiVersion: v1, kind: Pod}": "",
		"{apiVersion: v1}":            "child.kind",
	} {
		object := &unstructured.Unstructured{}
		text := "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, child: " + child + "}"
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		fault := maker.Fault(object, false)
		if field, _, _ := strings.Cut(fault, ":"); field != want {
			t.Errorf("for %s the fault is %q, want one of the field %q", child, fault, want)
		}
	}
}
