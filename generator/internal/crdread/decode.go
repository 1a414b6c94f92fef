package crdread

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/yamlnode"
)

// decoder is the [yamlnode.Format] of the apiextensions types of either version. Going through JSON would lose the
// positions, and those types' own UnmarshalJSON methods scan a schema again at each level.
type decoder struct {
	*reader
	fields map[reflect.Type]map[string]int
}

func (d decoder) decode(n *yaml.Node, into reflect.Value, name string) {
	yamlnode.Decoder{Format: d, Tag: "json", Fields: d.fields}.Decode(n, into, name)
}

// Custom fills the types that have a JSON form of their own. They go by name, since each version has its own.
func (d decoder) Custom(n *yaml.Node, into reflect.Value, name string) bool {
	if into.Kind() == reflect.Slice {
		// A CA bundle, the only byte slice, is left out: it is often a placeholder.
		return into.Type().Elem().Kind() == reflect.Uint8
	}
	switch into.Type().Name() {
	case "JSON":
		raw, _ := json.Marshal(d.value(n)) // value returns only what JSON can hold.
		into.FieldByName("Raw").SetBytes(raw)
	case "JSONSchemaPropsOrBool":
		allows, isBool := yamlnode.Bool(n)
		into.FieldByName("Allows").SetBool(allows || !isBool)
		if !isBool {
			d.decode(n, into.FieldByName("Schema"), name)
		}
	case "JSONSchemaPropsOrArray", "JSONSchemaPropsOrStringArray":
		// Each holds a schema, then a list.
		if n.Kind == yaml.SequenceNode {
			d.decode(n, into.Field(1), name)
		} else {
			d.decode(n, into.Field(0), name)
		}
	default:
		return false
	}
	return true
}

func (d decoder) UnknownKey(key *yaml.Node, known []string) {
	remedy := "remove it"
	if near := diag.Closest(key.Value, known); near != "" {
		remedy = "did you mean " + near + "?"
	}
	d.diags.Warnf(d.pos(key), "unknown key %q is ignored, and kubectl refuses it", key.Value).Fix("%s", remedy)
}

func (d decoder) Mismatch(n *yaml.Node, name string, want yamlnode.Shape) {
	switch {
	case strings.Contains(n.Value, "{{"):
		d.template(d.pos(n))
	case n.Kind == yaml.ScalarNode:
		d.errorf(d.pos(n), "%s must be %s, not the text %q", name, want, n.Value).Fix("fix the value, or remove its quotes")
	default:
		d.errorf(d.pos(n), "%s must be %s", name, want).Fix("check the indentation")
	}
}

func (d decoder) Entries(n *yaml.Node) []yamlnode.Entry { return d.mapping(n) }

// mapping returns the entries that count, and reports a key that is given two different values.
func (d decoder) mapping(n *yaml.Node) []yamlnode.Entry {
	out := make([]yamlnode.Entry, 0, len(n.Content)/2)
	seen := map[string]entry{}
	for e := range entries(n) {
		first, repeated := seen[e.key.Value]
		switch {
		case e.key.Kind != yaml.ScalarNode:
			d.Mismatch(e.key, "a key", yamlnode.String)
		case !repeated:
			seen[e.key.Value] = e
			out = append(out, yamlnode.Entry{Key: e.key, Value: e.value})
		case !e.merged && !equalNodes(first.value, e.value):
			d.errorf(d.pos(e.key), "key %q has another value on line %d", e.key.Value, first.key.Line).
				Fix("keep one of the two; between documents, put a line of ---")
		}
	}
	return out
}

// MapKey takes a name as it is written, and warns where kubectl would send something else.
func (d decoder) MapKey(n *yaml.Node, into reflect.Value) {
	if value, ok := yamlnode.Bool(n); ok && n.Value != strconv.FormatBool(value) {
		d.diags.Warnf(d.pos(n), "kubectl reads the unquoted %s as %t; ctrlgen takes it as written", n.Value, value).
			Fix("write it as %q", n.Value)
	}
	into.SetString(n.Value)
}

// value returns a default, an example or a member of an enum as JSON data.
func (d decoder) value(n *yaml.Node) any {
	n = yamlnode.Resolve(n)
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, e := range d.mapping(n) {
			object[e.Key.Value] = d.value(e.Value)
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = d.value(item)
		}
		return list
	}
	if value, ok := yamlnode.Bool(n); ok {
		return value
	}
	var value any
	isText := !slices.Contains([]string{"!!null", "!!int", "!!float"}, n.ShortTag())
	if isText || n.Decode(&value) != nil {
		return n.Value
	}
	if f, ok := value.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return n.Value
	}
	return value
}
