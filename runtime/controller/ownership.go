package controller

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// children is Children without the types.
type children struct {
	handle *Handle
	cache  *mirror.Cache
	// label is the value of labelController.
	label   string
	byLabel bool
	byOwner *mirror.Index
}

func newChildren(h *Handle, spec mirror.Spec, name string, byLabel bool, trigger trigger) *children {
	c := &children{handle: h, label: h.name, byLabel: byLabel, cache: mirror.Detached(spec)}
	if name != "" {
		c.label += "." + name
	}
	res := spec.Resource
	twin := func(other *children) bool {
		return other.label == c.label && other.cache.Resource().GroupResource() == res.GroupResource()
	}
	switch {
	case !h.declared():
		h.faultf("declare the controller before its children")
	case len(validation.IsValidLabelValue(c.label)) > 0:
		h.faultf("children %q cannot be labelled %q: use a name of letters and digits, with 63 characters in all", name, c.label)
	case slices.ContainsFunc(h.owned, twin):
		h.faultf("it owns %s twice: give each a name of its own", res)
	case !byLabel && h.primary.Resource().Namespaced && !res.Namespaced:
		h.faultf("a namespaced %s cannot be the owner of a cluster-scoped %s: link them by label", h.primary.Resource().Kind, res.Kind)
	default:
		c.cache = h.open(narrowed(spec, labelController+"="+c.label), mirror.Needs{Meta: true, Manager: h.opts.FieldManager})
		c.cache.Subscribe(func(event mirror.Event) { c.onEvent(event, trigger) })
		h.owned = append(h.owned, c)
		h.group.need(c.cache, "", "get", "create", "patch", "delete")
		if !byLabel {
			h.collected = true
			h.group.need(h.primary, "/finalizers", "update")
		}
	}
	c.byOwner = c.cache.AddIndex(func(item *mirror.Item) []string {
		if _, link := c.ownerOf(item); link != "" {
			return []string{link}
		}
		return nil
	})
	return c
}

// link returns the string that ties children to owner: its UID, or by label its
// resource and name.
func (c *children) link(owner metav1.Object) (string, error) {
	res := c.handle.primary.Resource()
	switch t := reflect.TypeOf(owner); {
	case t != res.Type && t != c.handle.valueType:
		return "", fmt.Errorf("the owner must be a %s, not a %T", res.Kind, owner)
	case reflect.ValueOf(owner).IsNil():
		return "", fmt.Errorf("the owner is a nil %s", res.Kind)
	case c.byLabel:
		return res.String() + "/" + kube.Name(c.handle.normal(ctrl.KeyOf(owner))), nil
	case owner.GetUID() == "":
		return "", fmt.Errorf("the owner %s has no UID: read it from a cache or the server", owner.GetName())
	default:
		return string(owner.GetUID()), nil
	}
}

// ownerOf returns the key of a child's owner and the link to it, which is empty
// if the object is no child of this set. A child that has lost its label still
// counts.
func (c *children) ownerOf(item *mirror.Item) (owner ctrl.Key, link string) {
	meta, res := item.Meta(), c.handle.primary.Resource()
	if label, ok := meta.GetLabels()[labelController]; ok && label != c.label {
		return owner, ""
	}
	if c.byLabel {
		link = meta.GetAnnotations()[annotationOwner]
		if name, ok := strings.CutPrefix(link, res.String()+"/"); ok {
			return kube.ParseName(name), link
		}
		return owner, ""
	}
	ref := metav1.GetControllerOfNoCopy(meta)
	if ref == nil || schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() != res.GroupVersionKind().GroupKind() {
		return owner, ""
	}
	return c.handle.normal(ctrl.Key{Namespace: item.Key.Namespace, Name: ref.Name}), string(ref.UID)
}

func (c *children) belongs(item *mirror.Item, link string) bool {
	_, actual := c.ownerOf(item)
	return actual == link
}

