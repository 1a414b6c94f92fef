package history

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// layout is what a comparison needs to know of a Go type.
type layout struct {
	scalar  bool
	members []member
}

// member is a field of a struct, with its name in JSON. An embedded struct that is inlined has none.
type member struct {
	index int
	name  string
}

// layouts holds the layout of each reflect.Type that has been compared. Like the types, it never changes, and is the process's.
var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{scalar: isScalar(t)}
	if t.Kind() == reflect.Struct {
		l.members = membersOf(t)
	}
	layouts.Store(t, l)
	return l
}

func membersOf(t reflect.Type) (members []member) {
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		embedded := name == "" && field.Anonymous
		switch {
		case name == "-":
		case embedded && field.Type.Kind() == reflect.Struct:
			members = append(members, member{index: i})
		case !field.IsExported():
		case embedded && field.Type.Kind() == reflect.Pointer:
			members = append(members, member{index: i})
		case name == "":
			members = append(members, member{i, field.Name})
		default:
			members = append(members, member{i, name})
		}
	}
	return members
}

// isScalar reports whether a type has no parts that a path can name: a time, a quantity or bytes.
func isScalar(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) ||
		t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 ||
		t.Kind() == reflect.Map && t.Key().Kind() != reflect.String
}
