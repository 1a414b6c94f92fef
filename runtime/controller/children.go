package controller

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// OwnsOptions configures one kind of children.
type OwnsOptions[V any] struct {
	// Name tells apart two sets of children of one kind, so that pruning one
	// leaves the other. It is stored on them. The default is none.
	Name string
	// ByLabel links children to the owner's name by a label and an annotation.
	// They may then live in any scope, and they outlive the owner unless it
	// deletes them. A successor of the same name takes them over. By default they
	// have an owner reference, and the garbage collector deletes them.
	ByLabel bool
	// Trigger says which updates of a child start a pass for its owner.
	Trigger Trigger[V]
}

// Children manages the children of type K, which are cached as values of type V
// and described by apply configurations of type A.
//
// In its methods, owner is an object of the reconciled kind. A child's name is
// either "namespace/name", or "name" for the owner's namespace and for cluster
// scope. The values that they return are the caller's own.
type Children[K cache.Object, V any, A runtime.ApplyConfiguration] struct {
	set *children
}

// Owns declares children. Only this controller's are cached, and a change of
// one starts a pass for its owner.
func Owns[A runtime.ApplyConfiguration, K cache.Object, V any](h *Handle, source cache.Source[K, V], opts OwnsOptions[V]) *Children[K, V, A] {
	return &Children[K, V, A]{newChildren(h, mirror.Source(source).Spec(), opts.Name, opts.ByLabel, triggerOf(opts.Trigger))}
}

// Cache returns the cache, which holds the children of every owner.
func (c *Children[K, V, A]) Cache() *View[K, V] { return newView[K, V](c.set.cache) }

// Get returns a child from the cache. The error is NotFound if owner has no
// child of that name, even if somebody else has.
func (c *Children[K, V, A]) Get(owner metav1.Object, name string) (V, error) {
	item, err := c.set.find(owner, name)
	if err == nil && item == nil {
		err = apierrors.NewNotFound(c.set.cache.Resource().GroupResource(), kube.ParseName(name).Name)
	}
	return c.value(item, err)
}

// List returns owner's children from the cache, in the order of namespace and
// name. It fails if one of them cannot be read.
func (c *Children[K, V, A]) List(owner metav1.Object) ([]V, error) {
	items, err := c.set.list(owner)
	values := make([]V, len(items))
	for i, item := range items {
		if values[i], err = c.value(item, nil); err != nil {
			return nil, err
		}
	}
	return values, err
}

// Apply makes a child as desired by server-side apply, and returns it. Fields
// that an earlier Apply set and desired lacks are removed, and fields that
// others changed are taken back. It sends nothing if nothing would change.
//
// If the name is taken by an object that is not owner's child, the error is a
// [*NotOursError]. If the change is to an immutable field, it is an [*ImmutableError].
func (c *Children[K, V, A]) Apply(ctx context.Context, owner metav1.Object, desired A) (V, error) {
	return c.value(c.set.apply(ctx, owner, desired, true))
}

// Ensure creates a child if there is none, and otherwise returns it as it is.
// Use it for what must be made only once, such as a password or a Job, and use
// the result, not desired. It refuses a foreign object as [Children.Apply] does.
func (c *Children[K, V, A]) Ensure(ctx context.Context, owner metav1.Object, desired A) (V, error) {
	return c.value(c.set.apply(ctx, owner, desired, false))
}

// Delete deletes a child, and its dependents in the background. It does nothing
// if owner has no child of that name.
func (c *Children[K, V, A]) Delete(ctx context.Context, owner metav1.Object, name string) error {
	item, err := c.set.find(owner, name)
	if item != nil {
		_, err = c.set.remove(ctx, owner, item)
	}
	return err
}

// Prune deletes all of owner's children but those named in keep, where a bare
// name stands for any namespace. It returns how many of the others remain, held
// by their finalizers or a grace period. The end of each starts a pass.
func (c *Children[K, V, A]) Prune(ctx context.Context, owner metav1.Object, keep ...string) (remaining int, err error) {
	items, err := c.set.list(owner)
	kept := make(map[string]bool, len(keep))
	for _, name := range keep {
		kept[name] = true
	}
	for _, item := range slices.DeleteFunc(items, func(item *mirror.Item) bool { return kept[item.Key.Name] || kept[kube.Name(item.Key)] }) {
		lingers, removeErr := c.set.remove(ctx, owner, item)
		if lingers || removeErr != nil {
			remaining++
		}
		if err = errors.Join(err, removeErr); ctx.Err() != nil {
			return remaining, errors.Join(err, ctx.Err())
		}
	}
	return remaining, err
}

func (c *Children[K, V, A]) value(item *mirror.Item, err error) (none V, _ error) {
	if err == nil {
		err = item.Err()
	}
	if err != nil {
		return none, err
	}
	return privateCopy(c.set.cache, item.Value).(V), nil
}
