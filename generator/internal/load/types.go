package load

import (
	"go/types"
	"slices"
)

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
