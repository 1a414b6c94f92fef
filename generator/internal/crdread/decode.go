package crdread

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// decoder fills the apiextensions types of either version straight from nodes. Going through JSON would lose the
// positions, and those types' own UnmarshalJSON methods scan a schema again at each level.
type decoder struct {
	*reader
	fields map[reflect.Type]map[string]int
}

func (d decoder) decode(n *yaml.Node, into reflect.Value, key string) {
	if n = resolve(n); isNull(n) {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(n, into.Elem(), key)
	case reflect.Struct:
		d.structure(n, into, key)
	case reflect.Map:
		if d.expect(n, n.Kind == yaml.MappingNode, key, "a mapping") && len(n.Content) > 0 {
			into.Set(reflect.MakeMap(into.Type()))
			for _, e := range d.mapping(n) {
				value := reflect.New(into.Type().Elem()).Elem()
				d.decode(e.value, value, e.key.Value)
				into.SetMapIndex(reflect.ValueOf(d.text(e.key)), value)
			}
		}
	case reflect.Slice:
		// A CA bundle, the only byte slice, is often a placeholder.
		if into.Type().Elem().Kind() != reflect.Uint8 && d.expect(n, n.Kind == yaml.SequenceNode, key, "a list") && len(n.Content) > 0 {
			into.Set(reflect.MakeSlice(into.Type(), len(n.Content), len(n.Content)))
			for i, item := range n.Content {
				d.decode(item, into.Index(i), "an item of "+key)
			}
		}
	case reflect.String:
		if d.expect(n, n.Kind == yaml.ScalarNode, key, "a string") {
			into.SetString(n.Value)
		}
	case reflect.Bool:
		if value, ok := boolean(n); d.expect(n, ok, key, "true or false") {
			into.SetBool(value)
		}
	default:
		d.expect(n, n.Kind == yaml.ScalarNode && n.Decode(into.Addr().Interface()) == nil, key, "a number")
	}
}

func (d decoder) structure(n *yaml.Node, into reflect.Value, key string) {
	switch into.Type().Name() {
	case "JSON":
		raw, _ := json.Marshal(d.value(n)) // value returns only what JSON can hold.
		into.FieldByName("Raw").SetBytes(raw)
		return
	case "JSONSchemaPropsOrBool":
		allows, isBool := boolean(n)
		into.FieldByName("Allows").SetBool(allows || !isBool)
		if !isBool {
			d.decode(n, into.FieldByName("Schema"), key)
		}
		return
	case "JSONSchemaPropsOrArray", "JSONSchemaPropsOrStringArray":
		// Each holds a schema, then a list.
		if n.Kind == yaml.SequenceNode {
			d.decode(n, into.Field(1), key)
		} else {
			d.decode(n, into.Field(0), key)
		}
		return
	}
	if !d.expect(n, n.Kind == yaml.MappingNode, key, "a mapping") {
		return
	}
	fields := d.fieldsOf(into.Type())
	for _, e := range d.mapping(n) {
		if i, ok := fields[e.key.Value]; ok {
			d.decode(e.value, into.Field(i), e.key.Value)
			continue
		}
		remedy := "remove it"
		if near := diag.Closest(e.key.Value, slices.Collect(maps.Keys(fields))); near != "" {
			remedy = "did you mean " + near + "?"
		}
		d.diags.Warnf(d.pos(e.key), "unknown key %q is ignored, and kubectl refuses it", e.key.Value).Fix("%s", remedy)
	}
}

func (d decoder) fieldsOf(t reflect.Type) map[string]int {
	if d.fields[t] == nil {
		d.fields[t] = map[string]int{}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			d.fields[t][name] = field.Index[0]
		}
	}
	return d.fields[t]
}

func (d decoder) expect(n *yaml.Node, ok bool, key, what string) bool {
	switch {
	case ok:
	case strings.Contains(n.Value, "{{"):
		d.template(d.pos(n))
	case n.Kind == yaml.ScalarNode:
		d.errorf(d.pos(n), "%s must be %s, not the text %q", key, what, n.Value).Fix("mend the value, or remove its quotes")
	default:
		d.errorf(d.pos(n), "%s must be %s", key, what).Fix("check the indentation")
	}
	return ok
}

// mapping returns the entries that count, and reports a key that is given two different values.
func (d decoder) mapping(n *yaml.Node) []entry {
	out := make([]entry, 0, len(n.Content)/2)
	seen := map[string]entry{}
	for e := range entries(n) {
		first, repeated := seen[e.key.Value]
		switch {
		case !d.expect(e.key, e.key.Kind == yaml.ScalarNode, "a key", "a string"):
		case !repeated:
			seen[e.key.Value] = e
			out = append(out, e)
		case !e.merged && !equalNodes(first.value, e.value):
			d.errorf(d.pos(e.key), "key %q has another value on line %d", e.key.Value, first.key.Line).
				Fix("keep one of the two; between documents, put a line of ---")
		}
	}
	return out
}

// text returns a name or a word as written, and warns where kubectl would send something else.
func (d decoder) text(n *yaml.Node) string {
	if value, ok := boolean(n); ok && n.Value != strconv.FormatBool(value) {
		d.diags.Warnf(d.pos(n), "kubectl reads the unquoted %s as %t; ctrlgen takes it as written", n.Value, value).
			Fix("write it as %q", n.Value)
	}
	return n.Value
}

// value returns a default, an example or a member of an enum as JSON data.
func (d decoder) value(n *yaml.Node) any {
	switch n = resolve(n); n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, e := range d.mapping(n) {
			object[e.key.Value] = d.value(e.value)
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = d.value(item)
		}
		return list
	}
	if value, ok := boolean(n); ok {
		return value
	}
	var value any
	if tag := n.ShortTag(); tag != "!!null" && tag != "!!int" && tag != "!!float" || n.Decode(&value) != nil {
		return n.Value
	}
	if f, ok := value.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return n.Value
	}
	return value
}