func (c *children) notOurs(item *mirror.Item, owner metav1.Object) error {
	meta := item.Meta()
	holder := "it has no owner"
	switch ref, label := metav1.GetControllerOfNoCopy(meta), meta.GetLabels()[labelController]; {
	case label != "" && label != c.label:
		holder = "it is managed by controller " + label
	case ref != nil && ref.Name == owner.GetName() && ref.Kind == c.handle.primary.Resource().Kind && ref.UID != owner.GetUID():
		holder = "it belongs to an earlier " + ref.Kind + " of this name, and awaits garbage collection"
	case ref != nil:
		holder = "it belongs to " + ref.Kind + " " + ref.Name
	case meta.GetAnnotations()[annotationOwner] != "":
		holder = "it belongs to " + meta.GetAnnotations()[annotationOwner]
	}
	return &NotOursError{Kind: c.cache.Resource().Kind, Key: item.Key, holder: holder}
}

func (c *children) onEvent(event mirror.Event, trigger trigger) {
	h := c.handle
	if !h.active.Load() {
		return
	}
	var owners []ctrl.Key
	var links []string
	for _, item := range states(event) {
		owner, link := c.ownerOf(item)
		if links = append(links, link); link != "" && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	if links[0] != links[len(links)-1] || h.passesTrigger(trigger, event, false) {
		for _, owner := range owners {
			h.react(event, owner, describe(c.cache, event))
		}
	}
}

// place completes a child's key, and checks that the child may be there.
func (c *children) place(owner metav1.Object, key ctrl.Key) (ctrl.Key, error) {
	res := c.cache.Resource()
	if key.Name == "" {
		return key, fmt.Errorf("a %s needs a name to be a child: with generateName, a repeated pass would make a second one", res.Kind)
	}
	if !res.Namespaced {
		return ctrl.Key{Name: key.Name}, c.cache.Check("")
	}
	home := c.handle.normal(ctrl.KeyOf(owner)).Namespace
	if key.Namespace = cmp.Or(key.Namespace, home, c.cache.Namespace()); key.Namespace == "" {
		return key, fmt.Errorf("%s %s needs a namespace, for its owner has none", res.Kind, key.Name)
	}
	if !c.byLabel && home != "" && key.Namespace != home {
		return key, fmt.Errorf("%s %s is outside its owner's namespace %s: link such children by label", res.Kind, kube.Name(key), home)
	}
	return key, c.cache.Check(key.Namespace)
}

// find returns a cached child, or nil.
func (c *children) find(owner metav1.Object, name string) (*mirror.Item, error) {
	link, err := c.link(owner)
	if err != nil {
		return nil, err
	}
	key, err := c.place(owner, kube.ParseName(name))
	if item := c.cache.Item(key); err == nil && item != nil && c.belongs(item, link) {
		return item, nil
	}
	return nil, err
}

func (c *children) list(owner metav1.Object) ([]*mirror.Item, error) {
	link, err := c.link(owner)
	if err = cmp.Or(err, c.cache.Check("")); err != nil {
		return nil, err
	}
	return mirror.Sorted(c.byOwner.Items(link)), nil
}

// remove deletes a child, as long as it is one, and reports whether it lingers.
func (c *children) remove(ctx context.Context, owner metav1.Object, item *mirror.Item) (lingers bool, err error) {
	w := c.handle.writerFor(ctx, owner, c.cache)
	_, link := c.ownerOf(item)
	for attempt := 1; !item.Terminating; attempt++ {
		lingers, err = c.cache.Delete(ctx, item.Identity)
		switch {
		case err == nil || apierrors.IsNotFound(err):
			return lingers, nil
		case !apierrors.IsConflict(err) || attempt == conflictAttempts:
			w.suspect(item.Key, err)
			return false, fmt.Errorf("deleting %s %s: %w", c.cache.Resource().Kind, kube.Name(item.Key), err)
		}
		if _, item, err = w.reread(ctx, item.Key); item == nil || !c.belongs(item, link) {
			return false, err
		}
	}
	return true, nil
}
