package history

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

const (
	maxFields    = 8
	maxPathBytes = 256
	maxDepth     = 24
	// usualDepth is the room that a path starts with, so that few steps allocate.
	usualDepth = 4
)

// A step leads to a member of an object by its name, or to an item of a list.
type step struct {
	name  string
	index int
	// item is valid for an item of a list, and is its new value.
	item reflect.Value
	// gone is set on the last step of a path if the field has been removed.
	gone bool
}

type path []step

// String writes the path as markers take one, but with the index of each item.
func (p path) String() string {
	var text strings.Builder
	for _, s := range p {
		switch {
		case s.item.IsValid():
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		case s.name != "" && !strings.ContainsFunc(s.name, needsBrackets):
			text.WriteString("." + s.name)
		case strings.Contains(s.name, "'") || strconv.Quote(s.name) != `"`+s.name+`"`:
			text.WriteString("[" + strconv.Quote(s.name) + "]")
		default:
			text.WriteString("['" + s.name + "']")
		}
	}
	return kube.Truncate(text.String(), maxPathBytes)
}

func needsBrackets(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

func (p path) is(names ...string) bool {
	return slices.EqualFunc(p, names, func(s step, name string) bool { return s.name == name })
}

// isBookkeeping reports whether a field changes along with others, and so says nothing.
func (p path) isBookkeeping() bool {
	return p.is("apiVersion") || p.is("kind") ||
		p.is("metadata", "resourceVersion") || p.is("metadata", "generation") || p.is("metadata", "managedFields") ||
		p.is("metadata", "annotations", kube.AnnotationApplied)
}

// A difference is the places where two values differ. It is found on the Go values: that
// is much quicker than encoding them, and calls none of the user's methods.
type difference struct {
	// secret keeps it out of every field but the metadata, and out of the maps in that.
	secret bool
	paths  []path
	more   bool
	// depth ends the walk of a projection that has a cycle.
	depth int
}

// compare returns how two versions of an object differ, as far as their cache can tell.
func compare(form *store.Form, old, updated *store.Item) (d difference) {
	if old == nil || updated == nil || old.Err() != nil || updated.Err() != nil {
		return d
	}
	d.secret = form.Resource.Group == "" && form.Resource.Resource == "secrets"
	if d.secret && form.Projected() {
		return d // its fields may be named after the keys
	}
	d.walk(make(path, 0, usualDepth), contentOf(old.Value), contentOf(updated.Value))
	return d
}

func contentOf(value any) reflect.Value {
	if loose, ok := value.(*unstructured.Unstructured); ok {
		return reflect.ValueOf(loose.Object)
	}
	return reflect.ValueOf(value)
}

func (d *difference) fields(writerOf func(path) string) explanation.Fields {
	fields := explanation.Fields{More: d.more}
	for _, p := range d.paths {
		fields.List = append(fields.List, explanation.Field{Path: p.String(), Writer: writerOf(p)})
	}
	return fields
}

func (d *difference) add(at path, gone bool) {
	if len(d.paths) == maxFields {
		d.more = true
		return
	}
	at = slices.Clone(at)
	if len(at) > 0 {
		at[len(at)-1].gone = gone
	}
	d.paths = append(d.paths, at)
}

// walk compares two values, of which one is not valid if it is absent.
func (d *difference) walk(at path, a, b reflect.Value) {
	a, b = indirect(a), indirect(b)
	if d.more || at.isBookkeeping() || same(a, b) {
		return
	}
	d.depth++
	defer func() { d.depth-- }()
	cameOrWent, found := a.IsValid() != b.IsValid(), len(d.paths)
	gone := !b.IsValid() || b.IsZero() && b.Kind() != reflect.Bool && !b.CanInt() // false and 0 may well be written
	if !a.IsValid() {
		a = reflect.Zero(b.Type())
	} else if !b.IsValid() {
		b = reflect.Zero(a.Type())
	}
	hidden := d.secret && (len(at) > 1 || len(at) == 1 && !at.is("metadata"))
	switch {
	case hidden || d.depth > maxDepth || a.Type() != b.Type() || len(at) > 0 && layoutOf(a.Type()).scalar:
		d.add(at, gone)
	case a.Kind() == reflect.Struct:
		d.walkStruct(at, a, b)
	case a.Kind() == reflect.Map:
		d.walkMap(at, a, b)
	case a.Kind() == reflect.Slice && a.Len() == b.Len():
		for i := range a.Len() {
			d.walk(append(at, step{index: i, item: b.Index(i)}), a.Index(i), b.Index(i))
		}
	default:
		d.add(at, gone)
	}
	if cameOrWent && len(d.paths) == found {
		d.add(at, gone) // it is empty, as in emptyDir: {}
	}
}

func (d *difference) walkStruct(at path, a, b reflect.Value) {
	for _, m := range layoutOf(a.Type()).members {
		x, y := a.Field(m.index), b.Field(m.index)
		switch {
		case m.name != "":
			d.walk(append(at, step{name: m.name}), x, y)
		case x.Kind() == reflect.Struct:
			d.walkStruct(at, x, y)
		default:
			d.walk(at, x, y)
		}
	}
}

func (d *difference) walkMap(at path, a, b reflect.Value) {
	keys := append(a.MapKeys(), b.MapKeys()...)
	slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
	for _, key := range slices.CompactFunc(keys, reflect.Value.Equal) {
		d.walk(append(at, step{name: key.String()}), a.MapIndex(key), b.MapIndex(key))
	}
}

// indirect follows pointers and interfaces. The result is not valid for nil.
func indirect(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func same(a, b reflect.Value) bool {
	switch {
	case !a.IsValid() || !b.IsValid():
		return a.IsValid() == b.IsValid()
	case a.Kind() == reflect.String && a.Type() == b.Type():
		return a.String() == b.String()
	case a.CanAddr() && b.CanAddr(): // this spares a copy
		return reflect.DeepEqual(a.Addr().Interface(), b.Addr().Interface())
	default:
		return reflect.DeepEqual(a.Interface(), b.Interface())
	}
}
