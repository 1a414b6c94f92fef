package children

import (
	"bytes"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// fieldsOf returns the fields that an entry of managedFields holds.
func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	if err := fields.FromJSON(bytes.NewReader(kube.FieldsJSON(entry))); err != nil {
		return nil, fmt.Errorf("reading the managed fields of %q: %w", entry.Manager, err)
	}
	return fields, nil
}

// withFields returns entry, holding fields.
func withFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) (metav1.ManagedFieldsEntry, error) {
	encoded, err := fields.ToJSON()
	if err != nil {
		return entry, err
	}
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", &metav1.FieldsV1{}
	err = entry.FieldsV1.UnmarshalJSON(encoded)
	return entry, err
}

// unlisted returns the outermost of fields that tree lacks, and of which kept has no part.
func unlisted(fields *fieldpath.Set, tree jsontree.Object, kept *fieldpath.Set) (paths []fieldpath.Path) {
	found := fieldpath.NewSet()
	for path := range fields.All() {
		if !lists(tree, path) && !touches(kept, path) {
			found.Insert(path.Copy())
		}
	}
	for path := range found.All() {
		outermost := true
		for end := 1; end < len(path); end++ {
			outermost = outermost && !found.Has(path[:end])
		}
		if outermost {
			paths = append(paths, path.Copy())
		}
	}
	return paths
}

// touches reports whether fields has path, or anything below it.
func touches(fields *fieldpath.Set, path fieldpath.Path) bool {
	below := fields
	for _, element := range path {
		below = below.WithPrefix(element)
	}
	return fields.Has(path) || !below.Empty()
}

// lists reports whether tree has something at path.
func lists(tree any, path fieldpath.Path) bool {
	if len(path) == 0 || tree == nil {
		return tree != nil
	}
	if name := path[0].FieldName; name != nil {
		object, _ := tree.(jsontree.Object)
		return lists(object[*name], path[1:])
	}
	items, _ := tree.([]any)
	if index := path[0].Index; index != nil {
		return *index < len(items) && lists(items[*index], path[1:])
	}
	return slices.ContainsFunc(items, func(item any) bool { return isItem(path[0], item) && lists(item, path[1:]) })
}

// isItem reports whether element names item. A key field that the item lacks, such as a
// port's protocol, gets a default.
func isItem(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	object, ok := item.(jsontree.Object)
	for _, field := range *element.Key {
		actual := object[field.Name]
		ok = ok && (actual == nil || value.Equals(field.Value, value.NewValueInterface(actual)))
	}
	return ok
}
