package compat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/compat"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// read takes a CRD's spec, without its group.
func read(t *testing.T, spec, rest string) []compat.CRD {
	t.Helper()
	text := fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, %s}, %s}`, spec, rest)
	var diags diag.List
	crds := crdread.Read([]crdread.Source{{Name: "crd.yaml", Data: text}}, &diags)
	if diags.Failed() {
		t.Fatal(diags.Sorted())
	}
	return compat.FromYAML(crds)
}

// describe writes ! after a breaking finding, and its example after that.
func describe(found []compat.Finding) string {
	var lines []string
	for _, f := range found {
		line := strings.TrimSpace(f.Name + " " + f.Path)
		if !slices.Contains(compat.Names(), f.Name) {
			line += " (not among the names)"
		}
		if f.Breaking {
			line += "!"
		}
		if f.Example != nil {
			_, spec, _ := strings.Cut(string(f.Example.JSON), `"spec":`)
			line += " " + strings.TrimSuffix(spec, "}")
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "; ")
}

const names = `scope: Namespaced, names: {kind: Box, plural: boxes}, `

func TestChangesOfASchema(t *testing.T) {
	const (
		text    = `{type: string}`
		number  = `{type: integer}`
		withA   = `{type: string, default: a}`
		withB   = `{type: string, default: b}`
		byKey   = `self.all(a, has(a.k) && self.exists_one(b, a.k == b.k)) && self[0].k != 'a'`
		open    = `x-kubernetes-preserve-unknown-fields: true`
		ports   = `type: array, items: {type: object, required: [a, b], properties: {a: {type: string}, b: {type: string}}}`
		keyedBy = `x-kubernetes-list-type: map, x-kubernetes-list-map-keys: `
	)
	object := func(fields, more string) string { return `{type: object, properties: {` + fields + `}, ` + more + `}` }
	rule := func(cel string) string { return `x-kubernetes-validations: [{rule: "` + cel + `"}]` }
	list := func(fields, cel string) string {
		return `{type: array, items: ` + object(fields, "") + `, ` + rule(cel) + `}`
	}
	immutable := rule("self == oldSelf")
	lacksAB := rule("!has(self.a__dash__b)")
	sized, countsPorts := "ports: {"+ports+"}", rule("self.ports.size() > 0")
	for _, c := range []struct{ before, after, want string }{
		// Fields
		{
			object("metadata: {type: object}", "x-kubernetes-embedded-resource: true"),
			object("metadata: "+object("namespace: "+text+", labels: {type: object, additionalProperties: "+text+"}", ""), "x-kubernetes-embedded-resource: true"), "",
		},
		{object("a: "+text, ""), object("a: "+text+", b: "+text, ""), ""},
		{object("", ""), object("b: {type: string, default: x}", "required: [b]"), ""},
		{object("", ""), object("b: "+object("c: "+text, "required: [c]"), ""), ""},
		{object("a: "+text, ""), object("", ""), `field-removed .spec.a! {"a":"example"}`},
		{object("a: "+text, ""), object("", open), "unknown-fields-kept .spec; field-untyped .spec.a"},
		{object("", open), object("a: "+text, open), `field-constrained .spec.a! {"a":0,"key":"example"}`},
		{object("", open), object("", ""), `unknown-fields-pruned .spec! {"key":"example"}`},
		{object("", open), `{type: object, additionalProperties: ` + text + `}`, `values-constrained .spec[]! {"key":0}`},
		{`{type: object, additionalProperties: ` + text + `}`, object("", ""), `values-removed .spec[]! {"key":"example"}`},
		{`{type: array, items: {type: object}, ` + open + `}`, `{type: array, items: {type: object}}`, `unknown-fields-pruned .spec!`},
		{object(`"a.b": `+text, ""), object("", ""), `field-removed .spec["a.b"]! {"a.b":"example"}`},
		{object("a: "+text, ""), object("a: "+text, "required: [a]"), "required-added .spec.a! {}"},
		{object("", ""), object("a: "+text, "required: [a]"), "required-added .spec.a! {}"},
		{object("a: "+text, "required: [a]"), object("a: "+text, ""), "required-removed .spec.a"},

		// Types and formats
		{number, text, "type-changed .spec! 1"},
		{object("a: "+text, "required: [a]"), `{type: string, minLength: 1}`, `type-changed .spec! {"a":"example"}`},
		{number, `{type: number}`, "type-widened .spec"},
		{number, `{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}`, "type-widened .spec"},
		{`{x-kubernetes-int-or-string: true}`, number, `type-changed .spec! "example"`},
		{number, `{type: integer, format: int64}`, ""},
		{`{type: integer, format: int32}`, `{type: integer, format: int64}`, "type-widened .spec"},
		{`{type: integer, format: int32}`, `{type: number}`, "type-widened .spec"},
		{`{type: string, format: date}`, text, "format-removed .spec"},
		{`{type: string, format: datetime}`, `{type: string, format: date-time}`, ""},
		{
			`{type: string, format: datetime, ` + rule("string(self) != ''") + `}`,
			`{type: string, format: date-time, ` + rule("string(self) != ''") + `}`, "rule-affected .spec!",
		},
		{text, `{type: string, format: url}`, ""},
		{number, `{type: integer, format: uint32}`, ""},
		{number, `{type: integer, format: int32}`, "format-added .spec! 2147483648"},
		{`{type: integer, minimum: 0, maximum: 9}`, `{type: integer, minimum: 0, maximum: 9, format: int32}`, ""},
		{text, `{type: string, format: date-time}`, `format-added .spec! "example"`},

		// Values
		{`{type: string, enum: [a, b]}`, `{type: string, enum: [b, a], description: d}`, ""},
		{`{type: string, enum: [a, b]}`, `{type: string, enum: [a, c]}`, `enum-value-removed .spec! "b"; enum-value-added .spec`},
		{text, `{type: string, enum: [a]}`, `enum-added .spec! "example"`},
		{`{type: integer, maximum: 10}`, `{type: integer, maximum: 5}`, "maximum-tightened .spec! 10"},
		{`{type: integer, maximum: 10}`, `{type: integer, maximum: 11, exclusiveMaximum: true}`, ""},
		{`{type: number, minimum: 0}`, `{type: number, minimum: 0, exclusiveMinimum: true}`, "minimum-tightened .spec! 0"},
		{`{type: integer, minimum: 1}`, number, "minimum-loosened .spec"},
		{`{type: integer, format: int32, maximum: 100}`, `{type: integer, format: int32, maximum: 4294967295}`, "bound-invalid .spec! 1"},
		{`{type: integer, minimum: 1}`, `{type: integer, minimum: 0.5}`, "bound-invalid .spec! 1"},
		{`{type: integer, maximum: 100}`, `{type: integer, maximum: 4294967295}`, "maximum-loosened .spec"},
		{text, `{type: string, maxLength: 8}`, `max-length-tightened .spec! "aaaaaaaaa"`},
		{text, `{type: string, minLength: 0}`, ""},
		{`{type: string, maxLength: 8}`, `{type: string, allOf: [{maxLength: 9}, {maxLength: 8}]}`, ""},
		{`{type: string, minLength: 2}`, `{type: string, minLength: 1}`, "min-length-loosened .spec"},
		{`{type: array, items: ` + number + `}`, `{type: array, maxItems: 2, items: ` + number + `}`, "max-items-tightened .spec! [1,2,3]"},
		{`{type: array, items: ` + number + `}`, `{type: array, maxItems: -2, items: ` + number + `}`, "max-items-tightened .spec! [1]"},
		{`{type: string, pattern: "^a+$"}`, `{type: string, pattern: "^a*$"}`, "pattern-changed .spec!"},
		{`{type: string, pattern: "^a+$"}`, text, "pattern-removed .spec"},
		{number, `{type: integer, multipleOf: 2}`, "multiple-of-added .spec! 1"},
		{text, `{type: string, not: {}}`, `constraint-added .spec! "example"`},
		{
			object("a: "+text+", b: "+text, "oneOf: [{required: [a]}, {required: [a, b]}]"),
			object("a: "+text+", b: "+text, "oneOf: [{required: [b, a]}, {required: [a]}]"), "",
		},
		// Each example shows its own finding.
		{text, `{type: string, maxLength: 8, pattern: "^a+$"}`, `max-length-tightened .spec! "aaaaaaaaa"; pattern-added .spec! "example"`},
		{number, `{type: integer, minimum: 5, maximum: 7}`, "maximum-tightened .spec! 8; minimum-tightened .spec! 1"},

		// Defaults and nulls
		{`{type: string, nullable: true}`, text, "nullable-removed .spec!"},
		{text, `{type: string, nullable: true}`, "nullable-added .spec"},
		{`{type: string, default: a}`, `{type: string, default: b}`, "default-changed .spec"},
		{`{type: integer, default: 9007199254740992}`, `{type: integer, default: 9007199254740993}`, "default-changed .spec"},
		{object("a: {type: string, default: a}", "required: [a]"), object("a: "+text, "required: [a]"), "default-needed .spec.a! {}"},
		{object("a: "+text, rule("!has(self.a)")), object("a: {type: string, default: a}", rule("!has(self.a)")), "rule-affected .spec.a!"},
		{object("a: "+text, ""), object("a: {type: string, default: 1}", ""), "default-invalid .spec.a! {}"},
		{object("size: "+text, rule("1 > 0")), object("size: {type: string, default: a}", rule("1 > 0")), "default-added .spec.size"},
		{object(sized, countsPorts), object(sized+", port: "+withA+", size: "+withA, countsPorts), ""},
		{object("a-b: "+text, lacksAB), object("a-b: "+withA, lacksAB), "rule-affected .spec.a-b!"},
		{object("a: "+text, "maxProperties: 1"), object("a: "+text+", b: {type: string, default: b}", "maxProperties: 1"), "rule-affected .spec.b!"},

		{`{type: string, default: a, ` + rule("self == oldSelf") + `}`, `{type: string, default: b, ` + rule("self == oldSelf") + `}`, "rule-affected .spec!"},
		{object("x: "+withA, immutable), object("x: "+withB, immutable), "rule-affected .spec.x!"},
		{object("x: "+withA, immutable), object("x: "+text, immutable), "rule-affected .spec.x!"},
		{object("x: "+text, immutable), object("x: "+withA, immutable), "default-added .spec.x"},
		{object("", immutable), object("x: "+withA, immutable), ""},
		{list("z: "+text, "self.all(a, self.exists_one(b, a == b))"), list("z: "+withA, "self.all(a, self.exists_one(b, a == b))"), "rule-affected .spec[].z!"},
		{list("z: "+text, "self[0] != self[1]"), list("z: "+withA, "self[0] != self[1]"), "rule-affected .spec[].z!"},
		{list("z: "+withA+", k: "+text, byKey), list("z: "+withB+", k: "+text, byKey), "default-changed .spec[].z"},

		// Merging and CEL
		{`{` + ports + `}`, `{` + ports + `, x-kubernetes-list-type: atomic}`, ""},
		{`{` + ports + `, ` + keyedBy + `[a, b]}`, `{` + ports + `, ` + keyedBy + `[b, a]}`, ""},
		{`{` + ports + `, ` + keyedBy + `[a]}`, `{` + ports + `}`, "list-type-changed .spec!"},
		{`{type: array, items: ` + number + `}`, `{type: array, x-kubernetes-list-type: set, items: ` + number + `}`, "list-type-changed .spec! [1,1]"},
		{object("", ""), object("", "x-kubernetes-map-type: atomic"), "map-type-atomic .spec!"},
		{number, `{type: integer, ` + rule("self < 40") + `}`, "rule-added .spec! 40"},
		{`{type: integer, ` + rule("self < 9") + `}`, `{type: integer, x-kubernetes-validations: [{rule: self < 9, message: m}]}`, ""},
		{`{type: integer, ` + rule("self < 9") + `}`, number, "rule-removed .spec"},
		{text, `{type: string, ` + rule("self == oldSelf") + `}`, "rule-added .spec!"},
		{
			object("a: "+text+", b: "+text, ""), object("a: "+text+", b: "+text, rule("!(has(self.a) && has(self.b))")),
			`rule-added .spec! {"a":"example","b":"example"}`,
		},
	} {
		crd := func(spec string) []compat.CRD {
			return read(t, names+`versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: `+object("spec: "+spec, "")+`}}]`, "")
		}
		if got := describe(compat.Compare(crd(c.before), crd(c.after))); got != c.want {
			t.Errorf("from %s\nto   %s\ngot  %s\nwant %s", c.before, c.after, got, c.want)
		}
		if got := describe(compat.Compare(crd(c.after), crd(c.after))); got != "" {
			t.Errorf("%s differs from itself: %s", c.after, got)
		}
	}
}

func TestChangesOfADefinition(t *testing.T) {
	const (
		stored = "served: true, storage: true"
		served = "served: true, storage: false"
		scale  = stored + ", subresources: {scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a}}"
	)
	withFields := func(name, settings, fields string) string {
		return `{name: ` + name + `, ` + settings + `, schema: {openAPIV3Schema: {type: object, properties: {` + fields + `}}}}`
	}
	version := func(name, settings string) string { return withFields(name, settings, "status: {type: object}") }
	versions := func(all ...string) string { return names + "versions: [" + strings.Join(all, ", ") + "]" }
	v1 := versions(version("v1", stored))
	const (
		webhook   = ", conversion: {strategy: Webhook}"
		ours      = ", conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a, path: /convert/boxes.example.com}}}}"
		unserved  = "served: false, storage: false"
		a, ab     = "a: {type: string}", "a: {type: string}, b: {type: string}"
		leftovers = "status: {type: object, properties: {conversionLeftovers: {type: string}}}"
		replicas  = "spec: {type: object, properties: {a: {type: integer, format: int32}}}"
	)
	two := func(first, second string) string {
		return versions(withFields("v1", stored, first), withFields("v2", served, second))
	}
	moved := func(first, second string) string {
		return versions(withFields("v1", served, first), withFields("v2", stored, second))
	}
	counted := strings.Replace(replicas, "int32", "int32, minimum: 0", 1)
	renamed := func(from, to string) string { return strings.Replace(v1, from, to, 1) }
	for _, c := range []struct{ before, status, after, want string }{
		{v1, "", renamed("Namespaced", "Cluster"), "scope-changed!"},
		{v1, "", renamed("boxes", "boxen"), "plural-changed!"},
		{v1, "", renamed("Box", "Crate"), "kind-changed!; list-kind-changed!; singular-changed!"},
		{v1, "", renamed("Box, plural: boxes", "Crate, plural: crates"), "crd-removed!"},
		{v1, "", renamed("boxes", "boxes, shortNames: [b], listKind: BoxList"), ""},
		{renamed("boxes", "boxes, shortNames: [b], categories: [all]"), "", v1, "short-name-removed!; category-removed!"},

		{v1, "", versions(version("v1", stored), version("v2", served)), ""},
		{versions(version("v1", stored), version("v2", served)), "", v1, "version-removed!"},
		{versions(version("v1", stored), version("v2", "served: false, storage: false")), "", v1, "unserved-version-removed"},
		{versions(version("v1", stored), version("v2", "served: false, storage: false")), "status: {storedVersions: [v1, v2]}", v1, "stored-version-removed!"},
		{v1, "", versions(version("v2", stored)), "stored-version-removed!; storage-version-changed"},
		{v1, "", versions(version("v1", "served: false, storage: true")), "version-unserved!"},
		{v1, "", versions(version("v1", stored+", deprecated: true")), "version-deprecated"},
		{v1, "", versions(version("v1", served), withFields("v2", stored, "")), "storage-version-changed; lost-in-storage .status!"},
		{v1, "", versions(version("v1", served), withFields("v2", stored, "")) + ", conversion: {strategy: Webhook}", "storage-version-changed"},
		{two(a, "a: {type: object}"), "", moved(a, "a: {type: object}"), "storage-version-changed; lost-in-storage .a!"},
		{two(ab, ab), "", moved(a, a), "storage-version-changed; field-removed .b!; field-removed .b!"},
		{
			versions(withFields("v1", stored, ab), withFields("v2", served, ab+", c: {type: string}")), "",
			versions(withFields("v1", served, ab), withFields("v2", served, ab+", c: {type: string}"), withFields("v3", stored, a)),
			"storage-version-changed; lost-in-storage .b!; lost-in-storage .b!",
		},

		// Conversion
		{two(a, a) + webhook, "", two(a, a), "conversion-removed"},
		{two(a, ab) + webhook, "", two(a, ab), "conversion-needed!"},
		{two(ab, a) + webhook, "", two(ab, a), "conversion-needed!"},
		{two(a, "a: {type: integer}") + webhook, "", two(a, "a: {type: integer}"), "conversion-needed!"},
		{
			versions(withFields("v1", unserved, a), withFields("v2", stored, ab)) + webhook, "",
			versions(withFields("v1", unserved, a), withFields("v2", stored, ab)), "conversion-removed",
		},
		{two(a, ab) + ours, "", two(ab, ab) + ours, "leftovers-lost .b!"},
		{two(a, ab) + ours, "", two(ab, ab), "conversion-removed; leftovers-lost .b!"},
		{two(a, ab) + webhook, "", two(ab, ab) + webhook, ""},
		{two(a, a) + ours, "", two(ab, ab) + ours, ""},
		{moved(a, ab) + ours, "", moved(ab, ab) + ours, ""},
		{moved(a, ab) + ours, "status: {storedVersions: [v1, v2]}", moved(ab, ab) + ours, "leftovers-lost .b!"},
		{versions(withFields("v1", stored, leftovers)), "", v1, ""},
		{
			versions(withFields("v1", stored, "status: {type: object, x-kubernetes-preserve-unknown-fields: true}")), "",
			versions(withFields("v1", stored, strings.Replace(leftovers, "object,", "object, x-kubernetes-preserve-unknown-fields: true,", 1))), "",
		},

		{v1, "", versions(version("v1", stored+", subresources: {status: {}}")), "status-subresource-added!"},
		{versions(withFields("v1", stored, "")), "", versions(version("v1", stored+", subresources: {status: {}}")), ""},
		{versions(version("v1", stored+", subresources: {status: {}}")), "", v1, "status-subresource-removed!"},
		{v1, "", versions(version("v1", scale)), "scale-added"},
		{versions(withFields("v1", stored, counted)), "", versions(withFields("v1", scale, counted)), "scale-added"},
		{versions(withFields("v1", stored, replicas)), "", versions(withFields("v1", scale, replicas)), "scale-constrained!"},
		{
			versions(withFields("v1", scale, replicas)), "",
			versions(withFields("v1", strings.Replace(scale, ".status.a", ".status.a, labelSelectorPath: .spec.a", 1), replicas)), "scale-constrained!",
		},
		{versions(version("v1", scale)), "", v1, "scale-removed!"},
		{versions(version("v1", scale)), "", versions(version("v1", strings.Replace(scale, ".spec.a", ".spec.b", 1))), "scale-changed!"},
		{versions(version("v1", stored+", selectableFields: [{jsonPath: .status.a}]")), "", v1, "selectable-field-removed .status.a!"},
		{versions(version("v1", stored+", additionalPrinterColumns: [{name: A, type: string, jsonPath: .a}]")), "", v1, "column-removed"},

		// A server keeps these fields whether a schema names them or not.
		{versions(withFields("v1", stored, "kind: {type: string}, metadata: {type: object}")), "", versions(withFields("v1", stored, "")), ""},
	} {
		if got := describe(compat.Compare(read(t, c.before, c.status), read(t, c.after, ""))); got != c.want {
			t.Errorf("from %s\nto   %s\ngot  %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}
