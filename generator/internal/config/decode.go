package config

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

var yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Parse decodes a configuration file strictly, and reports every unknown key and wrong value.
func Parse(filename string, data []byte, diags *diag.List) Config {
	var cfg Config
	d := decoder{filename: filename, diags: diags}
	stream := yaml.NewDecoder(bytes.NewReader(data))
	for seen := false; ; {
		var doc yaml.Node
		err := stream.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF):
			cfg.validate(diags)
			return cfg
		case err != nil:
			pos := diag.Position{Filename: filename, Line: 1}
			if m := yamlLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
				pos.Line, _ = strconv.Atoi(m[1])
			}
			diags.Errorf(pos, "%s", yamlLine.ReplaceAllString(err.Error(), "")).Fix("mend the YAML syntax")
			return cfg
		case len(doc.Content) == 0 || doc.Content[0].Tag == "!!null":
		case seen:
			diags.Errorf(d.pos(doc.Content[0]), "a second YAML document").Fix("remove the --- line above it")
		default:
			seen = true
			d.decode(doc.Content[0], reflect.ValueOf(&cfg).Elem(), FileName)
		}
	}
}

// decoder fills structs, slices, maps with string or Text keys, pointers, Text and scalars.
// A struct's untagged field of type diag.Position receives the position of its mapping.
type decoder struct {
	filename string
	diags    *diag.List
}

func (d decoder) pos(n *yaml.Node) diag.Position {
	return diag.Position{Filename: d.filename, Line: n.Line, Column: n.Column}
}

func (d decoder) decode(n *yaml.Node, into reflect.Value, key string) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Tag == "!!null" {
		return
	}
	switch {
	case into.Type() == reflect.TypeFor[Text]():
		if d.expect(n, yaml.ScalarNode, key, "a single value", key+": value") {
			into.Set(reflect.ValueOf(Text{Value: n.Value, Pos: d.pos(n)}))
		}
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(n, into.Elem(), key)
	case into.Kind() == reflect.Slice:
		if d.expect(n, yaml.SequenceNode, key, "a list", key+": [first, second]") {
			into.Set(reflect.MakeSlice(into.Type(), len(n.Content), len(n.Content)))
			for i, item := range n.Content {
				if item.Tag == "!!null" {
					d.diags.Errorf(d.pos(item), "%s has an empty item", key).Fix("give it a value, or remove it")
				}
				d.decode(item, into.Index(i), "an item of "+key)
			}
		}
	case into.Kind() == reflect.Struct, into.Kind() == reflect.Map:
		if d.expect(n, yaml.MappingNode, key, "a mapping", "key: value") {
			d.mapping(n, into)
		}
	default:
		if n.Decode(into.Addr().Interface()) != nil {
			want := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.String: "a single value"}[into.Kind()]
			if want == "" {
				want = "a whole number"
			}
			d.diags.Errorf(d.pos(n), "wrong value for %s", key).Fix("use %s", want)
		}
	}
}

func (d decoder) expect(n *yaml.Node, kind yaml.Kind, key, what, example string) bool {
	if n.Kind != kind {
		d.diags.Errorf(d.pos(n), "%s must be %s", key, what).Fix("write it as `%s`", strings.TrimPrefix(example, "an item of "))
	}
	return n.Kind == kind
}

func (d decoder) mapping(n *yaml.Node, into reflect.Value) {
	fields := map[string]reflect.Value{}
	var names []string
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
	} else {
		for field, value := range into.Fields() {
			if name := field.Tag.Get("yaml"); name != "" && name != "-" {
				fields[name] = value
				names = append(names, name)
			} else if field.Type == reflect.TypeFor[diag.Position]() {
				value.Set(reflect.ValueOf(d.pos(n)))
			}
		}
	}
	seen := map[string]*yaml.Node{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if first := seen[key.Value]; first != nil {
			d.diags.Errorf(d.pos(key), "key %q is already set on line %d", key.Value, first.Line).Fix("merge the two")
			continue
		}
		seen[key.Value] = key
		if into.Kind() == reflect.Map {
			k, v := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
			d.decode(key, k, "a key")
			d.decode(value, v, key.Value)
			into.SetMapIndex(k, v)
		} else if field, ok := fields[key.Value]; ok {
			d.decode(value, field, key.Value)
		} else {
			d.diags.Errorf(d.pos(key), "unknown key %q", key.Value).Fix("%s", keyRemedy(key.Value, names))
		}
	}
}

// keyRemedy also finds a key that is spelt well but stands at the wrong level.
func keyRemedy(key string, siblings []string) string {
	if near := diag.Closest(key, siblings); near == "" || diag.Distance(key, near) > 1 {
		if path := findKey(reflect.TypeFor[Config](), key); path == key {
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
