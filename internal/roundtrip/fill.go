package roundtrip

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
)

// Filled returns cases made from the schema: the smallest object, one with every field at its zero value, one with
// every field set, and count random ones. Values have the schema's types, but need not meet its other rules.
func (k Kind) Filled(seed uint64, count int) ([]Case, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	fillers := []filler{{Rand: random, zero: 1}, {Rand: random, present: 1, zero: 1}, {Rand: random, present: 1}}
	for range count {
		fillers = append(fillers, filler{Rand: random, present: 0.7, zero: 0.3})
	}
	cases := make([]Case, len(fillers))
	for i, f := range fillers {
		object := k.named(f.object(k.Schema, false))
		var err error
		cases[i], err = k.Case(fmt.Sprintf("%s %s, filled object %d", k.APIVersion, k.Kind, i), object)
		if err != nil {
			return nil, err
		}
	}
	return cases, nil
}

type filler struct {
	*rand.Rand
	// present is the chance that an optional field is there, and zero that a value is its type's zero.
	present, zero float64
	// valid is true if scalars are to meet their rules.
	valid bool
}

func (f filler) chance(p float64) bool { return f.Float64() < p }

// pick returns the first choice, which is the zero value, or one of the others.
func (f filler) pick(choices ...any) any {
	if f.chance(f.zero) {
		return choices[0]
	}
	return choices[1+f.IntN(len(choices)-1)]
}

func (f filler) value(s *structuralschema.Structural, preserved bool) any {
	value := f.candidate(s, preserved)
	if !f.valid || s.Type == "object" || s.Type == "array" {
		return value
	}
	// A schema that takes none of these shows as a refusal of the whole object.
	validator := validation.NewSchemaValidatorFromOpenAPI(s.ToKubeOpenAPI())
	for try := 0; try < 100 && !validator.Validate(value).IsValid(); try++ {
		value = f.candidate(s, preserved)
	}
	return value
}

func (f filler) candidate(s *structuralschema.Structural, preserved bool) any {
	rules := s.ValueValidation
	if rules == nil {
		rules = &structuralschema.ValueValidation{}
	}
	switch {
	case s.Nullable && f.chance(f.zero*0.7):
		return nil
	case len(rules.Enum) > 0:
		if member := rules.Enum[f.IntN(len(rules.Enum))].Object; member != nil {
			return runtime.DeepCopyJSONValue(member)
		}
	}
	switch {
	case isQuantity(s):
		return f.pick(int64(0), "1000m", "1.5Gi", "12e6", int64(math.MaxInt64))
	case s.XIntOrString:
		return f.pick(int64(0), "", "80", "25%", int64(8080), int64(1)<<40)
	}
	switch s.Type {
	case "object":
		return f.object(s, preserved)
	case "array":
		return f.list(s, preserved || s.XPreserveUnknownFields)
	case "boolean":
		return f.pick(false, true)
	case "number":
		return f.pick(int64(0), 0.1, -1.5e-9, 1e300, int64(7), int64(1)<<53+1)
	case "integer":
		if ends := wholeEnds(rules); len(ends) > 0 && f.chance((1-f.zero)/2) {
			return ends[f.IntN(len(ends))]
		}
		if rules.Format == "int32" {
			return f.pick(int64(0), int64(math.MinInt32), int64(math.MaxInt32))
		}
		return f.pick(int64(0), int64(1)<<53+1, int64(math.MinInt64), int64(math.MaxInt64))
	case "string":
		return f.text(rules)
	}
	return f.anything()
}

// wholeEnds returns the least and the greatest integer that bounds allow, if those are integers.
func wholeEnds(rules *structuralschema.ValueValidation) []int64 {
	var ends []int64
	if isWhole(rules.Minimum) {
		least := int64(*rules.Minimum)
		if rules.ExclusiveMinimum {
			least++
		}
		ends = append(ends, least)
	}
	if isWhole(rules.Maximum) {
		greatest := int64(*rules.Maximum)
		if rules.ExclusiveMaximum {
			greatest--
		}
		ends = append(ends, greatest)
	}
	return ends
}

func isWhole(n *float64) bool { return n != nil && *n == math.Trunc(*n) && math.Abs(*n) <= 1<<53 }

func (f filler) text(rules *structuralschema.ValueValidation) any {
	switch strings.ReplaceAll(rules.Format, "-", "") {
	case "datetime":
		return f.pick("1970-01-01T00:00:00Z", "2031-05-06T07:08:09Z", "2031-05-06T07:08:09.123456789+05:30")
	case "byte":
		return f.pick("", "AAEC/w==", "QR==")
	}
	return f.pick("", "text", "0", "null", "<é\u2028\"\\\n😀>")
}

func (f filler) anything() any {
	return f.pick(map[string]any{}, false, "", int64(math.MaxInt64), 0.25, []any{},
		map[string]any{"big": int64(1)<<53 + 1, "null": nil, "list": []any{nil, map[string]any{}, int64(0)}})
}

func (f filler) object(s *structuralschema.Structural, preserved bool) map[string]any {
	object := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		if s.ValueValidation != nil && slices.Contains(s.ValueValidation.Required, key) || f.chance(f.present) {
			object[key] = f.value(new(s.Properties[key]), false)
		}
	}
	// Pruning decides which of these stay. The second differs from a declared key only in case.
	extra := []string{"undeclared/key"}
	if keys := slices.Sorted(maps.Keys(s.Properties)); len(keys) > 0 {
		extra = append(extra, strings.ToUpper(keys[0]))
	}
	for _, key := range extra {
		_, declared := s.Properties[key]
		switch values := s.AdditionalProperties; {
		case declared || f.chance(f.zero):
		case values != nil && values.Structural != nil:
			object[key] = f.value(values.Structural, false)
		case values != nil && !values.Bool:
		case (preserved || s.XPreserveUnknownFields) && f.chance(0.2):
			object[key] = nil
		default:
			object[key] = f.anything()
		}
	}
	if s.XEmbeddedResource {
		object["apiVersion"], object["kind"] = "v1", "ConfigMap"
		delete(object, "metadata")
		if f.chance(f.present) {
			object["metadata"] = f.pick(map[string]any{}, map[string]any{
				"name":        "inner",
				"annotations": map[string]any{"a": ""},
				"finalizers":  []any{fmt.Sprint("example.com/", f.IntN(3))},
			})
		}
	}
	return object
}

func (f filler) list(s *structuralschema.Structural, preserved bool) []any {
	// With every field at zero, an item shows more than an empty list.
	if f.chance(f.zero) && (f.present < 1 || s.Items.Type != "object") {
		return []any{}
	}
	items := []any{f.value(s.Items, preserved)}
	if item, ok := items[0].(map[string]any); ok {
		for _, key := range s.XListMapKeys {
			if item[key] == nil {
				item[key] = filler{Rand: f.Rand, present: 1, valid: f.valid}.value(new(s.Items.Properties[key]), false)
			}
		}
	}
	// A second item could repeat a key, and doubles the size at each level.
	if (s.XListType == nil || *s.XListType == "atomic") && len(s.Items.Properties) < 4 && f.chance(0.5) {
		items = append(items, f.value(s.Items, preserved))
	}
	return items
}
