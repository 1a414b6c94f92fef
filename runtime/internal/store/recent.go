package store

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Recent holds the managedFields of the last versions that a store has taken in. Items
// have none, and they tell who made a change. The zero value is empty.
type Recent struct {
	mu       sync.Mutex
	next     int
	versions [128]struct {
		id      kube.Identity
		managed func() []metav1.ManagedFieldsEntry
	}
}

func (r *Recent) add(obj *kube.Object) {
	id, managed := kube.IdentityOf(obj.Value), obj.KeepManagedFields()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions[r.next].id, r.versions[r.next].managed = id, managed
	r.next = (r.next + 1) % len(r.versions)
}

// ManagedFields returns those of a version, or nil if it is no longer held.
func (r *Recent) ManagedFields(id kube.Identity) []metav1.ManagedFieldsEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, version := range &r.versions {
		if version.id == id && version.managed != nil {
			return version.managed()
		}
	}
	return nil
}
