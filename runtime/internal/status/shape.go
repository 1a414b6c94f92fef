package status

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Shape is what reflection found out about a kind's status.
type Shape struct {
	index              []int
	observedGeneration bool
	// condition tells which fields a condition has. It is nil without conditions.
	condition map[string]bool
}

// ShapeOf takes a pointer to an API type. It returns nil if the kind has no status.
func ShapeOf(object reflect.Type) *Shape {
	status, ok := fields.Find(object, "status")
	if !ok {
		return nil
	}
	_, observed := fields.Find(status.Type, "observedGeneration")
	return &Shape{index: status.Index, observedGeneration: observed, condition: conditionFields(status.Type)}
}

func conditionFields(status reflect.Type) map[string]bool {
	list, ok := fields.Find(status, "conditions")
	if !ok || fields.Deref(list.Type).Kind() != reflect.Slice {
		return nil
	}
	has := map[string]bool{}
	for _, name := range []string{
		"type", "status", "reason", "message", "observedGeneration", "lastTransitionTime", "lastUpdateTime",
	} {
		_, has[name] = fields.Find(fields.Deref(list.Type).Elem(), name)
	}
	if !has["type"] || !has["status"] {
		return nil
	}
	return has
}

// HasConditions reports whether the status can hold a ready condition.
func (s *Shape) HasConditions() bool { return s.condition != nil }

func (s *Shape) field(obj any) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByIndex(s.index)
}

// without returns a shallow copy of obj that has no status.
func (s *Shape) without(obj any) any {
	clone := reflect.New(reflect.TypeOf(obj).Elem())
	clone.Elem().Set(reflect.ValueOf(obj).Elem())
	s.field(clone.Interface()).SetZero()
	return clone.Interface()
}

// typed returns obj's status as its Go type sees it.
func (s *Shape) typed(obj any) (jsontree.Object, error) {
	return jsontree.Of(s.field(obj).Addr().Interface())
}

// set replaces obj's status, unless status does not fit its Go type.
func (s *Shape) set(obj any, status jsontree.Object) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	decoded := reflect.New(s.field(obj).Type())
	if err := json.Unmarshal(encoded, decoded.Interface()); err != nil {
		return err
	}
	s.field(obj).Set(decoded.Elem())
	return nil
}

// stored returns an item's status as the server has it. If the item did not
// come as JSON, that is not exact: fields that the Go type lacks are missing.
func (s *Shape) stored(item *store.Item) (status jsontree.Object, exact bool, err error) {
	if raw := item.Status(); raw != nil {
		status, err = jsontree.Parse(raw)
		return status, true, err
	}
	if err := item.Err(); err != nil {
		return nil, false, err
	}
	status, err = s.typed(item.Value)
	return status, false, err
}
