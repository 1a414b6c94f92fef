package load

import (
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// JSONField is a struct's field as encoding/json sees it.
type JSONField struct {
	*types.Var
	Tag reflect.StructTag
	// Key is the field's name in JSON. It is empty for an embedded struct whose fields are inlined.
	Key string
	// OmitEmpty is true with omitempty or omitzero.
	OmitEmpty bool
}

// JSONFields returns the fields of a struct that are stored, without descending into inlined ones.
func JSONFields(s *types.Struct) []JSONField {
	var fields []JSONField
	for i := range s.NumFields() {
		f := JSONField{Var: s.Field(i), Tag: reflect.StructTag(s.Tag(i))}
		tag := f.Tag.Get("json")
		parts := strings.Split(tag, ",")
		f.Key, f.OmitEmpty = parts[0], slices.Contains(parts[1:], "omitempty") || slices.Contains(parts[1:], "omitzero")
		embedsStruct := f.Embedded() && StructOf(f.Type()) != nil
		if tag == "-" || !f.Exported() && !embedsStruct {
			continue
		}
		if f.Key == "" && !embedsStruct {
			f.Key = f.Name()
		}
		fields = append(fields, f)
	}
	return fields
}

// FlatJSONFields is JSONFields with inlined structs replaced by their fields. Of two with one key, the shallower wins.
func FlatJSONFields(s *types.Struct) []JSONField {
	var flat []JSONField
	keys, seen := map[string]bool{}, map[*types.Struct]bool{s: true}
	for queue := []*types.Struct{s}; len(queue) > 0; queue = queue[1:] {
		for _, f := range JSONFields(queue[0]) {
			if f.Key == "" {
				if inner := StructOf(f.Type()); !seen[inner] {
					seen[inner] = true
					queue = append(queue, inner)
				}
			} else if !keys[f.Key] {
				keys[f.Key] = true
				flat = append(flat, f)
			}
		}
	}
	return flat
}

// Embeds reports whether a type is the struct, or embeds it at any depth.
func Embeds(t types.Type, s *types.Struct) bool {
	for queue, i := []*types.Struct{StructOf(t)}, 0; i < len(queue) && queue[0] != nil; i++ {
		if queue[i] == s {
			return true
		}
		for f := range queue[i].Fields() {
			if inner := StructOf(f.Type()); f.Embedded() && inner != nil && !slices.Contains(queue, inner) {
				queue = append(queue, inner)
			}
		}
	}
	return false
}

// Deref strips aliases and pointers.
func Deref(t types.Type) types.Type {
	for {
		pointer, ok := types.Unalias(t).(*types.Pointer)
		if !ok {
			return types.Unalias(t)
		}
		t = pointer.Elem()
	}
}

// StructOf returns the struct that t is or points to, or nil.
func StructOf(t types.Type) *types.Struct {
	s, _ := Deref(t).Underlying().(*types.Struct)
	return s
}

// Marshals reports whether a type chooses its own JSON form.
func Marshals(t types.Type) bool {
	return slices.ContainsFunc([]string{"MarshalJSON", "MarshalText"}, func(name string) bool {
		method, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		_, ok := method.(*types.Func)
		return ok
	})
}

// Recurs reports whether a type is among those that hold it. A generic type may grow instead of repeating, so one that is
// there several times counts too.
func Recurs(holders []*types.Named, t *types.Named) bool {
	const often = 4
	times := 0
	for _, holder := range holders {
		if holder.Obj() == t.Obj() {
			times++
			if times == often || types.Identical(holder, t) {
				return true
			}
		}
	}
	return false
}

// Is reports whether t is the named type, or an alias of it.
func Is(t types.Type, pkgPath, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkgPath
}

// IsString reports whether t is a string, or points to one. t may be nil.
func IsString(t types.Type) bool {
	if t == nil {
		return false
	}
	basic, ok := Deref(t).Underlying().(*types.Basic)
	return ok && basic.Kind() == types.String
}
