package store

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
)

// rereads reports whether a new version of a custom resource has another spec at the same generation. Nobody has written
// that: the CRD has changed, and the server reads the spec differently. A later list cannot show it, since it has this
// version too (G15).
func (f *Form) rereads(old, next *Item) bool {
	if !f.Whole() || !f.Resource.MayBeCustom() || old.Err() != nil || next.Err() != nil {
		return false
	}
	return old.Generation != 0 && old.Generation == next.Generation && !reflect.DeepEqual(specOf(old), specOf(next))
}

// specOf returns nil for an object that has none.
func specOf(item *Item) any {
	if loose, ok := item.Value.(*unstructured.Unstructured); ok {
		return loose.Object["spec"]
	}
	object := reflect.ValueOf(item.Value).Elem()
	field, ok := fields.Find(object.Type(), "spec")
	if !ok {
		return nil
	}
	spec, err := object.FieldByIndexErr(field.Index)
	if err != nil {
		return nil
	}
	return spec.Addr().Interface()
}
