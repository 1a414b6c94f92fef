package memserver

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

// The limits of a server with its default flags.
const (
	maxRequestBytes = 3 << 20
	maxStoredBytes  = 3 << 19
)

// unexplained is how a server reports an error for which it has no status.
func unexplained(err error) error {
	status := metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}
	return &apierrors.StatusError{ErrStatus: status}
}

func (r request) invalid(faults ...*field.Error) error {
	return apierrors.NewInvalid(r.kind.GVK.GroupKind(), r.Name, faults)
}

// decode reads an object as a server does: what its kind lacks is dropped, and a CRD's defaults are set.
func (r request) decode(body []byte) (*object, error) {
	o, err := wire.Decode(r.contentType(), body)
	if err != nil {
		return nil, err
	}
	if o.Object == nil {
		return nil, errors.New("the body holds no object")
	}
	if kind := o.GetKind(); kind != "" && kind != r.kind.GVK.Kind && r.kind.isCustom() {
		return nil, r.invalid(field.Invalid(field.NewPath("kind"), kind, "must be "+r.kind.GVK.Kind))
	}
	unknown, err := r.coerce(o)
	if err == nil && unknown != nil && r.URL.Query().Get("fieldValidation") == metav1.FieldValidationStrict {
		err = fmt.Errorf("strict decoding error: unknown fields %q", unknown)
	}
	if err != nil && r.Method == http.MethodPatch {
		return nil, r.invalid(field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error()))
	}
	return o, err
}

// coerce gives o the shape of its kind, and returns the paths that it dropped.
func (r request) coerce(o *object) (unknown []string, err error) {
	o.SetGroupVersionKind(r.kind.GVK)
	if !r.kind.isCustom() {
		typed, err := scheme.Scheme.New(r.kind.GVK)
		if err != nil {
			return nil, err
		}
		o.Object, unknown, err = through(typed, o.Object)
		return unknown, err
	}
	s, err := r.kind.schema()
	if err != nil {
		return nil, err
	}
	o.Object["metadata"], unknown, err = through(new(metav1.ObjectMeta), o.Object["metadata"])
	unknown = append(unknown, s.Prune(o.Object)...)
	s.SetDefaults(o.Object)
	return unknown, err
}

// through returns what is left of value after a round trip through a Go type, and the paths that are not.
func through(typed, value any) (left map[string]any, unknown []string, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, nil, err
	}
	faults, err := strictjson.UnmarshalStrict(data, typed, strictjson.DisallowUnknownFields)
	if err != nil {
		return nil, nil, err
	}
	for _, fault := range faults {
		if f, ok := compat.AsType[strictjson.FieldError](fault); ok {
			unknown = append(unknown, f.FieldPath())
		}
	}
	left, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return left, unknown, err
}

// checkIdentity refuses an object that is not the one in the request's path.
func (r request) checkIdentity(o *object) error {
	if r.kind.Namespaced && o.GetNamespace() != "" && o.GetNamespace() != r.Namespace {
		return errors.New("the namespace of the provided object does not match the namespace sent on the request")
	}
	if r.Method != http.MethodPost && o.GetName() != r.Name {
		return fmt.Errorf("the name of the object (%s) does not match the name on the URL (%s)", o.GetName(), r.Name)
	}
	return nil
}

// checkNamespace refuses a new object in a namespace that is absent or being deleted.
func (s *Server) checkNamespace(r request) error {
	if !r.kind.Namespaced {
		return nil
	}
	namespace := s.objects[namespaceKey(r.Namespace)]
	if namespace == nil {
		return apierrors.NewNotFound(namespaceKey(r.Namespace).resource, r.Namespace)
	}
	if namespace.GetDeletionTimestamp() == nil {
		return nil
	}
	reason := fmt.Errorf("unable to create new content in namespace %s because it is being terminated", r.Namespace)
	refusal := apierrors.NewForbidden(r.key().resource, r.Name, reason)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	return refusal
}

// validate checks the metadata of any object, and the rest of a custom one. live is nil for a new object.
func (r request) validate(live, o *object) error {
	metadata := field.NewPath("metadata")
	faults := validation.ValidateObjectMetaAccessor(o, r.kind.Namespaced, r.kind.validateName(), metadata)
	if live != nil {
		faults = append(faults, validation.ValidateObjectMetaAccessorUpdate(o, live, metadata)...)
	}
	if r.kind.isCustom() {
		s, err := r.kind.schema()
		if err != nil {
			return err
		}
		for _, fault := range s.Validate(o.Object) {
			// Another version may have stored what this one refuses, and that does not hold up a status.
			if r.Subresource == "" || strings.HasPrefix(fault.Field, "status") || fault.Field == "<nil>" {
				faults = append(faults, fault)
			}
		}
	} else if !r.kind.is(freelyFinalized) {
		standard := []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, string(corev1.FinalizerKubernetes)}
		for i, name := range o.GetFinalizers() {
			if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
				const detail = "name is neither a standard finalizer name nor is it fully qualified"
				faults = append(faults, field.Invalid(metadata.Child("finalizers").Index(i), name, detail))
			}
		}
	}
	if len(faults) > 0 {
		return r.invalid(faults...)
	}
	return nil
}

func checkSize(o *object) error {
	data, err := o.MarshalJSON()
	if err == nil && len(data) > maxStoredBytes {
		return unexplained(errors.New("etcdserver: request is too large"))
	}
	return err
}
