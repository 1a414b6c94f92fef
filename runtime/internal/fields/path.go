package fields

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ctrlgen/ctrlgen/internal/shared/fieldpath"
)

// Path leads from a value to strings inside it, through any lists on the way.
type Path []segment

type segment struct {
	name string
	// index is the struct field. It is nil for a map, where name is the key.
	index []int
	// all takes every value of a map.
	all bool
}

// Compile checks a path such as .spec.refs[].name or .metadata.labels['a/b']
// against a type.
func Compile(t reflect.Type, text string) (Path, error) {
	steps, err := fieldpath.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("path %q is not of the form .spec.items[].name", text)
	}
	var path Path
	for _, step := range steps {
		seg := segment{name: step.Key, all: step.All}
		if seg.all && isList(Deref(t)) {
			t = Deref(t).Elem()
			continue
		}
		t = elemOf(t)
		switch {
		case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
			t = t.Elem()
		case seg.all:
			return nil, fmt.Errorf("path %q: %v is neither a list nor a map", text, t)
		default:
			field, ok := Find(t, seg.name)
			if !ok {
				return nil, fmt.Errorf("path %q: %v has no field %q", text, t, seg.name)
			}
			seg.index, t = field.Index, field.Type
		}
		path = append(path, seg)
	}
	t = elemOf(t)
	if t.Kind() != reflect.String {
		return nil, fmt.Errorf("path %q leads to %v, not to a string", text, t)
	}
	return path, nil
}

func isList(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Array }

func elemOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || isList(t) {
		t = t.Elem()
	}
	return t
}

// Pairs calls yield for each string at the path names that is not empty, with
// the string at the path namespaces that lies in the same list item. That is
// empty if there is none, or if namespaces is nil.
func Pairs(root any, names, namespaces Path, yield func(namespace, name string)) {
	shared := 0
	for shared < min(len(names), len(namespaces)) && slices.Equal(names[shared].index, namespaces[shared].index) &&
		names[shared].name == namespaces[shared].name {
		shared++
	}
	walk(reflect.ValueOf(root), names[:shared], func(parent reflect.Value) {
		var found []string
		if namespaces != nil {
			walk(parent, namespaces[shared:], func(v reflect.Value) { found = append(found, v.String()) })
		}
		if found == nil {
			found = []string{""}
		}
		walk(parent, names[shared:], func(v reflect.Value) {
			for _, namespace := range found {
				if v.String() != "" {
					yield(namespace, v.String())
				}
			}
		})
	})
}

func walk(v reflect.Value, path Path, visit func(reflect.Value)) {
	switch {
	case !v.IsValid():
	case v.Kind() == reflect.Pointer:
		walk(v.Elem(), path, visit)
	case isList(v.Type()):
		for i := range v.Len() {
			walk(v.Index(i), path, visit)
		}
	case len(path) == 0:
		visit(v)
	case path[0].index != nil:
		if field, err := v.FieldByIndexErr(path[0].index); err == nil {
			walk(field, path[1:], visit)
		}
	case path[0].all:
		for _, value := range v.Seq2() {
			walk(value, path[1:], visit)
		}
	default:
		walk(v.MapIndex(reflect.ValueOf(path[0].name).Convert(v.Type().Key())), path[1:], visit)
	}
}
