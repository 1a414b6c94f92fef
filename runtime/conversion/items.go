package conversion

import (
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// itemKey stands for an item in the paths of [Field.Items].
const itemKey = "[]"

// convertItems converts those of a list or a map in place.
func (s *step) convertItems(container any, held []jsontree.Object, kept jsontree.Object) {
	switch container := container.(type) {
	case jsontree.Object:
		for key, item := range container {
			var left jsontree.Object
			container[key], left = s.convertItem(item, held, slices.Repeat([]string{key}, len(held)))
			s.keepItem(kept, key, left)
		}
	case []any:
		names := make([][]string, len(container))
		identities := identify(container, s.from)
		for _, tree := range held {
			entries, _ := lookup(tree, s.to.path).(jsontree.Object)
			for i, name := range match(slices.Sorted(maps.Keys(entries)), identities, len(s.from.keys) > 0) {
				names[i] = append(names[i], name)
			}
		}
		left := make([]jsontree.Object, len(container))
		for i, item := range container {
			container[i], left[i] = s.convertItem(item, held, names[i])
		}
		for i, id := range identify(container, s.to) {
			s.keepItem(kept, id.String(), left[i])
		}
	}
}

// convertItem takes the name of the item's entry in each of the held trees.
func (s *step) convertItem(item any, held []jsontree.Object, names []string) (converted any, kept jsontree.Object) {
	pathIn := func(i int) []string { return append(slices.Clip(s.to.path), names[i]) }
	entries := make([]jsontree.Object, len(held))
	for i, tree := range held {
		entries[i], _ = lookup(tree, pathIn(i)).(jsontree.Object)
	}
	scope := jsontree.Object{itemKey: item}
	kept = s.items.apply(scope, entries)
	for i, tree := range held {
		if entries[i] != nil && len(entries[i]) == 0 {
			remove(tree, pathIn(i))
		}
	}
	return scope[itemKey], kept
}

func (s *step) keepItem(kept jsontree.Object, name string, left jsontree.Object) {
	if len(left) > 0 {
		put(kept, append(slices.Clip(s.from.path), name), left)
	}
}
