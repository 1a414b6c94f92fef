// Package children keeps the objects that a reconciled object owns (G7): it links
// them to their owner, applies them only where they differ, and deletes them.
package children

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// What the runtime stores on children. Clusters hold these names, so they can never change.
const (
	// labelController marks a child, and narrows its cache on the server.
	labelController = "ctrlgen.dev/controller"
	// annotationOwner names the owner of a child that is linked by label. A
	// label's value is too short for a name.
	annotationOwner = "ctrlgen.dev/owner"
	// annotationAdoptableBy names the kind and name of the owner that may take an orphan back.
	annotationAdoptableBy = "ctrlgen.dev/adoptable-by"
	// annotationApplied is a digest of the state that was last applied.
	annotationApplied = kube.AnnotationApplied
)

// Selector returns the label selector for the children that have label.
func Selector(label string) string { return labelController + "=" + label }

// Config describes one declaration of children.
type Config struct {
	// Cache must keep metadata, and the fields that the writers' manager has applied.
	Cache *mirror.Cache
	// Label tells these children from those of other declarations.
	Label string
	// ByLabel links them to the owner's name, and not by an owner reference.
	ByLabel bool
	// TakeOver makes Apply take the fields of the Update entry that holds the owner
	// reference, and TakeOverFrom those of the managers that it names.
	TakeOver     bool
	TakeOverFrom []string
	// Verbs are those of create, patch and delete that may be sent.
	Verbs []string
	// Replace, if set, is the policy with which Apply deletes a child that cannot be changed.
	Replace metav1.DeletionPropagation
	// Ready and Prune say what a [Round] is for. Ready needs a cache of whole objects that keeps their status.
	Ready, Prune bool
	// Adoption is nil if nothing is adopted.
	Adoption *Adoption
	// Owner is the reconciled kind. An owner has its Go type, or else OwnerValue.
	Owner      kube.Resource
	OwnerValue reflect.Type
	// WriterFor returns the writer of Cache on behalf of an owner.
	WriterFor func(ctx context.Context, owner metav1.Object) write.Writer
	// Warn records a warning event on an owner.
	Warn func(owner metav1.Object, reason, note string)
}

// Set is the children of one declaration, for all owners.
type Set struct {
	Config
	byLink mirror.Index
	warned *lru.Cache // the warnings that were given
	rounds sync.Map   // the *Round of each link whose owner is being reconciled
}

// New indexes the cache by owner.
func New(config Config) *Set {
	s := &Set{Config: config, warned: lru.New(warnedKept)}
	s.byLink = s.Cache.AddIndex(func(item *store.Item) []string {
		if _, link := s.OwnerOf(item); link != "" {
			return []string{link}
		}
		return nil
	})
	return s
}

// Find returns a cached child of owner, or nil.
func (s *Set) Find(owner metav1.Object, name string) (*store.Item, error) {
	link, err := s.link(owner)
	if err != nil {
		return nil, err
	}
	key, err := s.place(owner, kube.ParseName(name))
	if err != nil {
		return nil, err
	}
	if item := s.Cache.Item(key); item != nil && s.belongs(item, link) {
		return item, nil
	}
	return nil, nil
}

// List returns the cached children of owner, sorted.
func (s *Set) List(owner metav1.Object) ([]*store.Item, error) {
	link, err := s.link(owner)
	if err != nil {
		return nil, err
	}
	var namespace string
	if s.Cache.Split() && s.Owner.Namespaced && !s.ByLabel {
		namespace = owner.GetNamespace() // no other can hold its children
	}
	if err := s.Cache.Check(namespace); err != nil {
		return nil, err
	}
	return store.Sorted(s.byLink.Items(link)), nil
}

// Delete deletes a child, as long as it is one, and reports whether it lingers.
func (s *Set) Delete(
	ctx context.Context, owner metav1.Object, child *store.Item, policy metav1.DeletionPropagation,
) (lingers bool, err error) {
	w := s.WriterFor(ctx, owner)
	_, link := s.OwnerOf(child)
	err = write.RetryOnConflict(ctx, w, child.Key, child, func(on write.Basis) (again bool, err error) {
		switch {
		case on.Item == nil || !s.belongs(on.Item, link):
			return false, nil
		case labelOf(on.Item) == "" && labelOf(child) != "":
			// Somebody is handing it over to another declaration.
			return false, nil
		case on.Item.Terminating:
			lingers = true
			return false, nil
		}
		lingers, err = w.Delete(ctx, on.Item.Identity, policy)
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return apierrors.IsConflict(err), err
	})
	if err != nil {
		return false, fmt.Errorf("deleting %s %s: %w", s.Cache.Resource().Kind, kube.Name(child.Key), err)
	}
	return lingers, nil
}

// DeleteAll deletes children, and their dependents in the background, and returns how many
// remain. One failure does not spare the others.
func (s *Set) DeleteAll(ctx context.Context, owner metav1.Object, children []*store.Item) (remaining int, err error) {
	for _, child := range children {
		lingers, deleteErr := s.Delete(ctx, owner, child, metav1.DeletePropagationBackground)
		if lingers || deleteErr != nil {
			remaining++
		}
		err = errors.Join(err, deleteErr)
		if ctx.Err() != nil {
			return remaining, errors.Join(err, ctx.Err())
		}
	}
	return remaining, err
}
