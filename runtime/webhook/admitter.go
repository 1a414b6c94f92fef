package webhook

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/exactpatch"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// verdict is what a webhook makes of a request. The zero value allows it.
type verdict struct {
	patch    []byte
	warnings Warnings
	err      error
}

// admitter calls the user's functions.
type admitter[K cache.Object] struct {
	resource kube.Resource
	spec     Spec[K]
}

func (a admitter[K]) setDefaults(ctx context.Context, request *admissionv1.AdmissionRequest) verdict {
	if !writesObject(request) {
		return verdict{}
	}
	obj := kube.RawJSON(request.Object.Raw).Decode(a.resource)
	switch {
	case onlyReleases(request, obj.Value):
		return verdict{}
	case obj.Err != nil && a.spec.Validate != nil:
		return verdict{} // the schema comes next and names the field; what that takes, the validator refuses
	case obj.Err != nil:
		return a.undecodable(obj.Err)
	}
	_, sent := kube.CutJSON(request.Object.Raw, "metadata", "managedFields") // the function does not see them
	patch, err := exactpatch.Of(sent, obj.Value, func() error { return orNil(a.spec.Default(ctx, obj.Value.(K))) })
	return verdict{patch: patch, err: err}
}

func (a admitter[K]) validate(ctx context.Context, request *admissionv1.AdmissionRequest) verdict {
	if request.Operation == admissionv1.Delete && a.spec.ValidateDelete != nil {
		return a.validateDelete(ctx, request)
	}
	if !writesObject(request) || a.spec.Validate == nil {
		return verdict{}
	}
	obj := kube.RawJSON(request.Object.Raw).Decode(a.resource)
	switch {
	case onlyReleases(request, obj.Value):
		return verdict{}
	case obj.Err != nil:
		return a.undecodable(obj.Err)
	}
	var old K
	if request.Operation == admissionv1.Update {
		if stored := kube.RawJSON(request.OldObject.Raw).Decode(a.resource); stored.Err == nil {
			old = stored.Value.(K)
		}
	}
	warnings, err := a.spec.Validate(ctx, old, obj.Value.(K))
	return verdict{warnings: warnings, err: orNil(err)}
}

func (a admitter[K]) validateDelete(ctx context.Context, request *admissionv1.AdmissionRequest) verdict {
	stored := kube.RawJSON(request.OldObject.Raw).Decode(a.resource)
	if stored.Err != nil {
		metadata, _ := json.Marshal(stored.Value) // it was decoded just now
		stored = kube.RawJSON(metadata).Decode(a.resource)
	}
	if stored.Err != nil {
		return a.undecodable(stored.Err)
	}
	warnings, err := a.spec.ValidateDelete(ctx, stored.Value.(K))
	return verdict{warnings: warnings, err: orNil(err)}
}

func (a admitter[K]) undecodable(err error) verdict {
	return verdict{err: apierrors.NewBadRequest(fmt.Sprintf("this is not a valid %s: %v", a.resource.Kind, err))}
}

func writesObject(request *admissionv1.AdmissionRequest) bool {
	return request.Operation == admissionv1.Create || request.Operation == admissionv1.Update
}

// onlyReleases reports whether a request does nothing but remove finalizers of an object that is being deleted. It
// compares what was sent, for the Go type may lack a field, or fail to decode.
func onlyReleases(request *admissionv1.AdmissionRequest, obj metav1.Object) bool {
	if request.Operation != admissionv1.Update || obj.GetDeletionTimestamp() == nil {
		return false
	}
	old, oldErr := jsontree.Parse(request.OldObject.Raw)
	updated, updatedErr := jsontree.Parse(request.Object.Raw)
	if oldErr != nil || updatedErr != nil || old == nil {
		return false
	}
	oldMetadata, metadata := jsontree.Member(old, "metadata"), jsontree.Member(updated, "metadata")
	finalizers, _ := oldMetadata["finalizers"].([]any)
	isNew := func(finalizer string) bool { return !slices.Contains(finalizers, any(finalizer)) }
	if oldMetadata["deletionTimestamp"] == nil || slices.ContainsFunc(obj.GetFinalizers(), isNew) {
		return false
	}
	for _, key := range []string{"finalizers", "managedFields", "resourceVersion", "generation"} {
		delete(oldMetadata, key)
		delete(metadata, key)
	}
	return reflect.DeepEqual(old, updated)
}
