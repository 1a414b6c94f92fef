package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// AllNamespaces overrides a set's default namespace.
const AllNamespaces = "*"

// Errors of reads. The cache package documents them.
var (
	ErrOutOfScope = errors.New("outside the cache's scope")
	ErrNotSynced  = errors.New("the cache is not synced yet")
	ErrUnreadable = errors.New("cannot be read")
)

// scope is a kube.Scope in canonical form that can also be evaluated here.
type scope struct {
	kube.Scope
	labels labels.Selector
	fields fields.Selector
}

func newScope(spec Spec, defaultNamespace string) (s scope, err error) {
	if err := errors.Join(spec.check(), checkNamespace(spec.Scope.Namespace)); err != nil {
		return s, err
	}
	if namespace := cmp.Or(spec.Scope.Namespace, defaultNamespace); spec.Resource.Namespaced && namespace != AllNamespaces {
		s.Namespace = namespace
	}
	if s.labels, err = labels.Parse(spec.Scope.Labels); err != nil {
		return s, fmt.Errorf("label selector %q: %w", spec.Scope.Labels, err)
	}
	if s.fields, err = fields.ParseSelector(spec.Scope.Fields); err != nil {
		return s, fmt.Errorf("field selector %q: %w", spec.Scope.Fields, err)
	}
	s.Labels, s.Fields = s.labels.String(), s.fields.String()
	return s, nil
}

func checkNamespace(namespace string) error {
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 && namespace != "" && namespace != AllNamespaces {
		return fmt.Errorf("namespace %q: %s", namespace, faults[0])
	}
	return nil
}

// contains predicts whether the watch will report obj. A wrong guess about a
// field is put right when the watch passes the object's version.
func (s scope) contains(obj kube.Typed) bool {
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

// selectors describes the label and field selectors, and is empty without any.
func (s scope) selectors() string {
	return strings.Join(slices.DeleteFunc([]string{s.Labels, s.Fields}, func(text string) bool { return text == "" }), ",")
}

// decides reports whether key's absence from the cache proves its absence from
// the server, given that its namespace is in scope.
func (s scope) decides(key kube.Key) bool {
	known := fields.Set{"metadata.name": key.Name, "metadata.namespace": key.Namespace}
	return s.Labels == "" && (s.Fields == "" || s.fields.Matches(known) &&
		!slices.ContainsFunc(s.fields.Requirements(), func(term fields.Requirement) bool { return !known.Has(term.Field) }))
}
