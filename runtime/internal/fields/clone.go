package fields

import (
	"reflect"
	"time"
	"unsafe"
)

// Clone returns a deep copy. It is for types with no DeepCopy method, and copies
// unexported fields too. What the value refers to twice, as in a cycle, is copied
// once. An error in a field of interface type is kept, so that errors.Is holds.
func Clone[T any](value T) T {
	root := reflect.ValueOf(&value).Elem()
	if root.Kind() == reflect.Interface && !root.IsNil() {
		root.Set(copies{}.of(root.Elem())) // even if it is an error
	} else {
		copies{}.unshare(root)
	}
	return value
}

// copies holds the copy of each pointer, slice and map that has been met.
type copies map[reference]reflect.Value

type reference struct {
	address unsafe.Pointer
	length  int
	of      reflect.Type
}

// of returns a copy of v.
func (c copies) of(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	c.unshare(clone)
	return clone
}

// unshare replaces all that the addressable v refers to with copies.
func (c copies) unshare(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if !v.IsNil() && !immutable(v.Type()) {
			v.Set(c.ofReference(v))
		}
	case reflect.Interface:
		switch v.Interface().(type) {
		case nil, error, reflect.Type:
		default:
			v.Set(c.of(v.Elem()))
		}
	case reflect.Array:
		for i := range v.Len() {
			c.unshare(v.Index(i))
		}
	case reflect.Struct:
		if immutable(v.Type()) {
			return
		}
		for i := range v.NumField() {
			field := v.Field(i)
			c.unshare(reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem())
		}
	}
}

// ofReference notes each copy before it fills it, for the content may lead back to v.
func (c copies) ofReference(v reflect.Value) reflect.Value {
	key := reference{address: v.UnsafePointer(), of: v.Type()}
	if v.Kind() == reflect.Slice {
		key.length = v.Len()
	}
	clone, met := c[key]
	if met {
		return clone
	}
	switch v.Kind() {
	case reflect.Pointer:
		clone = reflect.New(v.Type().Elem())
		c[key] = clone
		clone.Elem().Set(v.Elem())
		c.unshare(clone.Elem())
	case reflect.Slice:
		clone = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		c[key] = clone
		reflect.Copy(clone, v)
		for i := range clone.Len() {
			c.unshare(clone.Index(i))
		}
	default:
		clone = reflect.MakeMapWithSize(v.Type(), v.Len())
		c[key] = clone
		for name, value := range v.Seq2() {
			clone.SetMapIndex(name, c.of(value))
		}
	}
	return clone
}

// immutable reports whether t is a value whose pointers are compared by identity.
func immutable(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Time]() || t == reflect.TypeFor[*time.Location]() || t.PkgPath() == "unique"
}
