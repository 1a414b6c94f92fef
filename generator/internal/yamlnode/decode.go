package yamlnode

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Shape is what a Go type needs of a node, in the words of a message.
type Shape string

// The shapes.
const (
	Mapping Shape = "a mapping"
	List    Shape = "a list"
	String  Shape = "a string"
	Boolean Shape = "true or false"
	Number  Shape = "a number"
)

// ItemOf is how messages name an item of a list. The key of the list follows it.
const ItemOf = "an item of "

// Entry is a key of a mapping with its value.
type Entry struct{ Key, Value *yaml.Node }

// Format is what differs between two kinds of file: the types with a form of their own, and how faults are reported.
// In each method, name is how a message refers to the node.
type Format interface {
	// Custom sees each value that is not null first, and returns true if there is nothing more to decode.
	Custom(n *yaml.Node, into reflect.Value, name string) bool
	// Entries returns the entries of a mapping that count, and reports repeated keys.
	Entries(n *yaml.Node) []Entry
	// MapKey fills the key of a Go map.
	MapKey(n *yaml.Node, into reflect.Value)
	// UnknownKey reports a key for which a struct has no field.
	UnknownKey(key *yaml.Node, known []string)
	// Mismatch reports a node of the wrong shape.
	Mismatch(n *yaml.Node, name string, want Shape)
}

// Decoder fills pointers, structs, maps, slices and scalars from nodes. It goes on after a fault, so that all are
// reported. A null, an empty mapping and an empty list leave the zero value. It is not safe for concurrent use.
type Decoder struct {
	Format Format
	// Tag is the struct tag that gives a field's key, such as "json". A field without it has no key.
	Tag string
	// Fields remembers, for each struct, the index of the field of each key. It must not be nil.
	Fields map[reflect.Type]map[string]int
}

// Decode fills into, which must be settable. name is how messages refer to the node.
func (d Decoder) Decode(n *yaml.Node, into reflect.Value, name string) {
	n = Resolve(n)
	if IsNull(n) || d.Format.Custom(n, into, name) {
		return
	}
	expect := func(want Shape, ok bool) bool {
		if !ok {
			d.Format.Mismatch(n, name, want)
		}
		return ok
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.Decode(n, into.Elem(), name)
	case reflect.Struct:
		if expect(Mapping, n.Kind == yaml.MappingNode) {
			d.decodeStruct(n, into)
		}
	case reflect.Map:
		if expect(Mapping, n.Kind == yaml.MappingNode) && len(n.Content) > 0 {
			d.decodeMap(n, into)
		}
	case reflect.Slice:
		if expect(List, n.Kind == yaml.SequenceNode) && len(n.Content) > 0 {
			into.Set(reflect.MakeSlice(into.Type(), len(n.Content), len(n.Content)))
			for i, item := range n.Content {
				d.Decode(item, into.Index(i), ItemOf+name)
			}
		}
	case reflect.String:
		if expect(String, n.Kind == yaml.ScalarNode) {
			into.SetString(n.Value)
		}
	case reflect.Bool:
		if value, ok := Bool(n); expect(Boolean, ok) {
			into.SetBool(value)
		}
	default:
		expect(Number, n.Kind == yaml.ScalarNode && n.Decode(into.Addr().Interface()) == nil)
	}
}

func (d Decoder) decodeMap(n *yaml.Node, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range d.Format.Entries(n) {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		d.Format.MapKey(e.Key, key)
		d.Decode(e.Value, value, e.Key.Value)
		into.SetMapIndex(key, value)
	}
}

func (d Decoder) decodeStruct(n *yaml.Node, into reflect.Value) {
	fields := d.fieldsOf(into.Type())
	for _, e := range d.Format.Entries(n) {
		if i, ok := fields[e.Key.Value]; ok {
			d.Decode(e.Value, into.Field(i), e.Key.Value)
		} else {
			d.Format.UnknownKey(e.Key, d.keysOf(into.Type()))
		}
	}
}

func (d Decoder) fieldsOf(t reflect.Type) map[string]int {
	if d.Fields[t] == nil {
		d.Fields[t] = map[string]int{}
		for field := range t.Fields() {
			if key := d.keyOf(field); key != "" {
				d.Fields[t][key] = field.Index[0]
			}
		}
	}
	return d.Fields[t]
}

// keysOf returns a struct's keys in the order of its fields.
func (d Decoder) keysOf(t reflect.Type) (keys []string) {
	for field := range t.Fields() {
		if key := d.keyOf(field); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d Decoder) keyOf(field reflect.StructField) string {
	if key, _, _ := strings.Cut(field.Tag.Get(d.Tag), ","); key != "-" {
		return key
	}
	return ""
}
