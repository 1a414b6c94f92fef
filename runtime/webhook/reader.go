package webhook

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// errLookup marks an error that says nothing about the request that a webhook judges.
var errLookup = errors.New("a lookup failed")

// Reader looks objects up for a webhook. It asks the API server each time, so it finds what was created a moment ago, and
// waits for no cache. A webhook that returns one of its errors, other than NotFound, gives no verdict.
type Reader[K cache.Object] struct {
	client   *kube.Client
	resource kube.Resource

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Reads returns a reader of a kind. It needs the verbs get and list.
func Reads[K cache.Object](s *Server, kind cache.Kind[K]) *Reader[K] {
	resource := resourceOf(kind)
	s.inner.slot.Lookups = append(s.inner.slot.Lookups, resource)
	return &Reader[K]{client: s.inner.client, resource: resource}
}

// Get returns one object, or an error for which apierrors.IsNotFound is true. No object has a name such as "" or "a/b".
func (r *Reader[K]) Get(ctx context.Context, key ctrl.Key) (obj K, err error) {
	if !kube.IsName(key.Name) || r.resource.Namespaced && !kube.IsName(key.Namespace) {
		return obj, apierrors.NewNotFound(r.resource.GroupResource(), key.Name)
	}
	found, err := r.client.Get(ctx, r.resource, r.resource.Normal(key))
	if err == nil {
		err = found.Err
	}
	switch {
	case apierrors.IsNotFound(err):
		return obj, err
	case err != nil:
		return obj, fmt.Errorf("%w: %w", errLookup, err)
	}
	return found.Value.(K), nil
}

// List returns the objects that match selector, which may be nil. An empty namespace is all. One object that does not
// decode fails the call, and the error names it: a verdict on the others alone could be wrong.
func (r *Reader[K]) List(ctx context.Context, namespace string, selector labels.Selector) ([]K, error) {
	scope := kube.Scope{Namespace: namespace}
	if selector != nil {
		if _, selects := selector.Requirements(); !selects {
			return nil, nil // labels.Nothing, whose text is that of everything
		}
		scope.Labels = selector.String()
	}
	var all []K
	var errs []error
	_, err := r.client.List(ctx, r.resource, scope, kube.DefaultPageSize, func(raw kube.Raw) {
		if found := raw.Decode(r.resource); found.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", kube.Name(kube.KeyOf(found.Value)), found.Err))
		} else {
			all = append(all, found.Value.(K))
		}
	})
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, fmt.Errorf("%w: %w", errLookup, err)
	}
	return all, nil
}
