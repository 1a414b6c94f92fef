package memserver

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
)

func (r request) fieldSelector() (fields.Selector, error) {
	selector, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err != nil {
		return nil, err
	}
	for _, term := range selector.Requirements() {
		if r.kind.selectable != nil && !slices.Contains(r.kind.selectable, term.Field) {
			return nil, fmt.Errorf("field label not supported: %s", term.Field)
		}
	}
	return selector, nil
}

// fieldsOf returns the fields of o that selector asks about.
func (k Kind) fieldsOf(o *object, selector fields.Selector) fields.Set {
	set := fields.Set{}
	for _, term := range selector.Requirements() {
		path, zero := k.locate(term.Field)
		set[term.Field] = zero
		if value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...); value != nil {
			set[term.Field] = fmt.Sprint(value)
		}
	}
	return set
}

// locate says where a selectable field is stored, and what it counts as when it is absent.
func (k Kind) locate(field string) (path, zero string) {
	if k.isCustom() {
		return field, ""
	}
	switch field {
	case "source":
		return "source.component", ""
	case "spec.host":
		return "spec.nodeName", ""
	case "spec.hostNetwork", "spec.unschedulable":
		return field, "false"
	case "status.replicas":
		return field, "0"
	case "status.successful":
		return "status.succeeded", "0"
	}
	return field, ""
}
