package crdread

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// validate applies those of the API server's rules that the generated code rests on.
func (r *reader) validate(crd *CRD) {
	spec, names := &crd.Spec, crd.Spec.Names
	name := func(value string, problems []string, path ...string) {
		pos, what := crd.Pos(path...), path[len(path)-2]+"."+path[len(path)-1]
		if path[1] == "versions" {
			what = "a version's name"
		}
		switch {
		case strings.Contains(value, "{{"):
			r.template(pos)
		case value == "":
			r.errorf(pos, "%s is missing", what).Fix("add it; the API server requires it")
		case len(problems) > 0:
			r.errorf(pos, "%q is not valid as %s", value, what).Fix("%s", problems[0])
		}
	}
	// Only ASCII is lowered: strings.ToLower would turn the Kelvin sign into a valid k.
	mixedCase := func(kind string) []string {
		return validation.IsDNS1035Label(strings.Map(func(c rune) rune {
			if 'A' <= c && c <= 'Z' {
				return c - 'A' + 'a'
			}
			return c
		}, kind))
	}

	groupProblems := validation.IsDNS1123Subdomain(spec.Group)
	if !strings.Contains(spec.Group, ".") {
		groupProblems = append(groupProblems, "a group is a domain name with at least one dot, such as shop.example.com")
	}
	name(spec.Group, groupProblems, "spec", "group")
	name(names.Plural, validation.IsDNS1035Label(names.Plural), "spec", "names", "plural")
	name(names.Kind, mixedCase(names.Kind), "spec", "names", "kind")
	if len(mixedCase(names.Kind)) == 0 {
		problems := mixedCase(names.ListKind)
		if names.ListKind == names.Kind {
			problems = append(problems, "it must differ from the kind")
		}
		name(names.ListKind, problems, "spec", "names", "listKind")
	}
	var scopeProblems []string
	if spec.Scope != apiextensionsv1.NamespaceScoped && spec.Scope != apiextensionsv1.ClusterScoped {
		scopeProblems = []string{diag.Choose(string(spec.Scope), []string{"Namespaced", "Cluster"})}
	}
	name(string(spec.Scope), scopeProblems, "spec", "scope")

	if len(spec.Versions) == 0 {
		r.errorf(crd.Pos("spec", "versions"), "spec.versions is missing").Fix("add a version, with its schema")
	}
	seen := map[string]bool{}
	for i, version := range spec.Versions {
		problems := validation.IsDNS1035Label(version.Name)
		if seen[version.Name] {
			problems = append(problems, "another version has this name")
		}
		seen[version.Name] = true
		name(version.Name, problems, "spec", "versions", strconv.Itoa(i), "name")

		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			r.errorf(crd.SchemaPos(i), "version %s has no schema", version.Name).
				Fix("add schema.openAPIV3Schema; {type: object, x-kubernetes-preserve-unknown-fields: true} allows anything")
			continue
		}
		schemaChecker{r, crd, i}.check(version.Schema.OpenAPIV3Schema, nil)
	}
}

// schemaChecker makes sure that each value of one version has exactly one shape.
type schemaChecker struct {
	*reader
	crd     *CRD
	version int
}

func (c schemaChecker) check(s *apiextensionsv1.JSONSchemaProps, path []string) {
	below := func(steps ...string) []string { return slices.Concat(path, steps) }
	pos := func(steps ...string) diag.Position { return c.crd.SchemaPos(c.version, below(steps...)...) }
	types := []string{"array", "boolean", "integer", "number", "object", "string"}
	free := s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
	values := s.AdditionalProperties

	switch {
	case s.Ref != nil:
		c.errorf(pos("$ref"), "the API server does not follow $ref").Fix("write the schema in place, or use a YAML anchor")
	case strings.Contains(s.Type, "{{"):
		c.template(pos("type"))
	case s.Type == "" && !free && !s.XIntOrString:
		c.errorf(pos(), "the schema has no type").
			Fix("add one, or x-kubernetes-preserve-unknown-fields: true to allow any value")
	case s.Type != "" && !slices.Contains(types, s.Type):
		c.errorf(pos("type"), "unknown type %q", s.Type).Fix("%s", diag.Choose(s.Type, types))
	case len(path) == 0 && (s.Type != "object" && s.Type != "" || s.XIntOrString):
		c.errorf(pos("type"), "the root of a schema must be an object").Fix("use type: object")
	case len(path) == 0 && values != nil:
		c.errorf(pos("additionalProperties"), "additionalProperties is not allowed at the root").
			Fix("use x-kubernetes-preserve-unknown-fields: true")
	case s.Type == "array" && (s.Items == nil || s.Items.Schema == nil):
		c.errorf(pos("items"), "an array needs one schema for its items").Fix("add it, as in items: {type: string}")
	case values != nil && values.Schema != nil && len(s.Properties) > 0:
		c.errorf(pos("additionalProperties"), "properties and additionalProperties exclude each other").
			Fix("use x-kubernetes-preserve-unknown-fields: true to keep other keys beside the properties")
	}

	if s.Type == "string" && slices.ContainsFunc(s.Enum, func(v apiextensionsv1.JSON) bool {
		return len(v.Raw) > 0 && !bytes.HasPrefix(v.Raw, []byte(`"`))
	}) {
		c.diags.Warnf(pos("enum"), "the enum has a value that is not a string, so no object can use it").
			Fix("put numbers and words such as on, off, yes and no in quotes")
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		c.check(new(s.Properties[key]), below("properties", key))
	}
	if s.Items != nil && s.Items.Schema != nil {
		c.check(s.Items.Schema, below("items"))
	}
	if values != nil && values.Schema != nil {
		c.check(values.Schema, below("additionalProperties"))
	}
}
