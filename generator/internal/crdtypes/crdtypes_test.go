package crdtypes

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/configcheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// crd returns a definition whose root has the given properties, in YAML's flow style.
func crd(kind, group, properties string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: %s
  scope: Namespaced
  names: {kind: %s, plural: %ss}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%s}}}}
`, group, kind, strings.ToLower(kind), properties)
}

func widget(specProperties string) string {
	return crd("Widget", "shop.example.com", "spec: {type: object, properties: {"+specProperties+"}}")
}

type result struct {
	files  map[string][]byte
	report string
}

func generate(t *testing.T, yaml, settings string) result {
	t.Helper()
	var diags diag.List
	cfg := configcheck.Parse("ctrlgen.yaml", []byte("crds: {"+settings+"}"), &diags)
	crds := crdread.Read([]crdread.Source{{Name: "crd.yaml", Data: []byte(yaml)}}, &diags)
	if diags.Failed() {
		t.Fatal(diags.Sorted())
	}
	r := result{files: map[string][]byte{}}
	for _, p := range Generate(crds, Options{Config: cfg.CRDs}, &diags) {
		maps.Copy(r.files, p.Files)
	}
	for _, d := range diags.Sorted() {
		r.report += d.String() + "\n"
	}
	return r
}

// code returns the paths and contents of the types files, with each run of white space as one space.
func (r result) code() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if strings.HasSuffix(name, project.TypesFile) {
			words = append(append(words, name), strings.Fields(string(r.files[name]))...)
		}
	}
	return strings.Join(words, " ")
}

const (
	standardCondition = `{type: object, required: [type, status, reason, message, lastTransitionTime], properties: {
		type: {type: string}, status: {type: string}, reason: {type: string}, message: {type: string},
		observedGeneration: {type: integer}, lastTransitionTime: {type: string, format: date-time}}}`
	standardSelector = `{type: object, properties: {matchLabels: {type: object, additionalProperties: {type: string}},
		matchExpressions: {type: array, items: {type: object, required: [key, operator], properties: {
		key: {type: string}, operator: {type: string}, values: {type: array, items: {type: string}}}}}}}`
	reference = "{type: object, properties: {name: {type: string}}}"
)

func TestGenerate(t *testing.T) {
	for name, c := range map[string]struct {
		yaml, settings string
		// code holds text that the output has, or lacks if it starts with "!". report is the same for the diagnostics.
		code, report []string
	}{
		"known types": {
			yaml: widget(`c: ` + standardCondition + `, s: ` + standardSelector + `, port: {x-kubernetes-int-or-string: true},
				size: {x-kubernetes-int-or-string: true, pattern: '` + quantityPattern + `'}, at: {type: string, format: date-time},
				day: {type: string, format: date}, for: {type: string, format: duration}, blob: {type: string, format: byte},
				small: {type: integer, format: int32}, odd: {type: integer, format: uint8}, ratio: {type: number, format: float}`),
			code: []string{
				"C *metav1.Condition", "S *metav1.LabelSelector", "Port *intstr.IntOrString", "Size *resource.Quantity", "At *metav1.Time",
				"Day *string", "For *string", "Blob []byte", "Small *int32", "Odd *int64", "Ratio *float64",
			},
		},
		"look-alikes get their own types": {
			yaml: widget(`more: ` + strings.Replace(standardCondition, "properties: {", "properties: {severity: {type: string},", 1) +
				`, lax: ` + strings.Replace(standardCondition, "reason, ", "", 1) +
				`, open: ` + strings.Replace(standardSelector, "required:", "x-kubernetes-preserve-unknown-fields: true, required:", 1)),
			code: []string{"!metav1.Condition", "!metav1.LabelSelector"},
		},
		"an optional spec that may be all zero has pointers": {
			yaml: crd("A", "a.io", "spec: {type: object, required: [count], properties: {count: {type: integer}}}") +
				crd("B", "a.io", "spec: {type: object, required: [size, to], properties: {size: {type: integer}, to: "+reference+"}}"),
			code: []string{"Spec ASpec `json:\"spec,omitzero\"`", "Count *int64", "Size int64 `json:\"size\"`", "To *BSpecTo"},
		},
		"merge markers": {
			yaml: widget(`l: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a.b], items: {type: object,
				x-kubernetes-map-type: atomic, properties: {a.b: {type: string, default: TCP}}}}`),
			code: []string{`+listType=map // +listMapKey="a.b"`, "+structType=atomic", `+kubebuilder:default="TCP"`},
		},
		"fields that collide": {
			yaml:   widget(`foo-bar: {type: string}, fooBar: {type: string}, deepCopy: {type: string}, withFooBar: {type: string}`),
			code:   []string{"FooBar *string `json:\"fooBar", "FooBar_2 *string `json:\"foo-bar", "DeepCopyField *string", "WithFooBar_3 *string"},
			report: []string{"warning: Widget.spec.foo-bar gets the field name FooBar_2", "path: '.spec.foo-bar'\n\t      field: FooBar_2"},
		},
		"top-level fields leave the metadata visible": {
			yaml:   crd("A", "a.io", "name: {type: string}, getLabels: {type: string}, Status: {type: string}"),
			code:   []string{"NameField *string", "GetLabelsField *string", "StatusField *string"},
			report: []string{"warning: A.name gets the field name NameField"},
		},
		"constants that collide": {
			yaml: widget(`policy: {type: string, enum: [keep, Keep, "", "!=", ROUND_ROBIN, keep, aB, a-b, a.b, "1", "-1"]}`),
			code: []string{
				`PolicyKeep WidgetSpecPolicy = "Keep"`, `PolicyKeepLower WidgetSpecPolicy = "keep"`,
				"PolicyKeep_2 = WidgetSpecPolicyKeepLower", "PolicyEmpty", "PolicyNotEqual", "PolicyRoundRobin",
				`PolicyADashB WidgetSpecPolicy = "a-b"`, "PolicyAB_3 = WidgetSpecPolicyADotB", `PolicyMinus1 WidgetSpecPolicy = "-1"`,
			},
			report: []string{`"keep" is WidgetSpecPolicyKeepLower, and 3 more`, `constants: {"keep": WidgetSpecPolicyKeepLower}}`},
		},
		"a readable name takes none that is in use": {
			yaml: widget(`a: {type: string, enum: [keep, Keep]}, aKeep: {type: string, enum: [lower]}`),
			code: []string{
				`AKeepLower WidgetSpecAKeep = "lower"`, `AKeepValue WidgetSpecA = "Keep"`, `AKeep_3 WidgetSpecA = "keep"`,
			},
			report: []string{"and 1 more"},
		},
		"integers that are wider than their format": {
			yaml: widget(`high: {type: integer, format: int32, maximum: 4294967295},
				low: {type: array, items: {type: integer, format: int32, minimum: -2147483649}},
				listed: {type: integer, format: int32, enum: [1, 3000000000]},
				preset: {type: integer, format: int32, default: 3000000000},
				either: {type: integer, format: int32, anyOf: [{maximum: 5}, {minimum: 3000000000}]},
				below: {type: integer, format: int32, maximum: 2147483648, exclusiveMaximum: true},
				whole: {type: integer, format: int32, minimum: -2147483648, maximum: 2147483647},
				huge: {type: integer, maximum: 18446744073709551615}, ratio: {type: number, format: float, maximum: 1e39}`),
			code: []string{
				"High *int64", "Low []int64", "Listed *int64", "Preset *int64", "Either *int64", "Below *int32", "Whole *int32",
			},
			report: []string{
				"1.36 and later refuse every value of Widget.spec.high: its maximum 4294967295", "Widget.spec.low[]: its minimum",
				"Widget.spec.below: its maximum", "server refuses every value of Widget.spec.huge", "to double", "!spec.whole",
			},
		},
		"the shallower type keeps the name": {
			yaml:   widget(`a: {type: object, properties: {b: ` + reference + `}}, aB: ` + reference),
			code:   []string{"AB *WidgetSpecAB `", "B *WidgetSpecAB_2 `"},
			report: []string{"Widget.spec.a.b gets the type name WidgetSpecAB_2", "name: WidgetSpecAB2"},
		},
		"a kind goes before any field": {
			yaml:   widget("") + crd("WidgetSpec", "shop.example.com", ""),
			code:   []string{"Spec WidgetSpec_2 `", "type WidgetSpecList struct"},
			report: []string{"warning"},
		},
		"pinned names": {
			yaml: widget(`foo-bar: {type: string}, fooBar: {type: string}, policy: {type: string, enum: [keep, Keep]},
				to: ` + reference + `, from: {type: array, items: ` + reference + `}`),
			settings: `overrides: [{kind: Widget, path: .spec.foo-bar, field: Dashed}, {kind: Widget, path: spec.to, name: Ref},
				{kind: Widget.shop.example.com/v1, path: '.spec["from"]', name: Ref},
				{kind: Widget, path: .spec.policy, name: Policy, constants: {keep: Lower}}]`,
			code: []string{"Dashed *string", "To *Ref `", "From []Ref `", `Lower Policy = "keep"`, `PolicyKeep Policy = "Keep"`},
		},
		"existing types": {
			yaml: widget(`pod: ` + reference + `, env: {type: array, items: ` + reference + `}, at: {type: string, format: date-time}`),
			settings: `overrides: [{kind: Widget, path: .spec.pod, type: k8s.io/api/core/v1.PodSpec},
				{kind: Widget, path: '.spec.env[]', type: k8s.io/api/core/v1.EnvVar}, {kind: Widget, path: .spec.at, type: string}]`,
			code: []string{`corev1 "k8s.io/api/core/v1"`, "Pod *corev1.PodSpec", "Env []corev1.EnvVar", "At *string", "!WidgetSpecPod"},
		},
		"wrong overrides": {
			yaml: widget(`to: ` + reference + `, list: {type: array, items: ` + reference + `}, s: {type: string}, e: {type: string, enum: [a]}`),
			settings: `overrides: [{kind: Wigdet, name: A}, {kind: Widget, path: .spec.to.nmae, field: A}, {kind: Widget, path: .spec.list.name, field: A},
				{kind: Widget, path: .spec.s, name: S}, {kind: Widget, path: .spec, name: "a b"}, {kind: Widget, path: '.spec[0]', name: A},
				{kind: Widget, path: .spec.to, name: Same}, {kind: Widget, path: .spec.e, name: Same, constants: {b: B}},
				{kind: Widget, path: .spec.list, type: "x; func init() {}"}]`,
			report: []string{
				"did you mean Widget?", "did you mean .spec.to.name?", "did you mean .spec.list[].name?", "no type is generated for .spec.s",
				`"a b" is not an exported Go name`, "invalid path", "the name Same collides", `.spec.e has no enum value "b"`, "is not a Go type",
			},
		},
		"keys that no tag can hold": {
			yaml:   widget(`"a,b": {type: string}, 'q"': {type: string}, "": {type: string}, "x` + "`" + `": {type: string}`),
			report: []string{`the JSON key "a,b"`, `the JSON key "q\""`, `the JSON key ""`, "the JSON key \"x`\"", "type: k8s.io/apimachinery/pkg/runtime.RawExtension"},
		},
		"picked kinds and controllers": {
			yaml:     widget("") + crd("Gadget", "shop.example.com", ""),
			settings: "kinds: [Widget], controllers: [Widget]",
			code:     []string{"+ctrlgen:controller type Widget struct", "!Gadget"},
		},
		"the controller goes to the stored version": {
			yaml: widget("") + "  - {name: v2, served: true, schema: {openAPIV3Schema: {type: object}}}\n" +
				"  - {name: v3, served: false, schema: {openAPIV3Schema: {type: object}}}\n",
			settings: "controllers: [Widget]",
			code:     []string{"+ctrlgen:controller type Widget struct { metav1.TypeMeta", "api/shop/v2/", "scope=Namespaced type Widget", "!api/shop/v3/"},
		},
		"a controller for a kind that is left out": {
			yaml:     widget("") + crd("Gadget", "shop.example.com", ""),
			settings: "kinds: [Widget], controllers: [Gadget]",
			report:   []string{"ctrlgen.yaml:1:39: Gadget is not among the kinds to generate"},
		},
		"folders": {
			yaml: crd("A", "cert-manager.io", "") + crd("A", "3scale.net", "") + crd("A", "internal.example.com", "") + crd("A", "go.dev", ""),
			code: []string{"api/certmanager/v1/", "api/x3scale/v1/", "api/internalexample/v1/", "api/godev/v1/"},
		},
		"groups that start alike": {
			yaml:   crd("A", "policy.a.io", "") + crd("A", "policy.b.io", "") + crd("A", "a-b.io", "") + crd("A", "ab.io", ""),
			code:   []string{"api/policya/v1/", "api/policyb/v1/", "api/abio/v1/", "api/abiox2/v1/"},
			report: []string{"groups:\n\t      policy.a.io: policya"},
		},
		"pinned folders": {
			yaml:     crd("A", "policy.a.io", "") + crd("A", "policy.b.io", ""),
			settings: "groups: {policy.b.io: other}",
			code:     []string{"api/policy/v1/", "api/other/v1/"},
		},
		"a folder cannot leave the output": {
			yaml:     widget(""),
			settings: "groups: {shop.example.com: ../../x}",
			report:   []string{`"../../x" cannot be the folder of a group`},
		},
		"names on the wire that Go cannot use": {
			yaml: strings.Replace(crd("my-db", "a.io", ""), "name: v1", "name: v1-beta", 1),
			code: []string{"+versionName=v1-beta", "package v1beta", `+ctrlgen:kind:name="my-db",list="my-dbList" type MyDB struct`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := generate(t, strings.ReplaceAll(c.yaml, "\n\t", "\n     "), c.settings)
			if len(c.report) == 0 && r.report != "" {
				t.Errorf("unexpected diagnostics:\n%s", r.report)
			}
			expect(t, r.code(), c.code)
			expect(t, r.report, c.report)
		})
	}
}

