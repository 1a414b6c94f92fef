package generator_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator"
)

func TestSchemasMeanWhatTypesAndMarkersSay(t *testing.T) {
	spec := specSchema(t, "gadget_kind", "schema_meanings")
	for _, c := range []struct {
		key            string
		takes, refuses []string
	}{
		{"unsigned", []string{`5`, `4294967295`}, []string{`4294967296`}},
		{"wide", []string{`5`}, []string{`5000000001`}},
		{"whole", []string{`-9223372036854775808`, `5`, `9223372036854775807`}, nil},
		{"exact", []string{`9007199254740993`}, []string{`9007199254740995`}},
		{"short", []string{`"ab"`, `"abc"`}, []string{`"a"`, `"abcd"`}},
		{"twice", []string{`7`}, []string{`"7"`}},
		{"outer", []string{`{}`, `{"name":"longer"}`}, []string{`{"name":"far too long"}`}},
		{"outers", []string{`[{"name":"longer"}]`}, []string{`[{}]`}},
		{"heir", []string{`{"name":"a","mode":"c","free":null}`}, []string{`{"name":"a","mode":"c","wide":null}`}},
		{
			"choice",
			[]string{`{"dry-run":true}`, `{"in":true}`, `{"a.b":true}`, `{"part":{"x":true}}`, `{"part":{},"in":true}`},
			[]string{`{}`, `{"part":{}}`, `{"dry-run":true,"in":true}`, `{"a.b":true,"part":{"x":true}}`},
		},
		{
			"odd",
			[]string{`{"1st":true}`, `{"<<":true}`, `{"part":{"x":true}}`, `{"1st":true,"part":{}}`},
			[]string{`{}`, `{"part":{}}`, `{"1st":true,"<<":true}`},
		},
		{"status", []string{`{"conditions":[{"type":"A","status":"True"}]}`}, []string{`{"conditions":[{"status":"True"}]}`}},
		{"account", []string{`{"secrets":[{"uid":"a"}]}`}, nil},
	} {
		for _, value := range c.takes {
			if !validates(t, spec.Properties[c.key], value, "null") {
				t.Errorf("%s refuses %s", c.key, value)
			}
		}
		for _, value := range c.refuses {
			if validates(t, spec.Properties[c.key], value, "null") {
				t.Errorf("%s takes %s", c.key, value)
			}
		}
	}

	const set = `{"host-name":"a"}`
	if fixed := spec.Properties["fixed"]; !validates(t, fixed, set, `{}`) || validates(t, fixed, `{}`, set) {
		t.Error("an immutable field must be settable, and then stay")
	}

	heir := spec.Properties["heir"]
	structural, err := schema.NewStructural(&heir)
	if err != nil {
		t.Fatal(err)
	}
	stored := map[string]any{"free": map[string]any{"any": "a"}, "wide": map[string]any{"x": true, "any": "a"}}
	pruning.Prune(stored, structural, false)
	defaulting.Default(stored, structural)
	kept := map[string]any{"name": "web", "free": map[string]any{"any": "a"}, "wide": map[string]any{"x": true}}
	if diff := cmp.Diff(kept, stored); diff != "" {
		t.Errorf("what is stored in fields that hide others:\n%s", diff)
	}

	if note := spec.Properties["heirs"].Items.Schema.Properties["note"]; note.Default == nil || *note.Default != "none" {
		t.Error("a list's key must keep the default of the field that it hides")
	}

	if note := spec.Properties["ruled"].Properties["note"]; note.Default == nil || *note.Default != "none" {
		t.Error("a field that a rule may read must keep the default of the field that it hides")
	}

	defaults := map[string]any{}
	for key, property := range spec.Properties {
		if property.Default != nil {
			defaults[key] = *property.Default
		}
	}
	want := map[string]any{"policy": "Always", "protocol": "UDP", "tries": int64(6), "serial": int64(9007199254740993)}
	if diff := cmp.Diff(want, defaults); diff != "" {
		t.Errorf("defaults:\n%s", diff)
	}
}

// specSchema generates the one CRD of some fixtures.
func specSchema(t *testing.T, fixtures ...string) apiextensions.JSONSchemaProps {
	files := map[string][]byte{}
	for _, name := range fixtures {
		archive, err := txtar.ParseFile("../testdata/fixtures/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			files[file.Name] = file.Data
		}
	}
	plan, err := generator.Generate(t.Context(), generator.Options{Dir: writeModule(t, "example.com/shop", files), Only: []string{"crd"}})
	if err != nil {
		t.Fatal(err)
	}
	var def apiextensionsv1.CustomResourceDefinition
	for _, change := range plan.Changes() {
		if strings.HasPrefix(change.Path, "config/crd/shop") {
			err = yaml.UnmarshalStrict(change.New, &def)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	var root apiextensions.JSONSchemaProps
	written := def.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written, &root, nil); err != nil {
		t.Fatal(err)
	}
	return root.Properties["spec"]
}

// validates asks the API server's code about an update from one JSON value to another.
func validates(t *testing.T, s apiextensions.JSONSchemaProps, newJSON, oldJSON string) bool {
	var value, old any
	validator, _, validatorErr := validation.NewSchemaValidator(&s)
	structural, structuralErr := schema.NewStructural(&s)
	err := errors.Join(validatorErr, structuralErr, json.Unmarshal([]byte(newJSON), &value), json.Unmarshal([]byte(oldJSON), &old))
	if err != nil {
		t.Fatal(err)
	}
	rules := cel.NewValidator(structural, false, celconfig.PerCallLimit)
	broken, _ := rules.Validate(t.Context(), nil, structural, value, old, celconfig.RuntimeCELCostBudget)
	return validator.Validate(value).IsValid() && len(broken) == 0
}
