package generator_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
)

var schemaSeed = flag.Uint64("schema-seed", 1, "the seed of TestRandomSchemasRoundTrip")

// One build serves all the schemas of a seed, which is why this test draws them itself and does not shrink.
func TestRandomSchemasRoundTrip(t *testing.T) {
	t.Parallel()
	const kinds, objects = 16, 25
	draw := schemas{Rand: rand.New(rand.NewPCG(*schemaSeed, 0))}
	var input strings.Builder
	for i := range kinds {
		if err := json.NewEncoder(&input).Encode(draw.crd(fmt.Sprintf("Kind%c", 'A'+i))); err != nil {
			t.Fatal(err)
		}
	}

	dir := t.TempDir()
	if err := roundtrip.NewModule(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	plan, err := generator.Generate(t.Context(), generator.Options{Dir: dir, Inputs: []string{"-"}, Stdin: strings.NewReader(input.String())})
	if err != nil {
		t.Fatal(err)
	}
	if err := plan.Apply(); err != nil {
		t.Fatal(err)
	}

	file := filepath.Join(t.TempDir(), "crds.yaml")
	if err := os.WriteFile(file, []byte(input.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	served, err := roundtrip.Kinds(file)
	if err != nil || len(served) != kinds {
		t.Fatalf("read %d kinds: %v", len(served), err)
	}
	var cases []roundtrip.Case
	for _, kind := range served {
		filled, err := kind.Filled(*schemaSeed, objects)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, filled...)
	}
	faults, err := roundtrip.Check(t.Context(), dir, cases)
	if err != nil {
		t.Error(err)
	}
	for _, fault := range faults[:min(len(faults), 20)] {
		t.Error(fault)
	}
	if t.Failed() {
		t.Logf("-schema-seed %d drew:\n%s", *schemaSeed, &input)
	}
}

type tree = map[string]any

// schemas draws structural schemas.
type schemas struct {
	*rand.Rand
	// valid is true if the newest API server is to take objects of the schemas.
	valid bool
}

// awkwardKeys collide with each other, with methods and with embedded fields, or are no identifiers.
var awkwardKeys = []string{
	"a", "A", "b", "aB", "a.b", "a-b", "-XX", "-", "_", "$ref", "3d", "größe", "名前", "with space", "type", "func", "name", "labels",
	"items", "deepCopy", "marshalJSON", "getName", "withA", "extraFields", "spec", "status", "Status", "list", "applyConfiguration",
}

func (d schemas) crd(kind string) tree {
	root := d.object(3)
	for _, key := range []string{"spec", "status"} {
		if d.IntN(4) > 0 {
			root["properties"].(tree)[key] = d.object(3)
		}
	}
	items, hasItems := root["properties"].(tree)["items"].(tree)
	if d.valid && hasItems && (items["type"] == "array" || items["type"] == nil) {
		root["properties"].(tree)["items"] = tree{"type": "string"} // the server would take the object for a list
	}
	if status, ok := root["properties"].(tree)["status"].(tree); ok && d.valid {
		delete(status, "default") // a Create cannot send it filled in, and the fake does not default
	}
	delete(root, "nullable")
	delete(root, "additionalProperties")
	version := tree{"name": "v1", "served": true, "storage": true, "schema": tree{"openAPIV3Schema": root}}
	if d.IntN(2) == 0 {
		version["subresources"] = tree{"status": tree{}}
		if d.valid { // the server drops the status of a new object
			root["required"] = slices.DeleteFunc(root["required"].([]string), func(key string) bool { return key == "status" })
		}
	}
	metadata := tree{"name": strings.ToLower(kind) + "s.random.example.com"}
	return tree{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": tree{
		"group": "random.example.com", "scope": []string{"Namespaced", "Cluster"}[d.IntN(2)],
		"names": tree{"kind": kind, "plural": strings.ToLower(kind) + "s"}, "versions": []any{version},
	}}
}

func (d schemas) any(depth int) tree {
	var s tree
	switch n := d.IntN(10); {
	case depth == 0 || n < 5:
		s = d.leaf()
	case n < 7:
		s = d.list(depth - 1)
	case n < 8:
		s = tree{"type": "object", "additionalProperties": d.any(depth - 1)}
		d.sometimes(s, "x-kubernetes-preserve-unknown-fields")
	default:
		if s = d.object(depth - 1); s["additionalProperties"] == nil {
			d.sometimes(s, "x-kubernetes-embedded-resource")
		}
	}
	if s["type"] == "object" && d.IntN(6) == 0 {
		s["x-kubernetes-map-type"] = "atomic"
	}
	d.sometimes(s, "nullable")
	return s
}

func (d schemas) list(depth int) tree {
	switch d.IntN(5) {
	case 0:
		// A server cannot apply a set of objects.
		items := []tree{{"type": "string"}, {"type": "integer"}, {"x-kubernetes-int-or-string": true}}
		return tree{"type": "array", "x-kubernetes-list-type": "set", "items": items[d.IntN(len(items))]}
	case 1:
		item, key := d.object(depth), tree{"type": "string"}
		item["properties"].(tree)["id"] = key
		if d.IntN(2) == 0 {
			key["default"] = "first"
		} else {
			item["required"] = append(item["required"].([]string), "id")
		}
		keys := []string{"id"}
		if d.IntN(3) == 0 {
			item["properties"].(tree)["port"] = tree{"type": "integer", "format": "int32", "default": 80}
			keys = append(keys, "port")
		}
		delete(item, "nullable")
		return tree{"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys, "items": item}
	}
	s := tree{"type": "array", "items": d.any(depth)}
	d.sometimes(s, "x-kubernetes-preserve-unknown-fields")
	return s
}

func (d schemas) sometimes(s tree, flag string) {
	if d.IntN(5) == 0 {
		s[flag] = true
	}
}

func (d schemas) object(depth int) tree {
	properties, required := tree{}, []string{}
	for range 1 + d.IntN(5) {
		properties[awkwardKeys[d.IntN(len(awkwardKeys))]] = d.any(depth)
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if d.IntN(3) == 0 {
			required = append(required, key)
		}
	}
	s := tree{"type": "object", "properties": properties, "required": required}
	d.sometimes(s, []string{"x-kubernetes-preserve-unknown-fields", "additionalProperties", "nullable"}[d.IntN(3)])
	return s
}

func (d schemas) leaf() tree {
	text := tree{"type": "string"}
	leaves := []tree{
		{"type": "string"}, {"type": "boolean"}, {"type": "integer"}, {"type": "number"}, {"type": "object"},
		{"type": "string", "minLength": 1},
		{"type": "integer", "format": "int32"},
		{"type": "integer", "minimum": 1, "maximum": 1<<32 - 1},
		{"type": "integer", "format": "int32", "default": 3},
		{"type": "integer", "format": "int64", "minimum": -1 << 40, "maximum": 0, "exclusiveMaximum": true},
		{"type": "integer", "enum": []int64{0, 1 << 40}},
		{"type": "number", "format": "float", "minimum": -1, "maximum": 10},
		{"type": "string", "default": "text", "x-kubernetes-validations": []tree{{"rule": "self != 'other'"}}, "maxLength": 20},
		{"type": "object", "default": tree{}, "properties": tree{"on": tree{"type": "boolean", "default": true}}},
		{"type": "boolean", "default": true},
		{"type": "array", "items": text, "default": []string{"a"}},
		{"type": "string", "format": "date-time"},
		{"type": "string", "format": "byte"},
		{"type": "string", "enum": []string{"keep", "Keep", "", "*"}},
		{"x-kubernetes-int-or-string": true},
		{"x-kubernetes-int-or-string": true, "pattern": `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$`},
		{"x-kubernetes-preserve-unknown-fields": true},
		{"type": "object", "x-kubernetes-preserve-unknown-fields": true},
		{"type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-embedded-resource": true},
		{"type": "object", "additionalProperties": true},
		{"type": "object", "required": []string{"type", "status", "reason", "message", "lastTransitionTime"}, "properties": tree{
			"type": text, "status": text, "reason": text, "message": text,
			"observedGeneration": tree{"type": "integer"}, "lastTransitionTime": tree{"type": "string", "format": "date-time"},
		}},
		{"type": "object", "properties": tree{
			"matchLabels": tree{"type": "object", "additionalProperties": text},
			"matchExpressions": tree{"type": "array", "items": tree{"type": "object", "required": []string{"key", "operator"}, "properties": tree{
				"key": text, "operator": text, "values": tree{"type": "array", "items": text},
			}}},
		}},
	}
	if !d.valid { // only servers before 1.36 take a value of this
		leaves = append(leaves, tree{"type": "integer", "format": "int32", "maximum": 1<<32 - 1})
	}
	return leaves[d.IntN(len(leaves))]
}
