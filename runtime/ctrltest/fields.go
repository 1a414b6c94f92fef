package ctrltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/internal/crschema"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// field is a value within an object.
type field struct {
	// name is as in .spec.ports[0].name, and path the same with "[]" for each item of a list or a map.
	name   string
	path   []string
	schema *structural.Structural
	value  any
	set    func(any)
}

// isLeaf is also true of an object whose schema describes no part, such as a RawExtension.
func (f field) isLeaf() bool { return len(partsOf(f.schema)) == 0 }

// partsOf returns the schemas of a value's parts, by their step in a path.
func partsOf(schema *structural.Structural) map[string]structural.Structural {
	if schema.Items != nil {
		return map[string]structural.Structural{"[]": *schema.Items}
	}
	if values := schema.AdditionalProperties; values != nil && values.Structural != nil {
		return map[string]structural.Structural{"[]": *values.Structural}
	}
	return schema.Properties
}

// pathName is as in .spec.ports[].name.
func pathName(path []string) string {
	return strings.ReplaceAll("."+strings.Join(path, "."), ".[]", "[]")
}

// unchecked are the fields that no conversion's test looks at.
var unchecked = []string{".apiVersion", ".kind", ".metadata", ".status." + admission.StatusLeftovers}

// fieldsNotIn names the outermost fields of a schema that are not in a set of path names. The schema is at path.
func fieldsNotIn(seen sets.Set[string], schema *structural.Structural, path ...string) (names []string) {
	parts := partsOf(schema)
	for _, step := range slices.Sorted(maps.Keys(parts)) {
		part, path := parts[step], append(slices.Clip(path), step)
		switch name := pathName(path); {
		case seen.Has(name):
			names = append(names, fieldsNotIn(seen, &part, path...)...)
		case !slices.Contains(unchecked, name):
			names = append(names, name)
		}
	}
	return names
}

// visit calls see for each field that a schema describes, but for the metadata and the leftovers of a conversion.
func visit(obj jsontree.Object, schema *structural.Structural, see func(field)) {
	field{schema: schema, value: obj}.visitParts(see)
}

func (f field) visitParts(see func(field)) {
	enter := func(name, step string, schema *structural.Structural, value any, set func(any)) {
		part := field{name: f.name + name, path: append(slices.Clip(f.path), step), schema: schema, value: value, set: set}
		if !slices.Contains(unchecked, part.name) {
			see(part)
			part.visitParts(see)
		}
	}
	switch value := f.value.(type) {
	case []any:
		for i := 0; i < len(value) && f.schema.Items != nil; i++ {
			enter(fmt.Sprintf("[%d]", i), "[]", f.schema.Items, value[i], func(item any) { value[i] = item })
		}
	case jsontree.Object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			set := func(member any) { value[key] = member }
			if property, ok := f.schema.Properties[key]; ok {
				enter("."+key, key, &property, value[key], set)
			} else if values := f.schema.AdditionalProperties; values != nil && values.Structural != nil {
				enter("."+key, "[]", values.Structural, value[key], set)
			}
		}
	}
}

// leavesOf returns the fields that have no parts, by name.
func leavesOf(obj jsontree.Object, schema *crschema.Schema) map[string]field {
	leaves := map[string]field{}
	visit(obj, schema.Structural, func(f field) {
		if f.isLeaf() {
			leaves[f.name] = f
		}
	})
	return leaves
}
