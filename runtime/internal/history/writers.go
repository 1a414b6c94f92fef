package history

import (
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Changed returns the fields that an event of s has changed, each with its writer.
func Changed(s *store.Store, event store.Event) explanation.Fields {
	if event.Old == nil || event.New == nil {
		return explanation.Fields{}
	}
	d := compare(&s.Form, event.Old, event.New)
	if len(d.paths) == 0 {
		d.add(nil, false) // what has changed is not in the cache
	}
	return d.fields(ownersOf(s.Recent.ManagedFields(event.New.Identity)).writerOf)
}

// An owner is an entry of managedFields.
type owner struct {
	manager string
	wrote   time.Time
	fields  jsontree.Object
}

type owners []owner

func ownersOf(entries []metav1.ManagedFieldsEntry) (all owners) {
	for _, entry := range entries {
		o := owner{manager: entry.Manager}
		o.fields, _ = jsontree.Parse(kube.FieldsJSON(entry)) // then it owns nothing
		if entry.Time != nil {
			o.wrote = entry.Time.Time
		}
		all = append(all, o)
	}
	return all
}

// writerOf names who has changed a field: changing one makes it the writer's alone. Where several own
// parts of it, that is the last to have written, and times have whole seconds. Nobody owns a field that is gone.
func (all owners) writerOf(p path) string {
	if len(p) > 0 && p[len(p)-1].gone {
		return ""
	}
	var names []string
	var last time.Time
	deepest := 0
	for _, o := range all {
		// FieldsV1 shows the owner of an atomic value just like one who has only made the map around the field.
		depth, ok := reach(o.fields, p)
		switch {
		case !ok || depth < deepest || depth == deepest && o.wrote.Before(last):
		case depth > deepest || o.wrote.After(last):
			names, last, deepest = []string{o.manager}, o.wrote, depth
		case !slices.Contains(names, o.manager):
			names = append(names, o.manager)
		}
	}
	return kube.Truncate(strings.Join(names, " or "), maxPathBytes)
}

// reach returns how many steps of a path a FieldsV1 tree has. ok is set if that is all, or if the tree ends there.
func reach(tree jsontree.Object, p path) (depth int, ok bool) {
	if len(p) == 0 {
		return 0, true
	}
	for name, value := range tree {
		inner, isObject := value.(jsontree.Object)
		switch {
		case !isObject || !p[0].leadsTo(name):
		case len(inner) == 0:
			return 1, true
		default:
			depth, ok = reach(inner, p[1:])
			return depth + 1, ok
		}
	}
	return 0, false
}

// leadsTo reports whether a member of a FieldsV1 tree stands for the step.
func (s step) leadsTo(member string) bool {
	kind, rest, _ := strings.Cut(member, ":")
	switch {
	case !s.item.IsValid():
		return kind == "f" && rest == s.name
	case kind == "v":
		wrapped, err := jsontree.Parse([]byte(`{"v":` + rest + `}`))
		return err == nil && holds(s.item, wrapped["v"])
	case kind == "k":
		key, err := jsontree.Parse([]byte(rest))
		for name, value := range key {
			if !holds(memberOf(s.item, name), value) {
				return false
			}
		}
		return err == nil
	default:
		return false
	}
}

// memberOf returns a field of a struct by its JSON name, or a value of a map. It is not valid if there is none.
func memberOf(v reflect.Value, name string) reflect.Value {
	switch v = indirect(v); {
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key()))
	case v.Kind() == reflect.Struct:
		if field, ok := fields.Find(v.Type(), name); ok {
			member, _ := v.FieldByIndexErr(field.Index) // a nil pointer leads to none
			return member
		}
	}
	return reflect.Value{}
}

// holds reports whether v is the scalar of a JSON tree.
func holds(v reflect.Value, scalar any) bool {
	switch v = indirect(v); {
	case v.Kind() == reflect.String:
		return scalar == v.String()
	case v.Kind() == reflect.Bool:
		return scalar == v.Bool()
	default:
		return v.CanInt() && scalar == v.Int()
	}
}
