package webhook

import (
	"context"
	"fmt"
	"reflect"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/certs"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Warnings are shown to the client, whether its request is allowed or not.
type Warnings []string

// Spec declares what a webhook does with objects of type K. At least one function is set.
//
// An error refuses the request. If it is a *field.Error, or several that are joined or aggregated, the client is told as
// by the server's own validation. A panic, a timeout and a failure of a [Reader] are no verdict: the failure policy decides.
// But a *field.Error that is joined with such a failure still refuses.
//
// No function is called for an update that only removes finalizers of an object that is being deleted. So a rule that has
// become stricter cannot keep an old object alive.
type Spec[K cache.Object] struct {
	// Default changes a new or updated object. It is served at /default/NAME. The patch touches only what it has changed:
	// fields that K lacks stay, and a zero value is added only behind a pointer, or in a list or a map.
	Default func(ctx context.Context, obj K) error
	// Validate judges a new or updated object. It is served at /validate/NAME. old is nil on creation, and if the stored
	// object does not decode, so that such an object can be repaired.
	Validate func(ctx context.Context, old, obj K) (Warnings, error)
	// ValidateDelete judges a deletion. It is served at /validate/NAME too. Of a stored object that does not decode, old has
	// only the metadata.
	ValidateDelete func(ctx context.Context, old K) (Warnings, error)
}

// Admit declares a webhook. Its name is unique in the server, and is a DNS label. Call it before the manager runs.
func Admit[K cache.Object](s *Server, name string, kind cache.Kind[K], spec Spec[K]) error {
	validates := spec.Validate != nil || spec.ValidateDelete != nil
	switch {
	case validation.IsDNS1123Label(name) != nil:
		return fmt.Errorf("webhook %q: the name must be lower-case letters, digits and '-'", name)
	case s.inner.names[name]:
		return fmt.Errorf("webhook %s: declare each webhook once, under a name of its own", name)
	case spec.Default == nil && !validates:
		return fmt.Errorf("webhook %s: set Default, Validate or ValidateDelete", name)
	}
	s.inner.names[name] = true
	a := admitter[K]{resource: resourceOf(kind), spec: spec}
	if spec.Default != nil {
		s.inner.add(admission.DefaultPath(name), certs.Mutating, hook{kind: a.resource, decide: a.setDefaults})
	}
	if validates {
		s.inner.add(admission.ValidatePath(name), certs.Validating, hook{kind: a.resource, decide: a.validate})
	}
	return nil
}

func resourceOf[K cache.Object](kind cache.Kind[K]) kube.Resource {
	return kube.Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Resource},
		Kind:                 kind.Kind,
		Namespaced:           kind.Namespaced,
		Type:                 reflect.TypeFor[K](),
	}
}

// Request says who has asked for what.
type Request struct {
	Operation admissionv1.Operation
	User      authenticationv1.UserInfo
	// DryRun is true if nothing will be stored. The webhook must then change nothing elsewhere.
	DryRun bool
}

type requestKey struct{}

// RequestFrom returns the request that a webhook's context is for. Any other context gives the zero value.
func RequestFrom(ctx context.Context) Request {
	request, _ := ctx.Value(requestKey{}).(Request)
	return request
}

// WithRequest returns a context for a request, with which a test can call a webhook's functions by itself.
func WithRequest(ctx context.Context, request Request) context.Context {
	return context.WithValue(ctx, requestKey{}, request)
}
