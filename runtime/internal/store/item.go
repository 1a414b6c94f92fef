package store

import (
	"cmp"
	"reflect"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	// digest is kube.Object.Digest. It takes no room, for it fills the padding.
	digest uint32

	// detail is nil for most projections, which keeps them small.
	detail *detail
}

type detail struct {
	meta     metav1.Object
	err      error
	status   []byte
	applied  []appliedFields
	holders  []kube.Holder
	verified atomic.Pointer[string]
	// spec is kube.Object.SpecDigest.
	spec uint32
}

type appliedFields struct {
	manager string
	fields  []byte
}

// Meta returns the metadata. For a projection it is nil without Form.KeepMeta.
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

// Status is kube.Object.Status. It needs Form.KeepStatus.
func (i *Item) Status() []byte { return i.detail.status }

// AppliedFields is kube.Object.AppliedFields. The manager must be among Form.Managers.
func (i *Item) AppliedFields(manager string) []byte {
	for _, applied := range i.detail.applied {
		if applied.manager == manager {
			return applied.fields
		}
	}
	return nil
}

// Holders is kube.Object.Holders. It needs Form.Managers.
func (i *Item) Holders() []kube.Holder { return i.detail.holders }

// Verified reports whether SetVerified was last called with digest.
func (i *Item) Verified(digest string) bool {
	last := i.detail.verified.Load()
	return last != nil && *last == digest
}

// SetVerified remembers that this version is as the desired state with that
// digest wants it. The note goes away with the version.
func (i *Item) SetVerified(digest string) { i.detail.verified.Store(&digest) }

func sameObject(a, b *Item) bool { return a != nil && b != nil && a.UID == b.UID }

// readsAs reports whether two items of one version show readers the same.
func (i *Item) readsAs(other *Item) bool {
	return i == other || (i.Err() == nil) == (other.Err() == nil) && reflect.DeepEqual(i.Value, other.Value)
}

// Sorted sorts items by namespace and name, so that what a reconcile derives
// from a list is the same each time.
func Sorted(items []*Item) []*Item {
	slices.SortFunc(items, func(a, b *Item) int {
		return cmp.Or(cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
	})
	return items
}
