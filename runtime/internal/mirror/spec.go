package mirror

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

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

// FollowsSet reports whether the cache holds the set's namespaces, whichever those are.
func (s Spec) FollowsSet() bool { return s.Resource.Namespaced && s.Scope.Namespace == "" }

// scopes checks the spec, and returns the scope of each part in canonical form.
func (s Spec) scopes(setNamespaces []string) ([]store.Scope, error) {
	if err := errors.Join(s.checkKind(), checkNamespace(s.Scope.Namespace)); err != nil {
		return nil, err
	}
	scope, err := store.ParseScope(s.Scope)
	if !s.Resource.Namespaced || scope.Namespace == AllNamespaces {
		scope.Namespace = ""
	}
	if !s.FollowsSet() || len(setNamespaces) == 0 {
		return []store.Scope{scope}, err
	}
	var scopes []store.Scope
	for _, namespace := range setNamespaces {
		scope.Namespace = namespace
		scopes = append(scopes, scope)
	}
	return scopes, err
}

// ParseNamespaces reads a list that is separated by commas, and returns the names sorted and each once. There are none
// for the empty list and for AllNamespaces.
func ParseNamespaces(list string) ([]string, error) {
	if list == "" || list == AllNamespaces {
		return nil, nil
	}
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if err := checkName(name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func checkNamespace(namespace string) error {
	if namespace == "" || namespace == AllNamespaces {
		return nil
	}
	return checkName(namespace)
}

func checkName(namespace string) error {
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
