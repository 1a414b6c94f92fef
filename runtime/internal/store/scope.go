package store

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Scope is a kube.Scope in canonical form that can also be evaluated here.
type Scope struct {
	kube.Scope
	labels labels.Selector
	fields fields.Selector
}

// ParseScope checks the selectors of scope.
func ParseScope(scope kube.Scope) (Scope, error) {
	byLabel, err := labels.Parse(scope.Labels)
	if err != nil {
		return Scope{}, fmt.Errorf("label selector %q: %w", scope.Labels, err)
	}
	byField, err := fields.ParseSelector(scope.Fields)
	if err != nil {
		return Scope{}, fmt.Errorf("field selector %q: %w", scope.Fields, err)
	}
	scope.Labels, scope.Fields = byLabel.String(), byField.String()
	return Scope{Scope: scope, labels: byLabel, fields: byField}, nil
}

// Contains predicts whether the watch will report obj. A wrong guess about a
// field is put right when the watch reaches the object's version.
func (s Scope) Contains(obj kube.Typed) bool {
	if s.Namespace != "" && obj.GetNamespace() != s.Namespace || !s.labels.Matches(labels.Set(obj.GetLabels())) {
		return false
	}
	if s.Fields == "" {
		return true
	}
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return true
	}
	values := fields.Set{}
	for _, term := range s.fields.Requirements() {
		value, _, _ := unstructured.NestedFieldNoCopy(tree, strings.Split(term.Field, ".")...)
		switch {
		case value != nil:
			values[term.Field] = fmt.Sprint(value)
		case term.Value == "false" || term.Value == "0": // Go omits a zero value
			values[term.Field] = term.Value
		}
	}
	return s.fields.Matches(values)
}

// Only returns the part of the scope that has one key. A server answers a list of it
// with a single read. If the scope names an object, that name is kept: permissions may
// go no further.
func (s Scope) Only(key kube.Key) kube.Scope {
	only := s.Scope
	only.Namespace = key.Namespace
	if _, named := s.fields.RequiresExactMatch("metadata.name"); !named {
		only.Fields = strings.TrimPrefix(only.Fields+","+kube.ScopeOf(key).Fields, ",")
	}
	return only
}

// Selectors describes the label and field selectors, and is empty without any.
func (s Scope) Selectors() string {
	if s.Labels != "" && s.Fields != "" {
		return s.Labels + "," + s.Fields
	}
	return s.Labels + s.Fields
}

// Decides reports whether key's absence from the cache proves its absence from
// the server, given that its namespace is in scope.
func (s Scope) Decides(key kube.Key) bool {
	if s.Labels != "" {
		return false
	}
	if s.Fields == "" {
		return true
	}
	known := fields.Set{"metadata.name": key.Name, "metadata.namespace": key.Namespace}
	unknown := func(term fields.Requirement) bool { return !known.Has(term.Field) }
	return s.fields.Matches(known) && !slices.ContainsFunc(s.fields.Requirements(), unknown)
}
