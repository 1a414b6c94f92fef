package mirror

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Item is one version of one object. It does not change once it is stored.
type Item struct {
	kube.Identity
	// Value is the object, its metadata or its projection. If Err is set it is
	// the last value that could be read, or nil.
	Value      any
	Generation int64
	// Labels is a hash of the labels.
	Labels      uint64
	Terminating bool

	// detail is nil for most projections, which keeps them small.
	detail *detail
}

type detail struct {
	meta     metav1.Object
	err      error
	status   []byte
	applied  map[string][]byte
	verified atomic.Pointer[string]
}

// Meta returns the metadata. For a projection it is nil without Needs.Meta.
func (i *Item) Meta() metav1.Object {
	if i.detail == nil {
		return nil
	}
	return i.detail.meta
}

// Err says why this version could not be decoded or projected.
func (i *Item) Err() error {
	if i.detail == nil {
		return nil
	}
	return i.detail.err
}

// Status is kube.Object.Status. It needs Needs.Status.
func (i *Item) Status() []byte { return i.detail.status }

// AppliedFields is kube.Object.AppliedFields. It needs Needs.Manager.
func (i *Item) AppliedFields(manager string) []byte { return i.detail.applied[manager] }

// Verified reports whether SetVerified was last called with digest.
func (i *Item) Verified(digest string) bool {
	last := i.detail.verified.Load()
	return last != nil && *last == digest
}

// SetVerified remembers that this version is as the desired state with that
// digest wants it. The note goes away with the version.
func (i *Item) SetVerified(digest string) { i.detail.verified.Store(&digest) }

// Sorted sorts items by namespace and name, so that what a pass derives from a
// list does not change from one pass to the next.
func Sorted(items []*Item) []*Item {
	slices.SortFunc(items, func(a, b *Item) int {
		return cmp.Or(cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
	})
	return items
}

// lastApplied holds a copy of the whole object, a Secret's data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// newItem makes the cache's form of obj. If others use obj too, a projection
// gets a copy.
func (c *Cache) newItem(obj *kube.Object, shared bool) *Item {
	value, err := obj.Value, obj.Err
	item := &Item{
		Identity:    kube.IdentityOf(value),
		Generation:  value.GetGeneration(),
		Terminating: value.GetDeletionTimestamp() != nil,
	}
	for name, label := range value.GetLabels() {
		item.Labels += maphash.Comparable(c.set.seed, [2]string{name, label})
	}

	var meta metav1.Object = value
	switch {
	case c.spec.MetadataOnly:
		meta = c.metadataOf(value)
		item.Value, err = meta, nil
	case err != nil:
	case c.spec.Project != nil:
		if meta = nil; c.keepMeta {
			meta = c.metadataOf(value)
		}
		if shared || c.keepMeta {
			value = value.DeepCopyObject().(kube.Typed)
		}
		item.Value, err = c.project(value, item.Identity)
	default:
		item.Value = value
	}
	if meta == nil && err == nil {
		return item
	}

	item.detail = &detail{meta: meta}
	if err != nil {
		item.detail.err = fmt.Errorf("%s %s %w: %w", c.spec.Resource.Kind, kube.Name(item.Key), ErrUnreadable, err)
		if last := c.Item(item.Key); last != nil && last.UID == item.UID {
			item.Value = last.Value
		}
	}
	if c.keepStatus {
		item.detail.status = bytes.Clone(obj.Status)
	}
	for _, manager := range c.managers {
		if fields := obj.AppliedFields(manager); fields != nil {
			if item.detail.applied == nil {
				item.detail.applied = map[string][]byte{}
			}
			item.detail.applied[manager] = fields
		}
	}
	return item
}

// itemOf is newItem for a version that the cache may hold already.
func (c *Cache) itemOf(raw kube.Raw) *Item {
	id := raw.Identity()
	if item := c.Item(id.Key); item != nil && item.Identity == id {
		return item
	}
	return c.newItem(raw.Decode(c.wire()), false)
}

func (c *Cache) project(obj kube.Typed, id kube.Identity) (value any, err error) {
	if cause, stack := guard.Call(func() { value, err = c.spec.Project(obj) }); stack != nil {
		return nil, fmt.Errorf("its projection panicked: %v", cause)
	}
	if err != nil {
		return nil, fmt.Errorf("its projection failed: %w", err)
	}
	if reflect.ValueOf(value).IsNil() {
		return nil, errors.New("its projection returned nil: to leave objects out, use a selector")
	}
	if meta, ok := value.(metav1.Object); ok {
		if cause, stack := guard.Call(func() {
			meta.SetNamespace(id.Key.Namespace)
			meta.SetName(id.Key.Name)
			meta.SetUID(id.UID)
		}); stack != nil {
			return nil, fmt.Errorf("its projection has no metadata to fill: %v", cause)
		}
	}
	return value, nil
}

func (c *Cache) metadataOf(obj metav1.Object) *metav1.PartialObjectMetadata {
	partial := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Name: obj.GetName(), GenerateName: obj.GetGenerateName(), Namespace: obj.GetNamespace(),
		UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(), Generation: obj.GetGeneration(),
		CreationTimestamp: obj.GetCreationTimestamp(), DeletionTimestamp: obj.GetDeletionTimestamp(),
		DeletionGracePeriodSeconds: obj.GetDeletionGracePeriodSeconds(),
		Labels:                     obj.GetLabels(), Annotations: obj.GetAnnotations(),
		OwnerReferences: obj.GetOwnerReferences(), Finalizers: obj.GetFinalizers(),
	}}
	partial.SetGroupVersionKind(c.spec.Resource.GroupVersionKind())
	if _, ok := partial.Annotations[lastApplied]; ok {
		partial.Annotations = maps.Clone(partial.Annotations)
		delete(partial.Annotations, lastApplied)
	}
	return partial
}

// After reports whether version a is later than b. Everything is later than
// the empty version, and versions that have no order are later if they differ.
func After(a, b string) bool {
	if a == "" || b == "" {
		return a != ""
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order > 0 || err != nil && a != b
}

// reached reports whether a is b or later. Where versions have no order it
// says yes, so that the watch has the last word.
func reached(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return a != "" && (order >= 0 || err != nil)
}
