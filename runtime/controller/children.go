package controller

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/events"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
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
	// TakeOver is for children that an earlier controller made by Create or Update.
	// Apply takes over the fields of the writer that set the owner reference, and then
	// removes those that it does not list, and logs their paths. An item or a map in
	// which others hold something stays, with a warning. Ensure takes nothing over. By
	// default such fields stay, and each such child gets a warning.
	TakeOver bool
	// TakeOverFrom names field managers whose fields Apply takes over in that way,
	// whenever it finds any. The default is none.
	TakeOverFrom []string
	// Replace makes Apply delete a child whose immutable field has changed, with this
	// policy for its dependents, and create it anew. metav1.DeletePropagationOrphan
	// keeps a workload's Pods. See [ErrReplacing]. The default is an [*ImmutableError].
	Replace metav1.DeletionPropagation
	// Writes are what the controller may send, and so needs permission for. Apply needs
	// Patch, a new child needs Create, and Delete and Prune need Delete. The default is all three.
	Writes Verbs
	// Ready keeps the owner's ready condition False, though Reconcile is done, until all these
	// children are ready by the rules of kstatus. A change of a child's status or generation then
	// starts a reconcile whatever the Trigger. It needs [Spec.Ready] and a cache of whole objects.
	Ready bool
	// Prune deletes the owner's children that were neither applied nor ensured during a
	// Reconcile that returns [ctrl.Done]. No other result prunes, and Finalize never does.
	Prune bool
	// Adopt records the owner's kind and name on each child. Apply and Ensure then take back an
	// orphan that records this owner's, as after a deletion with --cascade=orphan.
	Adopt bool
	// AdoptFunc implies Adopt. Apply and Ensure also adopt an object that neither has nor records
	// an owner, if it returns true. owner has the type that Reconcile gets. Go by something that
	// the owner's author cannot choose: by a name alone, they could gain anybody's Secret.
	AdoptFunc func(owner metav1.Object, object V) bool
	// Trigger says which updates of a child start a reconcile of its owner.
	Trigger Trigger[V]
}

// Children manages the children of type K, which are cached as values of type V
// and described by apply configurations of type A.
//
// In its methods, owner is an object of the reconciled kind. A child's name is
// either "namespace/name", or "name" for the owner's namespace and for cluster
// scope. The values that they return are the caller's own.
type Children[K cache.Object, V any, A runtime.ApplyConfiguration] struct {
	set   *children.Set
	probe *probe.Group
}

// Owns declares children. Only this controller's are cached, and a change of
// one starts a reconcile of its owner.
func Owns[A runtime.ApplyConfiguration, K cache.Object, V any](
	h *Handle, source cache.Source[K, V], opts OwnsOptions[V],
) *Children[K, V, A] {
	config := children.Config{
		ByLabel:      opts.ByLabel,
		TakeOver:     opts.TakeOver,
		TakeOverFrom: slices.Clone(opts.TakeOverFrom),
		Replace:      opts.Replace,
		Ready:        opts.Ready,
		Prune:        opts.Prune,
		Adoption:     adoptionOf(h, opts),
	}
	spec := mirror.Source(source).Spec()
	config.Verbs = h.decl.checkChildWrites(spec.Resource.Kind, opts.Writes, config)
	set := h.declareChildren(spec, opts.Name, config, predicateOf(opts.Trigger))
	return &Children[K, V, A]{set: set, probe: &h.group.probe}
}

func (h *Handle) declareChildren(spec mirror.Spec, name string, config children.Config, filter predicate) *children.Set {
	d := h.decl
	config.Cache, config.Label = mirror.Placeholder(spec), d.name
	if name != "" {
		config.Label += "." + name
	}
	if !d.declared() {
		d.faultf("declare the controller before its children")
		return children.New(config)
	}
	config.Owner, config.OwnerValue = d.primary.Resource(), d.valueType
	if !d.validChildren(config, name) {
		return children.New(config)
	}

	needs := mirror.Needs{Meta: true, Status: config.Ready, Manager: d.opts.FieldManager}
	config.Cache = h.open(spec.Narrowed(children.Selector(config.Label)), needs)
	config.WriterFor = func(ctx context.Context, owner metav1.Object) write.Writer {
		return h.reconciler.writerFor(ctx, config.Cache, owner)
	}
	config.Warn = func(owner metav1.Object, reason, note string) {
		h.reconciler.record(config.Owner.GroupVersionKind(), kube.IdentityOf(owner), events.Warning, reason, note)
	}
	set := children.New(config)
	d.owned = append(d.owned, set)
	h.router.followChildren(set, filter)
	h.group.need(set.Cache, "", "get")
	h.group.need(set.Cache, "", config.Verbs...)
	if !config.ByLabel {
		h.group.need(d.primary, "/finalizers", "update") // for blockOwnerDeletion
	}
	return set
}

