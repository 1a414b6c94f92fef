package children

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// Adoption is how a declaration takes objects that have no owner.
type Adoption struct {
	// Accept, if set, is asked about an object that records no owner. It gets cached values of its own.
	Accept func(owner metav1.Object, object any) bool
	// ReadOwner gets an owner from the server, as its cache would hold it. It returns nil if there is none.
	ReadOwner func(ctx context.Context, owner metav1.Object) (*store.Item, error)
	// OwnerForm is the form of that cache.
	OwnerForm *store.Form
	// Tell records a normal event on an owner.
	Tell func(owner metav1.Object, reason, note string)
}

// adoptableBy returns what a child of owner records in annotationAdoptableBy, or "" if it records nothing.
// A child that is linked by label needs no record, for its link outlives the owner.
func (s *Set) adoptableBy(owner metav1.Object) string {
	if s.Adoption == nil || s.ByLabel {
		return ""
	}
	return s.kindAndName(owner)
}

func (s *Set) kindAndName(owner metav1.Object) string {
	return s.Owner.GroupVersionKind().GroupKind().String() + "/" + owner.GetName()
}

// marked reports whether a child has what marks returns.
func (s *Set) marked(child *store.Item, d *desired) bool {
	adoptableBy := s.adoptableBy(d.owner)
	return labelOf(child) == s.Label && (adoptableBy == "" || child.Meta().GetAnnotations()[annotationAdoptableBy] == adoptableBy)
}

// marks returns the metadata that keeps a child in the cache, and lets it be taken back.
func (s *Set) marks(d *desired) jsontree.Object {
	meta := jsontree.Object{"labels": jsontree.Object{labelController: s.Label}}
	if adoptableBy := s.adoptableBy(d.owner); adoptableBy != "" {
		jsontree.Member(meta, "annotations")[annotationAdoptableBy] = adoptableBy
	}
	return meta
}

// adopt makes an object that is not a child of d's owner into one, or else returns a
// *NotOursError. With again, it asks to be called on the live object.
func (s *Set) adopt(ctx context.Context, w write.Writer, d *desired, on write.Basis) (child *store.Item, again bool, err error) {
	object := on.Item
	refusal := s.notOurs(object, d.owner)
	switch {
	case s.Adoption == nil || d.owner.GetDeletionTimestamp() != nil:
		return nil, false, refusal
	case !on.Fresh:
		return nil, true, refusal // the cache may still show the owner that has orphaned it
	}
	orphaned := s.isOrphanOf(object, d.owner)
	if !orphaned && (s.Adoption.Accept == nil || !ownerless(object, d.owner, s.Label)) {
		return nil, false, refusal
	}
	owner, err := s.confirmOwner(ctx, d.owner)
	if err != nil {
		return nil, false, err
	}
	if !orphaned && !s.accepts(owner, object) {
		return nil, false, refusal
	}

	meta := s.marks(d)
	if s.ByLabel {
		jsontree.Member(meta, "annotations")[annotationOwner] = d.link
	} else {
		meta["ownerReferences"] = settableMeta(object.Meta())["ownerReferences"]
		s.addReference(meta, d.owner)
	}
	reply, err := w.Patch(ctx, object.Identity, "", jsontree.Object{"metadata": meta})
	if err != nil {
		return nil, write.Stale(err), fmt.Errorf("adopting it: %w", err)
	}
	kind, name := s.Cache.Resource().Kind, kube.Name(d.key)
	klog.FromContext(ctx).Info("Adopted a child", "kind", kind, "child", name, "orphaned", orphaned)
	s.Adoption.Tell(d.owner, "Adopted", "Adopted "+kind+" "+name)
	return reply.Item, false, nil
}

// uncontrolled reports whether an object is free of any controller, and of every declaration but that of label.
func uncontrolled(object *store.Item, label string) bool {
	meta := object.Meta()
	return !object.Terminating && metav1.GetControllerOfNoCopy(meta) == nil &&
		slices.Contains([]string{"", label}, labelOf(object)) && meta.GetAnnotations()[annotationOwner] == ""
}

// isOrphanOf reports whether an object is an orphan of an owner of this kind and name. That both
// are in one namespace is for place to check.
func (s *Set) isOrphanOf(object *store.Item, owner metav1.Object) bool {
	return !s.ByLabel && uncontrolled(object, s.Label) && object.Meta().GetAnnotations()[annotationAdoptableBy] == s.kindAndName(owner)
}

// ownerless reports whether an object neither has nor records any owner but this one, and so
// may be put to the user's function.
func ownerless(object *store.Item, owner metav1.Object, label string) bool {
	return object.Err() == nil && uncontrolled(object, label) &&
		object.Meta().GetAnnotations()[annotationAdoptableBy] == "" && len(otherOwners(object, owner)) == 0
}

func otherOwners(object *store.Item, owner metav1.Object) []metav1.OwnerReference {
	refs := slices.Clone(object.Meta().GetOwnerReferences())
	return slices.DeleteFunc(refs, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}

// confirmOwner returns the live owner, or a conflict if it is on its way out. The garbage collector
// orphans children while the cache may still show their owner alive. If that owner took them
// back, they would be deleted with it.
func (s *Set) confirmOwner(ctx context.Context, owner metav1.Object) (*store.Item, error) {
	live, err := s.Adoption.ReadOwner(ctx, owner)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading its owner before adopting it: %w", err)
	case live == nil || live.Terminating || live.UID != owner.GetUID():
		return nil, apierrors.NewConflict(s.Owner.GroupResource(), owner.GetName(), errors.New("the owner has been deleted"))
	default:
		return live, live.Err()
	}
}

func (s *Set) accepts(owner, object *store.Item) bool {
	return s.Adoption.Accept(s.Adoption.OwnerForm.Copy(owner.Value).(metav1.Object), s.Cache.Form().Copy(object.Value))
}
