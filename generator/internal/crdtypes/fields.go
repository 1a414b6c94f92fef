package crdtypes

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// nameFields names the fields of an object, and the field for its extra JSON if it needs one.
func nameFields(o *shape, diags *diag.List) {
	root := o.site.path == ""
	reserved := reservedFields(root)
	owners := map[string]*field{}
	// An apply configuration has a method WithX for each field X, so X and WithX cannot both be fields.
	rival := func(name string) *field {
		return cmp.Or(owners[name], owners["With"+name], owners[strings.TrimPrefix(name, "With")])
	}
	isReserved := func(name string) bool { return reserved[name] || reserved[strings.TrimPrefix(name, "With")] }

	rank := func(f *field) int {
		switch {
		case root && f.key == "status":
			return 0
		case f.pin != nil && f.pin.Field.Value != "":
			return 1
		case root && f.key == "spec":
			return 2
		case strings.HasPrefix(exported(f.key), "With"):
			return 4
		}
		return 3
	}
	order := slices.Clone(o.fields)
	slices.SortFunc(order, func(a, b *field) int { return cmp.Or(rank(a)-rank(b), byPlainness(a.key, b.key)) })

	for _, f := range order {
		want, isPinned := exported(f.key), rank(f) == 1
		if isPinned {
			want = f.pin.Field.Value
		}
		name, cause := want, ""
		if isReserved(name) || root && name == "Status" && f.key != "status" {
			name, cause = name+"Field", "is in use on every generated type of this sort"
		} else if other := rival(name); other != nil {
			cause = "collides with that of " + strconv.Quote(other.key)
		}
		if cause != "" {
			// The underscore keeps the name from being one that a later field wants.
			name = firstFree(name, "_", func(n string) bool { return rival(n) != nil || n != want && wantedBy(order, n) })
		}
		f.name, owners[name] = name, f
		switch at := f.shape.site; {
		case cause == "":
		case isPinned:
			diags.Errorf(f.pin.Field.Pos, "the field name %s %s", want, cause).Fix("choose another")
		default:
			diags.Warnf(at.pos(), "%s gets the field name %s, because %s %s", at, name, want, cause).
				Fix("pin the name %s", at.overrideText("field: "+name))
		}
	}

	// The converter to unstructured objects skips a field whose key is "-", but respects JSON methods.
	lossy := func(f *field) bool { return f.shape.nullable || f.inexact() || f.key == "-" }
	if o.open || slices.ContainsFunc(o.fields, lossy) {
		o.extra = firstFree("ExtraFields", "_", func(n string) bool { return rival(n) != nil })
	}
}

func wantedBy(fields []*field, name string) bool {
	return slices.ContainsFunc(fields, func(f *field) bool { return exported(f.key) == name })
}

func (f *field) inexact() bool { return f.shape.core().inexact }

// reservedFields returns the methods that a struct or its apply configuration gets, and for a kind also the names
// that its embedded metadata brings.
func reservedFields(root bool) map[string]bool {
	reserved := map[string]bool{"DeepCopy": true, "DeepCopyInto": true, "MarshalJSON": true, "UnmarshalJSON": true}
	if !root {
		return reserved
	}
	for _, method := range []string{"DeepCopyObject", "IsApplyConfiguration", "GetKind", "GetAPIVersion"} {
		reserved[method] = true
	}
	for _, t := range []reflect.Type{reflect.TypeFor[metav1.TypeMeta](), reflect.TypeFor[metav1.ObjectMeta]()} {
		reserved[t.Name()], reserved[t.Name()+"ApplyConfiguration"] = true, true
		for f := range t.Fields() {
			reserved[f.Name], reserved["Get"+f.Name], reserved["Set"+f.Name] = true, true, true
		}
	}
	for _, method := range []string{"GetObjectKind", "GetObjectMeta", "GroupVersionKind", "SetGroupVersionKind"} {
		reserved[method] = true
	}
	return reserved
}
