package children

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// link returns the string that ties children to owner: its UID, or by label its
// resource and name.
func (s *Set) link(owner metav1.Object) (string, error) {
	switch t := reflect.TypeOf(owner); {
	case t != s.Owner.Type && t != s.OwnerValue:
		return "", fmt.Errorf("the owner must be a %s, not a %T", s.Owner.Kind, owner)
	case reflect.ValueOf(owner).IsNil():
		return "", fmt.Errorf("the owner is a nil %s", s.Owner.Kind)
	case !s.ByLabel && owner.GetUID() == "":
		return "", fmt.Errorf("the owner %s has no UID: read it from a cache or the server", owner.GetName())
	default:
		return s.linkTo(owner), nil
	}
}

func (s *Set) linkTo(owner metav1.Object) string {
	if s.ByLabel {
		return s.Owner.String() + "/" + kube.Name(s.Owner.Normal(kube.KeyOf(owner)))
	}
	return string(owner.GetUID())
}

func labelOf(item *store.Item) string { return item.Meta().GetLabels()[labelController] }

// OwnerOf returns the key of a child's owner and the link to it, which is empty if
// the object is no child of this set. A child that has lost its label still counts.
func (s *Set) OwnerOf(item *store.Item) (owner kube.Key, link string) {
	if label, ok := item.Meta().GetLabels()[labelController]; ok && label != s.Label {
		return owner, ""
	}
	return s.linkedOwner(item)
}

// linkedOwner is OwnerOf, whichever declaration the object is labelled for.
func (s *Set) linkedOwner(item *store.Item) (owner kube.Key, link string) {
	meta := item.Meta()
	if s.ByLabel {
		link = meta.GetAnnotations()[annotationOwner]
		if name, ok := strings.CutPrefix(link, s.Owner.String()+"/"); ok {
			return kube.ParseName(name), link
		}
		return owner, ""
	}
	ref := metav1.GetControllerOfNoCopy(meta)
	if ref == nil {
		return owner, ""
	}
	if schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() != s.Owner.GroupVersionKind().GroupKind() {
		return owner, ""
	}
	return s.Owner.Normal(kube.Key{Namespace: item.Key.Namespace, Name: ref.Name}), string(ref.UID)
}

func (s *Set) belongs(item *store.Item, link string) bool {
	_, actual := s.OwnerOf(item)
	return actual == link
}

// notOurs says who has an object that is not owner's child, and what can be done. That is never
// to delete it: it may hold data.
func (s *Set) notOurs(item *store.Item, owner metav1.Object) *NotOursError {
	e := &NotOursError{Key: item.Key, Remedy: "use another name"}
	meta := item.Meta()
	ref := metav1.GetControllerOfNoCopy(meta)
	adoptableBy := meta.GetAnnotations()[annotationAdoptableBy]
	others := otherOwners(item, owner)
	_, link := s.linkedOwner(item)
	switch label := labelOf(item); {
	case label != "" && label != s.Label && link == s.linkTo(owner):
		e.Holder = "it is this " + s.Owner.Kind + "'s, but is labelled for " + label + " and not " + s.Label
		e.Remedy += ", or to move it here, remove its label " + labelController
	case label != "" && label != s.Label:
		e.Holder = "it is managed by controller " + label
	case ref != nil && ref.Name == owner.GetName() && ref.Kind == s.Owner.Kind && ref.UID != owner.GetUID():
		e.Holder = "it belongs to an earlier " + ref.Kind + " of this name, and awaits garbage collection"
		e.Remedy = "wait for that, or use another name"
	case ref != nil:
		e.Holder = "it belongs to " + ref.Kind + " " + ref.Name
	case meta.GetAnnotations()[annotationOwner] != "":
		e.Holder = "it belongs to " + meta.GetAnnotations()[annotationOwner]
	case item.Terminating:
		e.Holder, e.Remedy = "it is being deleted", "wait for that, or use another name"
	case owner.GetDeletionTimestamp() != nil:
		e.Holder = "it has no owner, and a " + s.Owner.Kind + " that is being deleted adopts nothing"
	case s.isOrphanOf(item, owner):
		e.Holder, e.Remedy = "it is an orphan of "+adoptableBy, "add adopt=true to +ctrlgen:owns to take it back"
	case adoptableBy != "":
		e.Holder = "it is an orphan of " + adoptableBy
	case len(others) > 0:
		e.Holder = "it belongs to " + others[0].Kind + " " + others[0].Name
	case s.adoptableBy(owner) != "":
		e.Holder = "it has no owner"
		annotation := annotationAdoptableBy + "=" + s.adoptableBy(owner)
		e.Remedy += ", or if it is meant for this " + s.Owner.Kind + ", annotate it with " + annotation
	default:
		e.Holder = "it has no owner"
		e.Remedy += ", or have adoptFunc on +ctrlgen:owns accept it"
	}
	return e
}

// place completes a child's key, and checks that the child may be there.
func (s *Set) place(owner metav1.Object, key kube.Key) (kube.Key, error) {
	res := s.Cache.Resource()
	if key.Name == "" {
		return key, fmt.Errorf("a %s needs a name to be a child: "+
			"with generateName, a repeated reconcile would make a second one", res.Kind)
	}
	if !res.Namespaced {
		return kube.Key{Name: key.Name}, s.Cache.Check("")
	}
	home := s.Owner.Normal(kube.KeyOf(owner)).Namespace
	key.Namespace = cmp.Or(key.Namespace, home, s.Cache.Namespace())
	if key.Namespace == "" {
		return key, fmt.Errorf("%s %s needs a namespace, for its owner has none", res.Kind, key.Name)
	}
	if !s.ByLabel && home != "" && key.Namespace != home {
		return key, fmt.Errorf("%s %s is outside its owner's namespace %s: link such children by label",
			res.Kind, kube.Name(key), home)
	}
	return key, s.Cache.Check(key.Namespace)
}

// addReference makes owner the controller in a child's metadata.
func (s *Set) addReference(meta jsontree.Object, owner metav1.Object) {
	uid := string(owner.GetUID())
	refs, _ := meta["ownerReferences"].([]any)
	refs = slices.DeleteFunc(refs, func(item any) bool {
		ref, _ := item.(jsontree.Object)
		return ref["uid"] == uid
	})
	meta["ownerReferences"] = append(refs, jsontree.Object{
		"apiVersion":         s.Owner.GroupVersion().String(),
		"kind":               s.Owner.Kind,
		"name":               owner.GetName(),
		"uid":                uid,
		"controller":         true,
		"blockOwnerDeletion": true,
	})
}
