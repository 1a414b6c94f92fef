package generator_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/generator/internal/compat"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
)

var (
	compatSeed    = flag.Uint64("compat-seed", 1, "the seed of TestCompatPassesNoChangeThatRefusesAnObject")
	compatChanges = flag.Int("compat-changes", 200, "how many changes TestCompatPassesNoChangeThatRefusesAnObject draws")
)

func TestCompatPassesNoChangeThatRefusesAnObject(t *testing.T) {
	t.Parallel()
	draw := schemas{Rand: rand.New(rand.NewPCG(*compatSeed, 4)), valid: true}
	dir := t.TempDir()
	var passed, shown int
	var before []byte
	for i := range *compatChanges {
		// Each state is the start of the next change, so that rules pile up.
		if i%20 == 0 {
			before = installableCRD(t, draw, "Box")
		}
		after := draw.changed(t, before)
		writeFile(t, filepath.Join(dir, "before.json"), string(before))
		writeFile(t, filepath.Join(dir, "after.json"), string(after))
		result, err := generator.Compat(t.Context(), generator.CompatOptions{Dir: dir, Against: "before.json", Path: "after.json"})
		if err != nil {
			t.Fatal(err)
		}
		old, current := onlyKind(t, filepath.Join(dir, "before.json")), onlyKind(t, filepath.Join(dir, "after.json"))
		fail := func(format string, args ...any) {
			t.Fatalf("change %d: %s\nbefore: %s\nafter: %s", i, fmt.Sprintf(format, args...), before, after)
		}

		for _, change := range result.Findings {
			if !slices.Contains(compat.Names(), change.Name) {
				fail("%s is not among the names of findings", change.Name)
			}
			if change.Example == nil {
				continue
			}
			shown++
			example := decodeTree(t, change.Example)
			if err := objection(t, old, example); err != nil {
				fail("the example %s was never valid: %v", change.Example, err)
			}
			if objection(t, current, example) == nil {
				fail("the example %s is still valid", change.Example)
			}
		}
		if !slices.ContainsFunc(result.Findings, func(c generator.Finding) bool { return c.Breaking }) {
			passed++
			for _, object := range draw.objectsOf(t, old) {
				if err := objection(t, current, object); err != nil {
					fail("it passes, but not %s: %v", jsonText(object), err)
				}
			}
		}
		before = after
	}
	t.Logf("%d changes passed, and %d findings had an example", passed, shown)
	if passed < *compatChanges/10 || shown < *compatChanges/10 {
		t.Error("those are too few to show anything")
	}
}

func decodeTree(t *testing.T, text []byte) (decoded tree) {
	if err := utiljson.Unmarshal(text, &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func onlyKind(t *testing.T, file string) roundtrip.Kind {
	kinds, err := roundtrip.Kinds(file)
	if err != nil {
		t.Fatal(err)
	}
	return kinds[0]
}

// objection says why a server would not store all of an object.
func objection(t *testing.T, kind roundtrip.Kind, sent tree) error {
	stored, err := kind.Case("the object", runtime.DeepCopyJSON(sent))
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(decodeTree(t, []byte(jsonText(stored.Object))), sent) {
		return fmt.Errorf("it is pruned to %s", jsonText(stored.Object))
	}
	defaulting.Default(stored.Object, kind.Schema)
	return kind.Refusal(t.Context(), stored.Object)
}

// objectsOf returns valid objects, with their defaults and without.
func (d schemas) objectsOf(t *testing.T, kind roundtrip.Kind) []tree {
	const count = 30
	objects, validErr := kind.Valid(d.Uint64(), count)
	sparse, filledErr := kind.Filled(d.Uint64(), count)
	if validErr != nil || filledErr != nil {
		t.Fatal(validErr, filledErr)
	}
	for _, c := range sparse {
		objects = append(objects, c.Object)
	}
	for i, object := range objects {
		objects[i] = decodeTree(t, []byte(jsonText(object)))
	}
	return slices.DeleteFunc(objects, func(object tree) bool { return objection(t, kind, object) != nil })
}

// changed returns a CRD that a server takes, with one or two changes of its schema.
func (d schemas) changed(t *testing.T, before []byte) []byte {
	for {
		crd := decodeTree(t, before)
		version := crd["spec"].(tree)["versions"].([]any)[0].(tree)
		root := version["schema"].(tree)["openAPIV3Schema"].(tree)
		for range 1 + d.IntN(2) {
			places := schemasIn(root)
			d.change(places[d.IntN(len(places))])
		}
		root["type"] = "object"
		delete(root, "x-kubernetes-int-or-string")
		after := []byte(jsonText(crd))
		var typed apiextensionsv1.CustomResourceDefinition
		if err := json.Unmarshal(after, &typed); err != nil {
			t.Fatal(err)
		}
		refusals, err := crdschema.Refusals(&typed)
		if err == nil && len(refusals) == 0 && !reflect.DeepEqual(decodeTree(t, after), decodeTree(t, before)) {
			return after
		}
	}
}

// schemasIn returns a schema and all below it.
func schemasIn(s tree) []tree {
	all := []tree{s}
	fields, _ := s["properties"].(tree)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, schemasIn(fields[key].(tree))...)
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if element, ok := s[key].(tree); ok {
			all = append(all, schemasIn(element)...)
		}
	}
	return all
}

