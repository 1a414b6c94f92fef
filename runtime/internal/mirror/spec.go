package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// AllNamespaces overrides a set's default namespace.
const AllNamespaces = "*"

// Spec says what a cache holds.
type Spec struct {
	Resource kube.Resource
	// Scope's namespace is empty for the set's default, or AllNamespaces.
	Scope        kube.Scope
	Optional     bool
	PageSize     int
	MetadataOnly bool
	// Project, if set, turns each object into the value that is kept.
	// ProjectionID is equal for equal functions.
	Project      func(kube.Typed) (any, error)
	ProjectionID any
}

// Source hides a Spec, so that a public type can be defined as one.
type Source struct{ spec Spec }

// NewSource wraps spec.
func NewSource(spec Spec) Source { return Source{spec} }

// Spec unwraps the spec.
func (s Source) Spec() Spec { return s.spec }

// Narrowed returns the spec with a label selector added to its own.
func (s Spec) Narrowed(selector string) Spec {
	if s.Scope.Labels != "" && selector != "" {
		s.Scope.Labels += ","
	}
	s.Scope.Labels += selector
	return s
}

// scope checks the spec, and returns its scope in canonical form.
func (s Spec) scope(defaultNamespace string) (store.Scope, error) {
	if err := errors.Join(s.checkKind(), checkNamespace(s.Scope.Namespace)); err != nil {
		return store.Scope{}, err
	}
	scope := s.Scope
	scope.Namespace = cmp.Or(scope.Namespace, defaultNamespace)
	if !s.Resource.Namespaced || scope.Namespace == AllNamespaces {
		scope.Namespace = ""
	}
	return store.ParseScope(scope)
}

func checkNamespace(namespace string) error {
	if namespace == "" || namespace == AllNamespaces {
		return nil
	}
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return fmt.Errorf("namespace %q: %s", namespace, faults[0])
	}
	return nil
}

func (s Spec) checkKind() error {
	res := s.Resource
	if res.Version == "" || res.Kind == "" || res.Resource == "" {
		return errors.New("its kind needs a Version, a Kind and a Resource")
	}
	if res.Type == nil || res.Type.Kind() != reflect.Pointer || res.Type.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("its type %v is not a pointer to a struct", res.Type)
	}
	return nil
}
