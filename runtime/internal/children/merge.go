package children

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// afterApply returns what an apply would make of a child. It has no schema, and learns
// from managedFields which lists have keys and which maps are atomic.
func afterApply(live snapshot, manifest jsontree.Object, manager string) (jsontree.Object, error) {
	ours, others := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range live.meta.ManagedFields {
		fields, err := fieldsOf(entry)
		if err != nil {
			return nil, err
		}
		if appliedBy(entry, manager) {
			ours = fields
		} else {
			others = others.Union(fields)
		}
	}
	tree := live.tree
	for _, path := range unlisted(ours, manifest, others) {
		tree = removeField(tree, path)
	}
	return mergeObject(tree, manifest, ours.Union(others)), nil
}

func mergeObject(live, desired jsontree.Object, fields *fieldpath.Set) jsontree.Object {
	merged := jsontree.Object{}
	maps.Copy(merged, live)
	for name, value := range desired {
		element := fieldpath.PathElement{FieldName: &name}
		inner := fields.WithPrefix(element)
		if fields.Members.Has(element) && inner.Empty() {
			merged[name] = value
		} else {
			merged[name] = mergeValue(live[name], value, inner)
		}
	}
	return merged
}

func mergeValue(live, desired any, fields *fieldpath.Set) any {
	switch desired := desired.(type) {
	case jsontree.Object:
		object, _ := live.(jsontree.Object)
		return mergeObject(object, desired, fields)
	case []any:
		if items, ok := live.([]any); ok && !fields.Empty() {
			return mergeItems(items, desired, fields)
		}
	}
	return desired
}

func mergeItems(live, desired []any, fields *fieldpath.Set) []any {
	elements := slices.AppendSeq(slices.Collect(fields.Members.All()), fields.Children.All())
	merged := slices.Clone(live)
	for _, item := range desired {
		known := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool { return isItem(element, item) })
		at := -1
		if known >= 0 {
			at = indexOf(live, elements[known])
		}
		if at >= 0 {
			merged[at] = mergeValue(live[at], item, fields.WithPrefix(elements[known]))
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

// indexOf returns the place of the item that element names, or -1.
func indexOf(items []any, element fieldpath.PathElement) int {
	if element.Index != nil && *element.Index < len(items) {
		return *element.Index
	}
	return slices.IndexFunc(items, func(item any) bool { return isItem(element, item) })
}

// removeField returns a copy of tree that has nothing at path.
func removeField(tree jsontree.Object, path fieldpath.Path) jsontree.Object {
	if len(path) == 0 || path[0].FieldName == nil || tree[*path[0].FieldName] == nil {
		return tree
	}
	name, rest := *path[0].FieldName, path[1:]
	tree = maps.Clone(tree)
	if len(rest) == 0 {
		delete(tree, name)
		return tree
	}
	switch inner := tree[name].(type) {
	case jsontree.Object:
		tree[name] = removeField(inner, rest)
	case []any:
		tree[name] = removeFromItems(inner, rest)
	}
	return tree
}

func removeFromItems(items []any, path fieldpath.Path) []any {
	at := indexOf(items, path[0])
	if at < 0 {
		return items
	}
	items = slices.Clone(items)
	if len(path) == 1 {
		return slices.Delete(items, at, at+1)
	}
	if object, ok := items[at].(jsontree.Object); ok {
		items[at] = removeField(object, path[1:])
	}
	return items
}