func (d schemas) change(s tree) {
	fields, isStruct := s["properties"].(tree)
	key, keywords := awkwardKeys[d.IntN(len(awkwardKeys))], slices.Sorted(maps.Keys(s))
	if known := slices.Sorted(maps.Keys(fields)); len(known) > 0 && d.IntN(2) == 0 {
		key = known[d.IntN(len(known))]
	}
	switch n := d.IntN(10); {
	case n < 3 && len(keywords) > 0:
		delete(s, keywords[d.IntN(len(keywords))])
	case n < 4 && isStruct:
		delete(fields, key)
	case n < 6 && isStruct:
		fields[key] = d.any(1)
	default:
		maps.Copy(s, d.keywords(s, key))
	}
}

// keywords returns some that may fit a schema. key is that of a field.
func (d schemas) keywords(s tree, key string) tree {
	rule := func(text string) tree { return tree{"x-kubernetes-validations": []any{tree{"rule": text}}} }
	n := d.IntN(4)
	choices := []tree{
		{"nullable": true}, {"x-kubernetes-preserve-unknown-fields": true},
		{"type": nil, "x-kubernetes-preserve-unknown-fields": true}, {"type": nil, "x-kubernetes-int-or-string": true},
	}
	switch s["type"] {
	case "string":
		choices = append(choices, tree{"minLength": n}, tree{"maxLength": 3 * n}, tree{"default": "a"}, tree{"pattern": "^[a-z]*$"},
			tree{"enum": []any{"", "a", "keep", "*"}[:n+1]}, tree{"format": "byte"}, rule("self != ''"))
	case "integer", "number":
		choices = append(choices, tree{"minimum": n - 1}, tree{"maximum": 100 * n}, tree{"exclusiveMinimum": true}, tree{"type": "number"},
			tree{"type": "integer"}, tree{"format": "int32"}, tree{"default": n}, tree{"allOf": []any{tree{"maximum": n}}})
	case "array":
		choices = append(choices, tree{"minItems": n}, tree{"maxItems": n}, tree{"x-kubernetes-list-type": "set"}, tree{"default": []any{}})
	case "object":
		choices = append(choices, tree{"required": []any{key}}, tree{"minProperties": n}, tree{"maxProperties": n + 1},
			tree{"additionalProperties": true}, tree{"additionalProperties": d.leaf()}, tree{"x-kubernetes-embedded-resource": true},
			tree{"default": tree{}}, tree{"not": tree{"required": []any{key}}}, rule("has(self."+key+")"), rule("!has(self."+key+")"))
	}
	return choices[d.IntN(len(choices))]
}
