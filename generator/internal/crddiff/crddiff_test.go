package crddiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

func withSchema(t *testing.T, schema string) *crddiff.CRD {
	t.Helper()
	const document = `{apiVersion: apiextensions.k8s.io/v1, spec: {versions: [{name: v1, schema: {openAPIV3Schema: %s}}]}}`
	crd, err := crddiff.Decode(fmt.Appendf(nil, document, schema))
	if err != nil {
		t.Fatal(err)
	}
	return crd
}

func TestSchemasDifferOnlyWhereTheirMeaningDoes(t *testing.T) {
	rule := func(text string) string { return `{x-kubernetes-validations: [{rule: "` + text + `"}]}` }
	const counted = "[has(self.a),has(self.b)].filter(x,x==true).size() "
	for _, c := range []struct{ name, before, after, want string }{
		{"order of sets", `{required: [a, b], enum: [x, z]}`, `{required: [b, a], enum: [z, x]}`, ""},
		{"two bounds", `{allOf: [{maxLength: 9}, {maxLength: 5}, {minimum: 1}], minimum: 2}`, `{maxLength: 5, minimum: 2}`, ""},
		{"two enums", `{allOf: [{enum: [a, b]}, {enum: [b, c]}]}`, `{enum: [b, c]}`, `v1: enum changes from ["b"] to ["b","c"]`},
		{"exactly one", rule(counted + "== 1"), rule("(has(self.a)?1:0)+(has(self.b)?1:0) == 1"), ""},
		{"at least one", rule(counted + ">= 1"), rule("has(self.a)||has(self.b)"), ""},
		{"another rule", rule("a"), rule("b"), `v1: rule {"rule":"a"} is removed; v1: rule {"rule":"b"} is added`},
		{"an empty default", `{}`, `{default: {}}`, "v1: default {} is added"},
		{"wording", `{description: a}`, `{description: b}`, "v1: description differs"},
		{
			"in a map of lists",
			`{properties: {a: {additionalProperties: {items: {properties: {b: {}}}}}}}`,
			`{properties: {a: {additionalProperties: {items: {nullable: true}}}}}`,
			"v1 .a[][]: nullable true is added; v1 .a[][].b: field is removed",
		},
	} {
		var lines []string
		for _, d := range crddiff.Compare(withSchema(t, c.before), withSchema(t, c.after)) {
			lines = append(lines, d.String())
		}
		if got := strings.Join(lines, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAStatusSubresourceIsADifference(t *testing.T) {
	before, after := withSchema(t, "{}"), withSchema(t, "{}")
	with, err := crddiff.Decode([]byte(`{apiVersion: apiextensions.k8s.io/v1, spec: {versions: [{subresources: {status: {}}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	before.Spec.Versions[0].Subresources = with.Spec.Versions[0].Subresources
	if got := fmt.Sprint(crddiff.Compare(before, after)); got != `[v1: subresources {"status":{}} is removed]` {
		t.Error(got)
	}
}

func TestPruningAndFinalizersAreDifferences(t *testing.T) {
	before, after := withSchema(t, "{}"), withSchema(t, "{}")
	before.Spec.PreserveUnknownFields = true
	before.Finalizers = []string{"example.com/keep"}
	const want = `[preserveUnknownFields true is removed finalizer example.com/keep is removed]`
	if got := fmt.Sprint(crddiff.Compare(before, after)); got != want {
		t.Error(got)
	}
}