// validChildren records the fault of a declaration of children, if it has one.
func (d *declaration) validChildren(config children.Config, name string) bool {
	res := config.Cache.Resource()
	twin := func(other *children.Set) bool {
		return other.Label == config.Label && other.Cache.Resource().GroupResource() == res.GroupResource()
	}
	switch {
	case len(validation.IsValidLabelValue(config.Label)) > 0:
		d.faultf("children %q cannot be labelled %q: use a name of letters and digits, with 63 characters in all",
			name, config.Label)
	case slices.ContainsFunc(d.owned, twin):
		d.faultf("it owns %s twice: give each a name of its own", res)
	case !config.ByLabel && config.Owner.Namespaced && !res.Namespaced:
		d.faultf("a namespaced %s cannot be the owner of a cluster-scoped %s: link them by label",
			config.Owner.Kind, res.Kind)
	case config.Ready && d.ready == "":
		d.faultf("it has no ready condition that could wait for its %s: set Ready in its Spec", res)
	case config.Ready && !config.Cache.Form().Whole():
		d.faultf("waiting for its %s needs a cache of whole objects, not of metadata or a projection", res)
	default:
		return true
	}
	return false
}

// Cache returns the cache, which holds the children of every owner.
func (c *Children[K, V, A]) Cache() *View[K, V] { return newView[K, V](c.set.Cache) }

// Get returns a child from the cache. The error is NotFound if owner has no
// child of that name, even if somebody else has.
func (c *Children[K, V, A]) Get(owner metav1.Object, name string) (V, error) {
	item, err := c.set.Find(owner, name)
	if err == nil && item == nil {
		err = apierrors.NewNotFound(c.set.Cache.Resource().GroupResource(), kube.ParseName(name).Name)
	}
	return c.value(item, err)
}

// List returns owner's children from the cache, in the order of namespace and
// name. It fails if one of them cannot be read.
func (c *Children[K, V, A]) List(owner metav1.Object) ([]V, error) {
	items, err := c.set.List(owner)
	values := make([]V, len(items))
	for i, item := range items {
		values[i], err = c.value(item, nil)
		if err != nil {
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
// If fields that others have set exclude the desired ones, it is a [*ForeignFieldError].
func (c *Children[K, V, A]) Apply(ctx context.Context, owner metav1.Object, desired A) (V, error) {
	return c.value(c.set.Apply(ctx, owner, desired))
}

// Ensure creates a child if there is none, and otherwise returns it as it is.
// Use it for what must not change, such as a password, and use the result, not
// desired. It refuses a foreign object as [Children.Apply] does.
//
// It makes a deleted child again, so a Job runs again after its TTL. To run one only
// once, record its start in the owner's status, and from then on call Get instead.
// Record its end there too, for the Job may be gone by the next reconcile. Declare it
// without [OwnsOptions.Prune], which would delete it.
func (c *Children[K, V, A]) Ensure(ctx context.Context, owner metav1.Object, desired A) (V, error) {
	return c.ensure(ctx, owner, desired)
}

func (c *Children[K, V, A]) ensure(ctx context.Context, owner metav1.Object, desired any) (V, error) {
	item, err := c.set.Ensure(ctx, owner, desired)
	if err == nil && c.probe.Ensured != nil {
		c.probe.Ensured(item.UID)
	}
	return c.value(item, err)
}

// Delete deletes a child, and its dependents in the background. It does nothing
// if owner has no child of that name.
func (c *Children[K, V, A]) Delete(ctx context.Context, owner metav1.Object, name string) error {
	return c.DeleteWith(ctx, owner, name, metav1.DeletePropagationBackground)
}

// DeleteWith is [Children.Delete] with another policy for the dependents, such as
// metav1.DeletePropagationOrphan, which leaves them. The child may then stay until the
// garbage collector has seen to that, and its end starts a reconcile.
func (c *Children[K, V, A]) DeleteWith(ctx context.Context, owner metav1.Object, name string, policy metav1.DeletionPropagation) error {
	if err := c.set.Allows("delete"); err != nil {
		return err
	}
	item, err := c.set.Find(owner, name)
	if item != nil {
		_, err = c.set.Delete(ctx, owner, item, policy)
	}
	return err
}

// Prune deletes all of owner's children but those named in keep, where a bare
// name stands for any namespace. It returns how many of the others remain, held
// by their finalizers or a grace period. The end of each starts a reconcile.
func (c *Children[K, V, A]) Prune(ctx context.Context, owner metav1.Object, keep ...string) (remaining int, err error) {
	if err := c.set.Allows("delete"); err != nil {
		return 0, err
	}
	items, err := c.set.List(owner)
	if err != nil {
		return 0, err
	}
	kept := sets.New(keep...)
	items = slices.DeleteFunc(items, func(item *store.Item) bool { return kept.HasAny(item.Key.Name, kube.Name(item.Key)) })
	return c.set.DeleteAll(ctx, owner, items)
}

// value returns a private copy of a child's value, or else the error for the caller.
func (c *Children[K, V, A]) value(item *store.Item, err error) (none V, _ error) {
	if err != nil {
		return none, childError(c.set.Cache.Resource(), err)
	}
	if err := item.Err(); err != nil {
		return none, err
	}
	return c.set.Cache.Form().Copy(item.Value).(V), nil
}
