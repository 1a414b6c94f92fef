// Package fields reaches into Go values by their JSON names, so that the
// runtime needs no generated accessors.
package fields

import (
	"reflect"
	"strings"
)

// Deref strips the pointers off a type.
func Deref(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// Find returns the field of the struct t, or of one inlined in it, whose JSON
// name is name. Its Index is relative to t.
func Find(t reflect.Type, name string) (reflect.StructField, bool) {
	t = Deref(t)
	if t.Kind() != reflect.Struct {
		return reflect.StructField{}, false
	}
	var inlined []reflect.StructField
	for i := range t.NumField() {
		field := t.Field(i)
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case tag == "" && field.Anonymous && Deref(field.Type) != t:
			inlined = append(inlined, field)
		case field.IsExported() && (tag == name || tag == "" && field.Name == name):
			return field, true
		}
	}
	for _, outer := range inlined {
		if field, ok := Find(outer.Type, name); ok {
			field.Index = append([]int{outer.Index[0]}, field.Index...)
			return field, true
		}
	}
	return reflect.StructField{}, false
}
