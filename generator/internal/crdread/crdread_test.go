package crdread

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

const widget = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.shop.example.com
spec:
  group: shop.example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: |
          Smile 😀, {{ not a template }}
          on two lines.
        properties:
          left: {type: integer, default: 9007199254740993}
          right: {type: integer, default: 9007199254740993}
          labels: {type: object, additionalProperties: {type: string, enum: [a, "1", 2001-02-03]}}
          list: {type: array, maxItems: 3, items: {type: number, minimum: 0.5}}
`

func read(texts ...string) ([]*CRD, string) {
	sources := make([]Source, len(texts))
	for i, text := range texts {
		sources[i] = Source{Name: fmt.Sprintf("%c.yaml", 'a'+i), Data: []byte(text)}
	}
	var diags diag.List
	crds := Read(sources, &diags)
	var report strings.Builder
	for _, d := range diags.Sorted() {
		fmt.Fprintln(&report, d)
	}
	return crds, report.String()
}

func edit(text string, oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(text) }

func item(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func asJSON(t testing.TB, text string) string {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(byteOrderMark + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func spellings(t testing.TB) map[string]string {
	const other = "apiVersion: v1\nkind: ConfigMap\ndata: {kind: CustomResourceDefinition}\n"
	const left, right = "left: {type: integer, default: 9007199254740993}", "right: {type: integer, default: 9007199254740993}"
	return map[string]string{
		"clean":           widget,
		"CRLF":            edit(widget, "\n", "\r\n"),
		"CR":              edit(widget, "\n", "\r"),
		"BOM":             byteOrderMark + widget,
		"joined with BOM": other + "---\n" + byteOrderMark + widget,
		"UTF-16 LE":       asUTF16(edit(widget, "\n", "\r\n"), binary.LittleEndian),
		"UTF-16 BE":       asUTF16(widget, binary.BigEndian),
		"documents":       "---\n# nothing\n---\n" + other + "---\njust text\n---\n" + widget + "...\n---\n",
		"twice":           widget + "---\n" + widget,
		"List":            "apiVersion: v1\nkind: List\nitems:\n" + item(other) + item(widget),
		"typed list": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinitionList\nitems:\n" +
			item(widget[strings.Index(widget, "metadata:"):]),
		"JSON":                 asJSON(t, widget),
		"JSON with surrogates": edit(asJSON(t, widget), "😀", `\ud83d\ude00`, `,"`, ",\n\t\"", "io/v1", `io\/v1`),
		"JSON stream":          asJSON(t, other) + "\n" + asJSON(t, widget),
		"JSON array":           "[" + asJSON(t, widget) + "]",
		"JSON between dashes":  asJSON(t, other) + "\n---\n" + asJSON(t, widget),
		"anchors":              edit(widget, left, "left: &n {type: integer, default: 9007199254740993}", right, "right: *n"),
		"merge keys": edit(widget, left, "left: &n {type: integer, default: 9007199254740993}",
			right, "right: {<<: [{type: string}, *n], type: integer}"),
		"YAML 1.1 booleans": edit(widget, "served: true", "served: yes", "storage: true", "storage: On"),
		"a repeated key":    edit(widget, "  scope: Namespaced\n", "  scope: Namespaced\n  scope: 'Namespaced'\n"),
		"actions in comments and labels": "# {{- if .Values.crds }}\n" +
			edit(widget, "metadata:\n", "metadata:\n  labels: {app: '{{ .Release.Name }}'}\n"),
		"from a cluster": edit(widget,
			"metadata:\n", "metadata:\n  uid: a\n  resourceVersion: \"7\"\n  creationTimestamp: null\n  managedFields: [{fieldsV1: {f:spec: {}}}]\n",
			"    plural: widgets\n", "    plural: widgets\n    listKind: WidgetList\n    singular: widget\n",
			"  scope:", "  conversion: {strategy: None}\n  scope:") + "status: {conditions: null, storedVersions: [v1]}\n",
	}
}

