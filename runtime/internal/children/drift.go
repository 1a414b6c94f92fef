package children

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// upToDate reports whether applying d to a child would change nothing. The digest
// shows that d is what was last applied, and the managed fields that nobody has
// touched it since. A Secret has no digest, so its values are compared. In doubt
// the answer is no, which costs only a request.
func (s *Set) upToDate(ctx context.Context, child *store.Item, d *desired, manager string) bool {
	if child.Err() != nil {
		return false
	}
	if !s.holdsSecrets() && child.Meta().GetAnnotations()[annotationApplied] != d.digest {
		return false
	}
	managed, err := jsontree.Parse(child.AppliedFields(manager))
	if err != nil {
		return false
	}
	managedMeta, _ := managed["f:metadata"].(jsontree.Object)
	delete(managed, "f:metadata")

	// The live values are seldom needed, and may cost a request.
	liveMeta := sync.OnceValue(func() any { return settableMeta(child.Meta()) })
	live := sync.OnceValue(func() any { return s.whole(ctx, child) })
	if !jsontree.Owns(managedMeta, d.meta, liveMeta) || !jsontree.Owns(managed, d.body, live) {
		return false
	}
	if s.holdsSecrets() && (!sameValues(d.meta, liveMeta()) || !sameValues(d.body, live())) {
		return false
	}
	child.SetVerified(d.digest)
	return true
}

// settableMeta returns the part of the metadata that an apply can set.
func settableMeta(meta metav1.Object) jsontree.Object {
	tree, _ := jsontree.Of(metav1.ObjectMeta{ // metadata always encodes
		Labels:          meta.GetLabels(),
		Annotations:     meta.GetAnnotations(),
		OwnerReferences: meta.GetOwnerReferences(),
		Finalizers:      meta.GetFinalizers(),
		GenerateName:    meta.GetGenerateName(),
	})
	return tree
}

// whole returns the tree of the whole child, or nil if that cannot be had.
func (s *Set) whole(ctx context.Context, child *store.Item) any {
	value := child.Value
	if !s.Cache.Form().Whole() {
		obj, err := s.Cache.Client().Get(ctx, s.Cache.Resource(), child.Key)
		if err != nil {
			return nil
		}
		value = obj.Value
	}
	tree, _ := jsontree.Of(value)
	return tree
}

// sameValues compares the values of a Secret, whose lists are all in its
// metadata and may hold items of others.
func sameValues(want jsontree.Object, live any) bool {
	actual, ok := live.(jsontree.Object)
	for name, value := range want {
		if _, isList := value.([]any); !isList && !jsontree.Within(value, actual[name]) {
			return false
		}
	}
	return ok
}
