package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// ErrUnreadable is the error of an item that cannot be decoded or projected.
var ErrUnreadable = errors.New("cannot be read")

// Form says what a store keeps of each object.
type Form struct {
	// Resource has the Go type of whole objects.
	Resource     kube.Resource
	MetadataOnly bool
	// Project, if set, turns each object into the value that is kept.
	Project func(kube.Typed) (any, error)

	// KeepMeta keeps the metadata of projected objects.
	KeepMeta bool
	// KeepStatus keeps Item.Status.
	KeepStatus bool
	// Managers are the field managers whose Item.AppliedFields are kept.
	Managers []string

	seed maphash.Seed
}

// Whole reports whether values are whole objects.
func (f *Form) Whole() bool { return !f.MetadataOnly && !f.Projected() }

// Projected reports whether values are projections.
func (f *Form) Projected() bool { return f.Project != nil }

// Wire returns the resource as it is listed and watched.
func (f *Form) Wire() kube.Resource {
	if f.MetadataOnly {
		return f.Resource.Metadata()
	}
	return f.Resource
}

// Copy returns a copy of an item's value that shares nothing with it (G2).
func (f *Form) Copy(value any) any {
	if f.Projected() {
		return fields.Clone(value)
	}
	return value.(kube.Typed).DeepCopyObject()
}

// Unreadable returns the error for an object that could not be decoded or projected.
func (f *Form) Unreadable(key kube.Key, cause error) error {
	return fmt.Errorf("%s %s %w: %w", f.Resource.Kind, kube.Name(key), ErrUnreadable, cause)
}

// lastApplied holds a copy of the whole object, a Secret's data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// item puts obj in this form. If others use obj too, a projection gets a copy.
func (f *Form) item(obj *kube.Object, shared bool) *Item {
	value, err := obj.Value, obj.Err
	item := &Item{
		Identity:    kube.IdentityOf(value),
		Generation:  value.GetGeneration(),
		Terminating: value.GetDeletionTimestamp() != nil,
		digest:      obj.Digest,
	}
	for name, label := range value.GetLabels() {
		item.Labels += maphash.Comparable(f.seed, [2]string{name, label})
	}

	var meta metav1.Object = value
	switch {
	case f.MetadataOnly:
		meta = f.metadataOf(value)
		item.Value, err = meta, nil
	case err != nil:
	case f.Projected():
		meta = nil
		if f.KeepMeta {
			meta = f.metadataOf(value)
		}
		if shared || f.KeepMeta {
			value = value.DeepCopyObject().(kube.Typed)
		}
		item.Value, err = f.project(value, item.Identity)
	default:
		item.Value = value
	}
	if meta == nil && err == nil {
		return item
	}

	item.detail = &detail{meta: meta, spec: obj.SpecDigest}
	if err != nil {
		item.detail.err = f.Unreadable(item.Key, err)
	}
	if f.KeepStatus {
		item.detail.status = bytes.Clone(obj.Status)
	}
	if len(f.Managers) > 0 {
		item.detail.holders = obj.Holders()
	}
	for _, manager := range f.Managers {
		if owned := obj.AppliedFields(manager); owned != nil {
			item.detail.applied = append(item.detail.applied, appliedFields{manager, owned})
		}
	}
	return item
}

func (f *Form) project(obj kube.Typed, id kube.Identity) (value any, err error) {
	cause, stack := guard.Call(func() { value, err = f.Project(obj) })
	if stack != nil {
		return nil, fmt.Errorf("its projection panicked: %v", cause)
	}
	if err != nil {
		return nil, fmt.Errorf("its projection failed: %w", err)
	}
	if reflect.ValueOf(value).IsNil() {
		return nil, errors.New("its projection returned nil: to leave objects out, use a selector")
	}
	if meta, ok := value.(metav1.Object); ok {
		cause, stack := guard.Call(func() {
			meta.SetNamespace(id.Key.Namespace)
			meta.SetName(id.Key.Name)
			meta.SetUID(id.UID)
		})
		if stack != nil {
			return nil, fmt.Errorf("its projection has no metadata to fill: %v", cause)
		}
	}
	return value, nil
}

func (f *Form) metadataOf(obj metav1.Object) *metav1.PartialObjectMetadata {
	partial := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Name: obj.GetName(), GenerateName: obj.GetGenerateName(), Namespace: obj.GetNamespace(),
		UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(), Generation: obj.GetGeneration(),
		CreationTimestamp: obj.GetCreationTimestamp(), DeletionTimestamp: obj.GetDeletionTimestamp(),
		DeletionGracePeriodSeconds: obj.GetDeletionGracePeriodSeconds(),
		Labels:                     obj.GetLabels(), Annotations: obj.GetAnnotations(),
		OwnerReferences: obj.GetOwnerReferences(), Finalizers: obj.GetFinalizers(),
	}}
	partial.SetGroupVersionKind(f.Resource.GroupVersionKind())
	if _, ok := partial.Annotations[lastApplied]; ok {
		partial.Annotations = maps.Clone(partial.Annotations)
		delete(partial.Annotations, lastApplied)
	}
	return partial
}