func TestEverySpellingReadsAsKubectlWould(t *testing.T) {
	var want apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict([]byte(widget), &want); err != nil {
		t.Fatal(err)
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&want.Spec)
	for name, text := range spellings(t) {
		t.Run(name, func(t *testing.T) {
			crds, report := read(text)
			if len(crds) != 1 || report != "" {
				t.Fatalf("got %d definitions and:\n%s", len(crds), report)
			}
			if diff := cmp.Diff(&want, crds[0].CustomResourceDefinition); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDiagnostics(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	property := func(text string) []string { return []string{widget + "          " + text + "\n"} }
	for name, c := range map[string]struct {
		texts []string
		want  string
	}{
		"two definitions": {[]string{widget, "\n" + edit(widget, "Namespaced", "Cluster")},
			"b.yaml:2:1: Widget.shop.example.com has a different definition at a.yaml:1:1"},
		"one plural for two kinds": {[]string{widget, edit(widget, "kind: Widget", "kind: Gadget")},
			`a.yaml:7:3: the plural "widgets" is also used by Gadget at b.yaml:7:3`},
		"a kind that is another's list": {[]string{widget, edit(widget, "kind: Widget", "kind: WidgetList", "plural: widgets", "plural: lists")},
			`b.yaml:7:3: the kind "WidgetList" is also used by Widget at a.yaml:7:3`},
		"a Helm block":        {[]string{"{{- if .Values.crds }}\n" + widget + "{{- end }}\n"}, "a.yaml:1:1: this is a Helm template"},
		"a Helm value":        {[]string{edit(widget, "scope: Namespaced", "scope: {{ .Values.scope }}")}, "a.yaml:10:10: this is a Helm template"},
		"a quoted Helm value": {[]string{edit(widget, "group: shop.example.com", `group: "{{ .Values.group }}"`)}, "a.yaml:6:3: this is a Helm template"},
		"nothing":             {[]string{"kind: Pod\n"}, "a.yaml:1:1: no CustomResourceDefinition found"},
		"empty":               {[]string{""}, "a.yaml:1:1: no CustomResourceDefinition found"},
		"bad YAML":            {[]string{"a: b\n\tc: d\n"}, "a.yaml:2:1: invalid YAML"},
		"tabs":                {[]string{"a:\n\tc: d\n"}, "indent with spaces, not tabs"},
		"a Markdown fence":    {[]string{"```yaml\n" + widget + "```\n"}, "remove the Markdown fences"},
		"a no-break space":    {[]string{edit(widget, "scope: ", "scope:\u00a0")}, "replace the no-break spaces"},
		"bad JSON":            {[]string{"{\n\"a\": [1 2}"}, "a.yaml:2:9: invalid JSON"},
		"a position in JSON":  {[]string{"{\"kind\": \"CustomResourceDefinition\",\n  \"é\": 1, \"apiVersion\": \"v2\"}"}, `a.yaml:2:11: unknown apiVersion "v2"`},
		"Latin-1":             {[]string{"a: b\nc: \xe9\n"}, "a.yaml:2:4: byte 0xe9 is not UTF-8"},
		"a misspelt kind":     {[]string{edit(widget, "CustomResourceDefinition", "CustomResourceDefinitions")}, "a.yaml:2:1: unknown kind"},
		"no separator":        {[]string{widget + edit(widget, "widgets", "gadgets")}, `a.yaml:28:1: key "metadata" has another value on line 3`},
		"a path as a group":   {[]string{edit(widget, "group: shop.example.com", "group: ../../x.io")}, `a.yaml:6:3: "../../x.io" is not valid as spec.group`},
		"a path as a version": {[]string{edit(widget, "name: v1", "name: ../v1")}, `a.yaml:12:5: "../v1" is not valid as a version's name`},
		"code as a kind":      {[]string{edit(widget, "kind: Widget", "kind: W struct{}")}, `a.yaml:8:5: "W struct{}" is not valid as names.kind`},
		"no plural":           {[]string{edit(widget, "    plural: widgets\n", "")}, "a.yaml:7:3: names.plural is missing"},
		"a quoted boolean":    {[]string{edit(widget, "served: true", `served: "true"`)}, "a.yaml:13:13: served must be true or false"},
		"no type":             {property("x: {description: x}"), "a.yaml:26:11: the schema has no type"},
		"a wrong type":        {property("x: {type: strnig}"), "a.yaml:26:15: unknown type \"strnig\"\n\tdid you mean string?"},
		"no items":            {property("x: {type: array}"), "a.yaml:26:11: an array needs one schema"},
		"a reference":         {property("x: {$ref: '#/y'}"), "a.yaml:26:15: the API server does not follow $ref"},
		"an unknown key":      {property("x: {type: object, propertes: {}}"), "a.yaml:26:29: warning: unknown key \"propertes\" is ignored, and kubectl refuses it\n\tdid you mean properties?"},
		"a key like a bool":   {property("on: {type: string}"), "a.yaml:26:11: warning: kubectl reads the unquoted on as true"},
		"an enum of bools":    {property("x: {type: string, enum: [on, off]}"), "a.yaml:26:29: warning: the enum has a value that is not a string"},
		"a patch": {[]string{widget, widget[:strings.Index(widget, "  group:")] + "  conversion: {strategy: Webhook}\n"},
			"b.yaml:1:1: warning: skipped: this only patches"},
		"a recursive alias": {property("x: &x {type: array, items: *x}"), "a.yaml:26:38: alias *x contains itself"},
		"an alias bomb":     {[]string{bomb}, "aliases expand past the limit"},
		"a long alias":      {[]string{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 40) + "]"}, "aliases expand past the limit"},
		"deep":              {[]string{strings.Repeat("[", 600) + strings.Repeat("]", 600)}, "a.yaml:1:513: nesting is deeper than the limit of 512"},
		"deep by aliases": {[]string{"- &a " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "\n- " + strings.Repeat("[", 300) + "*a" + strings.Repeat("]", 300)},
			"a.yaml:2:303: nesting is deeper"},
		"deeper than the parser goes": {[]string{strings.Repeat("[", 20_000)}, "nesting is deeper"},
		"large":                       {[]string{strings.Repeat("#", maxBytes+1)}, "a.yaml:1:1: the input is larger than the limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, report := read(c.texts...); !strings.Contains(report, c.want) {
				t.Errorf("got:\n%swant:\n%s", report, c.want)
			}
		})
	}
}

// This package keeps positions, and so has a parser of its own. What it takes, tests and ctrlgen dev must take too.
func TestEverySpellingCanBeInstalled(t *testing.T) {
	texts := spellings(t)
	texts["v1beta1"] = legacy
	for name, text := range texts {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "a.yaml")
			if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			installed, err := manifest.ReadCRDs(file)
			if err != nil || len(installed) == 0 {
				t.Fatalf("got %d CRDs, and %v", len(installed), err)
			}
			generated, _ := read(text)
			apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&installed[0].Spec)
			if diff := cmp.Diff(generated[0].Spec, installed[0].Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

const legacy = `apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
spec:
  group: shop.example.com
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true}, {name: v2, served: true}]
  subresources: {status: {}}
  validation:
    openAPIV3Schema:
      properties:
        spec:
          properties:
            port: {anyOf: [{type: string}, {type: integer}]}
            any: {}
`

func TestV1beta1IsConverted(t *testing.T) {
	const keep = "x-kubernetes-preserve-unknown-fields: true"
	const converted = `{type: object, KEEP properties: {spec: {type: object, KEEP properties: {port: {x-kubernetes-int-or-string: true}, any: {` + keep + `}}}}}`
	for text, schema := range map[string]string{
		legacy: edit(converted, "KEEP", keep+","),
		legacy + "  preserveUnknownFields: false\n":     edit(converted, "KEEP", ""),
		legacy[:strings.Index(legacy, "  validation:")]: "{type: object, " + keep + "}",
	} {
		var want apiextensionsv1.JSONSchemaProps
		if err := yaml.UnmarshalStrict([]byte(schema), &want); err != nil {
			t.Fatal(err)
		}
		crds, report := read(text)
		if report != "" || len(crds[0].Spec.Versions) != 2 || crds[0].Spec.Scope != apiextensionsv1.NamespaceScoped {
			t.Fatalf("got %+v and:\n%s", crds, report)
		}
		for _, version := range crds[0].Spec.Versions {
			if diff := cmp.Diff(&want, version.Schema.OpenAPIV3Schema); diff != "" || version.Subresources.Status == nil {
				t.Errorf("%s has subresources %v, and its schema differs:\n%s", version.Name, version.Subresources, diff)
			}
		}
	}
	crds, _ := read(legacy)
	if got := crds[0].SchemaPos(1, "properties", "spec").String(); got != "a.yaml:11:9" {
		t.Errorf("the shared schema's spec is at %s", got)
	}
}

func TestOpenWalksFolders(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.yml", "a.YAML", "deep/er/c.json", "README.md", ".hidden.yaml", ".git/d.yaml", "empty/e.txt"} {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(filepath.Base(name)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{".": "a.YAML b.yml c.json ", "README.md": "README.md ", ".git": "d.yaml "} {
		sources, err := Open(filepath.Join(dir, path))
		got := ""
		for _, source := range sources {
			got += string(source.Data) + " "
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", path, got, err, want)
		}
	}
	if _, err := Open(filepath.Join(dir, "empty")); err == nil {
		t.Error("a folder with no YAML gave no error")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(legacy)
	for _, text := range spellings(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var diags diag.List
		crds := Read([]Source{{Name: "a.yaml", Data: []byte(text)}}, &diags)
		if len(crds) == 0 && !diags.Failed() {
			t.Error("neither a definition nor an error")
		}
		for _, d := range diags.Sorted() {
			if d.Pos.Filename != "a.yaml" || d.Pos.Line < 1 || d.Remedy == "" {
				t.Errorf("no position or no remedy: %s", d)
			}
		}
		for _, crd := range crds {
			for _, version := range crd.Spec.Versions {
				if !filepath.IsLocal(crd.Spec.Group) || strings.ContainsAny(crd.Spec.Group+version.Name, `/\`) || version.Schema.OpenAPIV3Schema == nil {
					t.Errorf("accepted %+v", crd.Spec)
				}
			}
		}
	})
}
