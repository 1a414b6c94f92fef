package conversion

import (
	"maps"
	"reflect"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// lookup returns the value at a path, or nil.
func lookup(tree any, path []string) any {
	for _, key := range path {
		object, _ := tree.(jsontree.Object)
		tree = object[key]
	}
	return tree
}

// find is lookup that tells null from absent.
func find(tree jsontree.Object, path []string) (value any, found bool) {
	parent, _ := lookup(tree, path[:len(path)-1]).(jsontree.Object)
	value, found = parent[path[len(path)-1]]
	return value, found
}

func hasParent(tree jsontree.Object, path []string) bool {
	_, isObject := lookup(tree, path[:len(path)-1]).(jsontree.Object)
	return isObject
}

// parentOf returns the object that holds the value at a path, and its key there. It adds the objects on the way.
func parentOf(tree jsontree.Object, path []string) (parent jsontree.Object, key string) {
	last := len(path) - 1
	for _, key := range path[:last] {
		tree = jsontree.Member(tree, key)
	}
	return tree, path[last]
}

func put(tree jsontree.Object, path []string, value any) {
	parent, key := parentOf(tree, path)
	parent[key] = value
}

// cut takes out the value at a path. It also returns the objects on the way there, which are nil if there is no value.
func cut(tree jsontree.Object, path []string) (value any, parents []jsontree.Object) {
	value = tree
	for _, key := range path {
		parent, _ := value.(jsontree.Object)
		var ok bool
		if value, ok = parent[key]; !ok {
			return nil, nil
		}
		parents = append(parents, parent)
	}
	delete(parents[len(parents)-1], path[len(path)-1])
	return value, parents
}

// remove is cut that also removes the objects that it leaves empty.
func remove(tree jsontree.Object, path []string) {
	_, parents := cut(tree, path)
	for i := len(parents) - 1; i > 0 && len(parents[i]) == 0; i-- {
		delete(parents[i-1], path[i-1])
	}
}

// join adds a value to the fields that are in its place already.
func join(value, earlier any) any {
	into, isObject := earlier.(jsontree.Object)
	members, _ := value.(jsontree.Object)
	if !isObject {
		return value
	}
	for key, member := range members {
		into[key] = join(member, into[key])
	}
	return into
}

// shells are the objects that fields have moved out of. One that stays empty goes, for it may have been made only for them.
type shells struct{ left, spared []jsontree.Object }

func (s *shells) add(objects ...jsontree.Object) { s.left = append(s.left, objects...) }

// spare keeps an object that a kept field is to come back to.
func (s *shells) spare(object jsontree.Object) { s.spared = append(s.spared, object) }

// sweep removes the empty shells from a value, and reports whether that is one itself.
func (s *shells) sweep(value any) bool {
	object, isObject := value.(jsontree.Object)
	if !isObject || !slices.ContainsFunc(s.left, func(shell jsontree.Object) bool { return len(shell) == 0 }) {
		return false
	}
	isThis := func(other jsontree.Object) bool {
		return reflect.ValueOf(other).UnsafePointer() == reflect.ValueOf(object).UnsafePointer()
	}
	maps.DeleteFunc(object, func(_ string, member any) bool { return s.sweep(member) })
	return len(object) == 0 && slices.ContainsFunc(s.left, isThis) && !slices.ContainsFunc(s.spared, isThis)
}
