package children

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// snapshot is a child as the server has it.
type snapshot struct {
	tree jsontree.Object
	meta metav1.ObjectMeta
}

func (s *Set) read(ctx context.Context, key kube.Key) (live snapshot, err error) {
	body, err := s.Cache.Client().GetRaw(ctx, s.Cache.Resource(), key)
	if err != nil {
		return live, err
	}
	var partial metav1.PartialObjectMetadata
	if err := json.Unmarshal(body, &partial); err != nil {
		return live, err
	}
	live.meta = partial.ObjectMeta
	live.tree, err = jsontree.Parse(body)
	return live, err
}

// fieldsOf returns the fields that an entry of managedFields holds.
func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields, err := parseFields(kube.FieldsJSON(entry))
	if err != nil {
		return nil, fmt.Errorf("reading the managed fields of %q: %w", entry.Manager, err)
	}
	return fields, nil
}

func parseFields(encoded []byte) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if encoded == nil {
		return fields, nil
	}
	return fields, fields.FromJSON(bytes.NewReader(encoded))
}

// appliedBy reports whether entry holds what manager has applied to the object itself.
func appliedBy(entry metav1.ManagedFieldsEntry, manager string) bool {
	return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// withoutStatus leaves out a status, which is among the fields in a kind that has no subresource for it.
func withoutStatus(fields *fieldpath.Set) *fieldpath.Set {
	return fields.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("status")))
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

// filter returns those of fields for which keep is true.
func filter(fields *fieldpath.Set, keep func(fieldpath.Path) bool) *fieldpath.Set {
	kept := fieldpath.NewSet()
	for path := range fields.All() {
		if keep(path) {
			kept.Insert(path.Copy())
		}
	}
	return kept
}

// outermost returns those of fields that are not inside another.
func outermost(fields *fieldpath.Set) (paths []fieldpath.Path) {
	for path := range fields.All() {
		inside := false
		for end := 1; end < len(path); end++ {
			inside = inside || fields.Has(path[:end])
		}
		if !inside {
			paths = append(paths, path.Copy())
		}
	}
	return paths
}

func pathNames(paths []fieldpath.Path) (names []string) {
	for _, path := range paths {
		names = append(names, path.String())
	}
	return names
}

// unlisted returns the outermost of fields that tree lacks, and of which kept has no part.
func unlisted(fields *fieldpath.Set, tree jsontree.Object, kept *fieldpath.Set) []fieldpath.Path {
	return outermost(filter(fields, func(path fieldpath.Path) bool {
		return !lists(tree, path) && !kept.Has(path) && below(kept, path).Empty()
	}))
}

// below returns the fields inside path, relative to it.
func below(fields *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, element := range path {
		fields = fields.WithPrefix(element)
	}
	return fields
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

// isItem reports whether element names item.
func isItem(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	object, ok := item.(jsontree.Object)
	if !ok || element.Key == nil {
		return false
	}
	for _, field := range *element.Key {
		actual := object[field.Name]
		if actual == nil && field.Name == "protocol" {
			actual = "TCP"
		}
		// Any other key field that the item lacks gets a default that only the server knows.
		if actual != nil && !value.Equals(field.Value, value.NewValueInterface(actual)) {
			return false
		}
	}
	return true
}
