// Package fields reaches into Go values by their JSON names, so that the
// runtime needs no generated accessors.
package fields

import (
	"reflect"
	"strings"
	"time"
	"unsafe"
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
	for field := range t.Fields() {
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

// Clone returns a deep copy of a value that has no cycle. It is for types with
// no DeepCopy method, and copies unexported fields too.
func Clone[T any](value T) T {
	unshare(reflect.ValueOf(&value).Elem())
	return value
}

// unshare replaces all that the addressable v refers to with copies.
func unshare(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(copyOf(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(copyOf(v.Elem()))
		}
	case reflect.Slice:
		if v.IsNil() {
			return
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case reflect.Map:
		if !v.IsNil() {
			clone := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				clone.SetMapIndex(key, copyOf(value))
			}
			v.Set(clone)
		}
	case reflect.Struct:
		if immutable(v.Type()) {
			return
		}
		for i := range v.NumField() {
			field := v.Field(i)
			unshare(reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem())
		}
	}
}

// immutable reports whether t is a value whose pointers are compared by identity.
func immutable(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Time]() || t.PkgPath() == "unique"
}

func copyOf(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	unshare(clone)
	return clone
}
