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
	case s.ByLabel:
		return s.Owner.String() + "/" + kube.Name(s.Owner.Normal(kube.KeyOf(owner))), nil
	case owner.GetUID() == "":
		return "", fmt.Errorf("the owner %s has no UID: read it from a cache or the server", owner.GetName())
	default:
		return string(owner.GetUID()), nil
	}
}

// OwnerOf returns the key of a child's owner and the link to it, which is empty if
// the object is no child of this set. A child that has lost its label still counts.
func (s *Set) OwnerOf(item *store.Item) (owner kube.Key, link string) {
	meta := item.Meta()
	if label, ok := meta.GetLabels()[labelController]; ok && label != s.Label {
		return owner, ""
	}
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

// holder says who has an object that is not owner's child.
func (s *Set) holder(item *store.Item, owner metav1.Object) string {
	meta := item.Meta()
	ref := metav1.GetControllerOfNoCopy(meta)
	label := meta.GetLabels()[labelController]
	switch {
	case label != "" && label != s.Label:
		return "it is managed by controller " + label
	case ref != nil && ref.Name == owner.GetName() && ref.Kind == s.Owner.Kind && ref.UID != owner.GetUID():
		return "it belongs to an earlier " + ref.Kind + " of this name, and awaits garbage collection"
	case ref != nil:
		return "it belongs to " + ref.Kind + " " + ref.Name
	case meta.GetAnnotations()[annotationOwner] != "":
		return "it belongs to " + meta.GetAnnotations()[annotationOwner]
	default:
		return "it has no owner"
	}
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