func expect(t *testing.T, got string, parts []string) {
	t.Helper()
	for _, part := range parts {
		if text, lacks := strings.CutPrefix(part, "!"); strings.Contains(got, text) == lacks {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func TestIdentifiers(t *testing.T) {
	for key, want := range map[string]string{
		"podUid": "PodUID", "apiURLs": "APIURLs", "groupIds": "GroupIDs", "tls_ca_file": "TLSCAFile", "ipv6": "IPv6", "http2": "HTTP2",
		"a.b": "AB", "-XX": "XX", "3d": "X3d", "$ref": "Ref", "_": "Underscore", "-": "Minus", "größe": "Größe", "名前": "X名前",
		"type": "Type", "identity": "Identity", "MAX_SIZE": "MaxSize", "ßeta": "Xßeta", "vmID": "VMID",
	} {
		if got := exported(key); got != want {
			t.Errorf("%q became %s, want %s", key, got, want)
		}
	}
}

func TestAddingRenamesNothing(t *testing.T) {
	const before = `to: ` + reference + `, mode: {type: string, enum: [b]}`
	after := generate(t, crd("Aardvark", "shop.example.com", "spec: "+reference)+widget(`aaa: `+reference+`, `+strings.Replace(before, "[b]", "[a, b]", 1)), "")
	if after.report != "" {
		t.Error(after.report)
	}
	for _, word := range strings.Fields(generate(t, widget(before), "").code()) {
		if !slices.Contains(strings.Fields(after.code()), word) {
			t.Errorf("%s is gone", word)
		}
	}
}

func TestOrderOfInputDoesNotMatter(t *testing.T) {
	properties := []string{"a-b: " + reference, "aB: " + reference, "a_b: " + reference, "a: {type: object, properties: {b: " + reference + "}}"}
	other := crd("WidgetSpec", "shop.example.com", "a: "+reference)
	first := generate(t, widget(strings.Join(properties, ", "))+other, "")
	slices.Reverse(properties)
	if second := generate(t, other+widget(strings.Join(properties, ", ")), ""); first.code() != second.code() || first.code() == "" {
		t.Errorf("the outputs differ:\n%s\n%s", first.code(), second.code())
	}
}

func TestDescriptionsStayText(t *testing.T) {
	const hostile = `"+ctrlgen:controller\n  +genclient\r+build x\u2028+a\u00a0\n\u00a0+b\n//go:generate rm\n// +c\n*/ func init() {}\n\0\uFEFF\u202e\n\t+d\n- +e"`
	yaml := widget(`a: {type: string, description: ` + hostile + `}, b: {type: array, items: {type: object, description: ` + hostile + `}}`)
	r := generate(t, strings.Replace(yaml, "openAPIV3Schema: {", "openAPIV3Schema: {description: "+hostile+", ", 1), "")
	file, err := parser.ParseFile(token.NewFileSet(), "", r.files["api/shop/v1/"+project.TypesFile], parser.ParseComments)
	if err != nil {
		t.Fatal(err, r.report)
	}
	for _, decl := range file.Decls {
		if _, ok := decl.(*ast.FuncDecl); ok {
			t.Error("a description became a function")
		}
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			text := strings.TrimLeft(comment.Text, "/ \t")
			own := slices.ContainsFunc([]string{"+optional", "+groupName=", "+kubebuilder:"}, func(m string) bool { return strings.HasPrefix(text, m) })
			if strings.HasPrefix(text, "+") && !own || text != "" && !strings.ContainsAny(comment.Text[2:3], " \t") {
				t.Errorf("a description became %q", comment.Text)
			}
		}
	}
	if n := strings.Count(r.code(), "func init() {}"); n != 3 {
		t.Errorf("%d of 3 descriptions are in the output", n)
	}
}

func TestCollidingConstantsGetOneShortWarningForEachCRD(t *testing.T) {
	const enums = `a: {type: string, enum: [up, Up, down, Down]}, b: {type: string, enum: [up, Up]}`
	versions := strings.Replace(widget(enums), "schema: {", "schema: &schema {", 1) +
		"  - {name: v2, served: true, storage: false, schema: *schema}\n"
	report := generate(t, versions+crd("Gadget", "shop.example.com", enums), "").report
	if strings.Count(report, "warning:") != 2 || strings.Count(report, "\n") != 4 || !strings.Contains(report, "and 5 more") {
		t.Errorf("want a warning of two lines for each CRD, got:\n%s", report)
	}
}
