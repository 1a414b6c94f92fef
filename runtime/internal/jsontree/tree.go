// Package jsontree compares and merges decoded JSON, with no schema. A tree is
// a map[string]any, an []any, a string, an int64, a float64, a bool or nil.
// Only Member changes its argument, though a result may share parts with them.
package jsontree

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/json"
)

// Object is a JSON object.
type Object = map[string]any

// Of returns the JSON form of a struct, a map or a pointer to one. It is nil
// for a nil pointer.
func Of(value any) (Object, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse decodes an object, or null. Integers stay exact.
func Parse(data []byte) (tree Object, err error) {
	err = json.Unmarshal(data, &tree)
	return tree, err
}

// Member returns the object under name, which it adds to tree if there is none.
func Member(tree Object, name string) Object {
	inner, ok := tree[name].(Object)
	if !ok || inner == nil {
		inner = Object{}
		tree[name] = inner
	}
	return inner
}

// Equal compares trees. A null member equals an absent one, as on the server.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		if !ok {
			return false
		}
		for name, value := range b {
			if _, ok := a[name]; !ok && value != nil {
				return false
			}
		}
		for name, value := range a {
			if !Equal(value, b[name]) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	default:
		return a == b
	}
}

// Within reports whether whole has everything that part has. A zero value in
// part may be absent from whole.
func Within(part, whole any) bool {
	if whole == nil {
		return isZero(part)
	}
	switch part := part.(type) {
	case nil:
		return true
	case Object:
		whole, ok := whole.(Object)
		for name, value := range part {
			ok = ok && Within(value, whole[name])
		}
		return ok
	case []any:
		whole, ok := whole.([]any)
		return ok && slices.EqualFunc(part, whole, Within)
	default:
		return part == whole
	}
}

func isZero(tree any) bool {
	switch tree := tree.(type) {
	case Object:
		for _, value := range tree {
			if !isZero(value) {
				return false
			}
		}
		return true
	case []any:
		return len(tree) == 0
	default:
		return tree == nil || tree == "" || tree == false || tree == int64(0)
	}
}

// Difference returns the path of the first place where two trees differ, such
// as ".spec.ports[0].name", and whether there is one.
func Difference(a, b any) (path string, found bool) {
	if Equal(a, b) {
		return "", false
	}
	objectA, isObjectA := a.(Object)
	objectB, isObjectB := b.(Object)
	if (isObjectA || a == nil) && (isObjectB || b == nil) {
		names := slices.AppendSeq(slices.Collect(maps.Keys(objectA)), maps.Keys(objectB))
		slices.Sort(names)
		for _, name := range names {
			if rest, found := Difference(objectA[name], objectB[name]); found {
				return "." + name + rest, true
			}
		}
	}
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	if len(listA) == len(listB) {
		for i := range listA {
			if rest, found := Difference(listA[i], listB[i]); found {
				return "[" + strconv.Itoa(i) + "]" + rest, true
			}
		}
	}
	return "", true
}

// MergePatch returns the JSON merge patch that turns from into to. It is empty
// if they are equal.
func MergePatch(from, to Object) Object {
	patch := Object{}
	for name, value := range from {
		if value != nil && to[name] == nil {
			patch[name] = nil
		}
	}
	for name, value := range to {
		if value == nil || Equal(from[name], value) {
			continue
		}
		before, wasObject := from[name].(Object)
		if after, isObject := value.(Object); wasObject && isObject {
			value = MergePatch(before, after)
		}
		patch[name] = value
	}
	return patch
}

// ReplacesItems reports whether patch overwrites a list of objects in tree. A
// merge patch cannot change a part of a list.
func ReplacesItems(tree, patch Object) bool {
	for name, change := range patch {
		switch value := tree[name].(type) {
		case Object:
			if change, ok := change.(Object); ok && ReplacesItems(value, change) {
				return true
			}
		case []any:
			if change != nil && slices.ContainsFunc(value, isContainer) {
				return true
			}
		}
	}
	return false
}

func isContainer(tree any) bool {
	switch tree.(type) {
	case Object, []any:
		return true
	default:
		return false
	}
}

// WithZeros returns tree with the zero values of model that it lacks. A schema
// may require a field that Go writes as 0 and that no reconcile ever changes.
func WithZeros(tree, model Object) Object {
	filled := make(Object, len(tree))
	maps.Copy(filled, tree)
	for name, value := range model {
		inner, isObject := value.(Object)
		present, presentIsObject := tree[name].(Object)
		switch {
		case isObject && presentIsObject:
			filled[name] = WithZeros(present, inner)
		case tree[name] == nil && value != nil && isZero(value):
			filled[name] = value
		}
	}
	return filled
}
