// Package jsonform is the part of the model that says what encoding/json makes of a Go type. The CRD, the apply
// configurations, the fake and the samples all read it, so they cannot disagree. A test holds it equal to encoding/json.
package jsonform

import (
	"go/types"
	"math"
	"slices"
)

// Kind is the sort of JSON that a type is written as.
type Kind int

// The kinds. A nil pointer, slice, map or interface is written as null, whatever its kind.
const (
	// Invalid is the kind of a type that does not type-check.
	Invalid Kind = iota
	// Unsupported is that of a func, a channel, a complex number, and a map whose keys cannot be written.
	Unsupported
	Bool
	Integer
	Float
	// Number is that of json.Number.
	Number
	String
	// Bytes is a string in base64.
	Bytes
	// List is that of any other slice, and of every array.
	List
	Map
	Struct
	Interface
	// Text is the string that a MarshalText method returns.
	Text
	// Custom is whatever a MarshalJSON method returns.
	Custom
)

// Form is the JSON form of a type.
type Form struct {
	// Type is the type without aliases and pointers.
	Type types.Type
	// Kind is what is written. Structure is what would be, if the type had no methods.
	Kind, Structure Kind
	// Writer and Reader are the methods that encoding/json calls, or nil.
	Writer, Reader *Method
	// Elem is the type of a list's items or a map's values, and Key that of a map's keys.
	Elem, Key types.Type
}

// Of returns the form of a type, or of what it points to.
func Of(t types.Type) Form {
	t = pointee(t)
	form := Form{Type: t, Structure: structure(t)}
	form.Kind = form.Structure
	switch u := t.Underlying().(type) {
	case *types.Map:
		form.Key, form.Elem = u.Key(), u.Elem()
	case *types.Slice:
		form.Elem = u.Elem()
	case *types.Array:
		form.Elem = u.Elem()
	}
	form.Writer, form.Reader = writer(t), reader(t)
	switch {
	case form.Writer == nil:
	case form.Writer.Text:
		form.Kind = Text
	default:
		form.Kind = Custom
	}
	return form
}

// Marshals reports whether the type chooses its own form.
func (f Form) Marshals() bool { return f.Writer != nil }

// InMap returns the form that the type has where it cannot be addressed: as a map's value, or within one, with no
// pointer or slice in between. A method with a pointer receiver does not write it there.
func (f Form) InMap() Form {
	if f.Writer == nil || !f.Writer.ByPointer {
		return f
	}
	f.Kind, f.Writer = f.Structure, nil
	text := lookup(f.Type, "MarshalText")
	if text != nil && !text.ByPointer {
		f.Kind, f.Writer = Text, text
	}
	return f
}

// Range returns the least and the greatest value of a type whose structure is Integer. An int has 64 bits.
func (f Form) Range() (least int64, greatest uint64) {
	switch f.Type.Underlying().(*types.Basic).Kind() {
	case types.Int8:
		return math.MinInt8, math.MaxInt8
	case types.Int16:
		return math.MinInt16, math.MaxInt16
	case types.Int32:
		return math.MinInt32, math.MaxInt32
	case types.Int, types.Int64:
		return math.MinInt64, math.MaxInt64
	case types.Uint8:
		return 0, math.MaxUint8
	case types.Uint16:
		return 0, math.MaxUint16
	case types.Uint32:
		return 0, math.MaxUint32
	}
	return 0, math.MaxUint64
}

// KeyKind returns what the keys of a map are written from: String, Text or Integer. Otherwise it is Unsupported or Invalid.
func KeyKind(key types.Type) Kind {
	basic, _ := key.Underlying().(*types.Basic)
	text := lookup(key, "MarshalText")
	switch {
	case basic != nil && basicKind(basic) == String:
		return String
	case text != nil && !text.ByPointer:
		return Text
	case basic != nil && (basicKind(basic) == Integer || basicKind(basic) == Invalid):
		return basicKind(basic)
	}
	return Unsupported
}

// pointee strips aliases and pointers, also named ones. A pointer to itself is left.
func pointee(t types.Type) types.Type {
	var seen []*types.Pointer
	for {
		pointer, ok := t.Underlying().(*types.Pointer)
		if !ok || slices.Contains(seen, pointer) {
			return types.Unalias(t)
		}
		seen = append(seen, pointer)
		t = pointer.Elem()
	}
}

func structure(t types.Type) Kind {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if isNumber(t) {
			return Number
		}
		return basicKind(u)
	case *types.Slice:
		basic, ok := u.Elem().Underlying().(*types.Basic)
		if ok && basic.Kind() == types.Byte && writer(u.Elem()) == nil {
			return Bytes
		}
		return List
	case *types.Array:
		return List
	case *types.Map:
		if KeyKind(u.Key()) == Unsupported {
			return Unsupported
		}
		return Map
	case *types.Struct:
		return Struct
	case *types.Interface:
		return Interface
	}
	return Unsupported
}

func isNumber(t types.Type) bool {
	named, ok := t.(*types.Named)
	return ok && named.Obj().Name() == "Number" && named.Obj().Pkg().Path() == "encoding/json"
}

func basicKind(t *types.Basic) Kind {
	switch info := t.Info(); {
	case t.Kind() == types.Invalid:
		return Invalid
	case info&types.IsBoolean != 0:
		return Bool
	case info&types.IsInteger != 0:
		return Integer
	case info&types.IsFloat != 0:
		return Float
	case info&types.IsString != 0:
		return String
	}
	return Unsupported
}
