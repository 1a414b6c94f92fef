package fields

import (
	"encoding"
	stdjson "encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// Explicit returns the JSON tree of value, less the fields that nobody set: those that are nil,
// and those that are no pointer and hold their zero value. Items of lists and maps all stay.
//
// A field without omitempty is one that a CRD requires, so it stays, unless value's type is
// built in: the server reads those into the same Go type, where absent means zero.
func Explicit(value any) (any, error) {
	return explicit(value, pruner{keepRequired: value != nil && !isBuiltIn(reflect.TypeOf(value))})
}

// NonZero is Explicit for a value that is to be read into a Go type.
func NonZero(value any) (any, error) { return explicit(value, pruner{}) }

func explicit(value any, p pruner) (tree any, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &tree); err != nil {
		return nil, err
	}
	p.prune(reflect.ValueOf(value), tree)
	return tree, nil
}

func isBuiltIn(t reflect.Type) bool {
	modules := []string{"k8s.io/api/", "k8s.io/apimachinery/", "k8s.io/apiextensions-apiserver/", "k8s.io/kube-aggregator/"}
	for t.Name() == "" && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Map || isList(t)) {
		t = t.Elem()
	}
	return slices.ContainsFunc(modules, func(module string) bool { return strings.HasPrefix(t.PkgPath(), module) })
}

// marshalsItself reports whether the JSON of a type need not follow its fields.
func marshalsItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[stdjson.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func isObject(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[runtime.Object]())
}

type pruner struct{ keepRequired bool }

// prune removes what nobody set from tree, which is the JSON of v.
func (p pruner) prune(v reflect.Value, tree any) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || marshalsItself(v.Type()) {
		return
	}
	switch tree := tree.(type) {
	case []any:
		if !isList(v.Type()) || v.Len() != len(tree) {
			return // Find and the encoder differ on which of two embedded fields has the name
		}
		for i, item := range tree {
			p.prune(v.Index(i), item)
		}
	case map[string]any:
		if v.Kind() == reflect.Struct {
			p.pruneStruct(v, tree)
		}
		if v.Kind() != reflect.Map {
			return
		}
		for key, item := range v.Seq2() {
			if key.Kind() == reflect.String {
				p.prune(item, tree[key.String()])
			}
		}
	}
}

func (p pruner) pruneStruct(v reflect.Value, object map[string]any) {
	for name, member := range object {
		field, ok := Find(v.Type(), name)
		if !ok {
			continue
		}
		value, err := v.FieldByIndexErr(field.Index)
		if err != nil {
			continue
		}
		p.prune(value, member)
		// The spec of a custom object carries its required fields and its defaults, whatever its tag.
		isSpec := p.keepRequired && name == "spec" && member != nil && isObject(v.Type())
		if !isSpec && p.isUnset(field, value, member) {
			delete(object, name)
		}
	}
}

// isUnset takes a struct's field, its value, and what is left of its JSON.
func (p pruner) isUnset(field reflect.StructField, value reflect.Value, member any) bool {
	options := strings.Split(field.Tag.Get("json"), ",")[1:]
	optional := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
	object, hasMembers := member.(map[string]any)
	switch {
	case member == nil:
		return true
	case value.Kind() == reflect.Struct && hasMembers:
		// One that is required stays even if it is built in: an empty selector selects everything.
		return optional && (len(object) == 0 || value.IsZero())
	default:
		return value.IsZero() && (optional || !p.keepRequired)
	}
}
