// Package configcheck reads ctrlgen.yaml for the generator: with positions, and with an error for each fault.
package configcheck

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/yamlnode"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Parse decodes a configuration file strictly, and reports every unknown key and wrong value.
func Parse(filename string, data []byte, diags *diag.List) config.Config {
	var cfg config.Config
	f := format{filename: filename, diags: diags}
	roots, syntax := yamlnode.Parse(data)
	seen := false
	for _, root := range roots {
		switch {
		case yamlnode.IsNull(root):
		case seen:
			diags.Errorf(f.pos(root), "a second YAML document").Fix("remove the --- line above it")
		default:
			seen = true
			f.decode(root, reflect.ValueOf(&cfg).Elem(), config.FileName)
		}
	}
	if syntax != nil {
		diags.Errorf(diag.Position{Filename: filename, Line: syntax.Line}, "%s", syntax.Message).Fix("fix the YAML syntax")
		return cfg
	}
	validate(cfg, diags)
	return cfg
}

// format is the [yamlnode.Format] of ctrlgen.yaml, in which every fault is an error.
type format struct {
	filename string
	diags    *diag.List
}

func (f format) decode(n *yaml.Node, into reflect.Value, name string) {
	yamlnode.Decoder{Format: f, Tag: "yaml", Fields: map[reflect.Type]map[string]int{}}.Decode(n, into, name)
}

func (f format) pos(n *yaml.Node) diag.Position {
	return diag.Position{Filename: f.filename, Line: n.Line, Column: n.Column}
}

// Custom fills a Text. It also gives a struct's field of type diag.Position the position of its mapping, and reports
// the empty items of a list, and a length whose 0 would later look like no setting.
func (f format) Custom(n *yaml.Node, into reflect.Value, name string) bool {
	switch {
	case into.Type() == reflect.TypeFor[config.Text]():
		if n.Kind == yaml.ScalarNode {
			into.Set(reflect.ValueOf(config.Text{Value: n.Value, Pos: f.pos(n)}))
		} else {
			f.Mismatch(n, name, yamlnode.String)
		}
		return true
	case name == "maxDescriptionLength":
		var length int
		if n.Decode(&length) == nil && length < 1 {
			f.diags.Errorf(f.pos(n), "%s must be at least 1", name).
				Fix("to drop all descriptions, write `descriptions: none`; to cut none, remove this key")
			return true
		}
	case into.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		for field, value := range into.Fields() {
			if field.Type == reflect.TypeFor[diag.Position]() {
				value.Set(reflect.ValueOf(f.pos(n)))
			}
		}
	case into.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if yamlnode.IsNull(item) {
				f.diags.Errorf(f.pos(item), "%s has an empty item", name).Fix("give it a value, or remove it")
			}
		}
	}
	return false
}

func (f format) Entries(n *yaml.Node) (entries []yamlnode.Entry) {
	seen := map[string]*yaml.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if first := seen[key.Value]; first != nil {
			f.diags.Errorf(f.pos(key), "key %q is already set on line %d", key.Value, first.Line).Fix("merge the two")
			continue
		}
		seen[key.Value] = key
		entries = append(entries, yamlnode.Entry{Key: key, Value: n.Content[i+1]})
	}
	return entries
}

func (f format) MapKey(n *yaml.Node, into reflect.Value) { f.decode(n, into, "a key") }

func (f format) UnknownKey(key *yaml.Node, known []string) {
	f.diags.Errorf(f.pos(key), "unknown key %q", key.Value).Fix("%s", keyRemedy(key.Value, known))
}

func (f format) Mismatch(n *yaml.Node, name string, want yamlnode.Shape) {
	key := strings.TrimPrefix(name, yamlnode.ItemOf)
	what, example := string(want), ""
	switch want {
	case yamlnode.Mapping:
		example = "key: value"
	case yamlnode.List:
		example = key + ": [first, second]"
	case yamlnode.String:
		what, example = "a single value", key+": value"
	default:
		f.diags.Errorf(f.pos(n), "wrong value for %s", name).Fix("use %s", want)
		return
	}
	f.diags.Errorf(f.pos(n), "%s must be %s", name, what).Fix("write it as `%s`", example)
}

// keyRemedy also finds a key that is spelt well but stands at the wrong level.
func keyRemedy(key string, siblings []string) string {
	if near := diag.Closest(key, siblings); near == "" || diag.Distance(key, near) > 1 {
		if path := findKey(reflect.TypeFor[config.Config](), key); path == key {
			return "it belongs at the top level: remove its indentation"
		} else if path != "" {
			return "did you mean " + path + "?"
		}
	}
	return diag.Choose(key, siblings)
}

// findKey returns the path of a key, at the top level or one below, or "".
func findKey(t reflect.Type, key string) (path string) {
	for field := range t.Fields() {
		name := field.Tag.Get("yaml")
		if name == key {
			return name
		}
		if name != "" && path == "" && field.Type.Kind() == reflect.Struct && findKey(field.Type, key) != "" {
			path = name + "." + key
		}
	}
	return path
}
