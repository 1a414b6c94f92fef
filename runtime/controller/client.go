package controller

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// Client sends requests for the reconciled kind, or for one that is watched or read. Any
// goroutine may use it, in a reconcile or outside, on a standby and before Run too. Each
// write must be declared, in [Spec.Writes] or by [Writes]. The controller's caches show it as
// soon as it returns. Create and Update put the reply into their object, and so does Patch
// for the reconciled kind. Pass each the reconcile's context, which tells whose write it is.
type Client[K cache.Object] struct {
	untyped client
}

// Get reads an object from the server.
func (c *Client[K]) Get(ctx context.Context, key ctrl.Key) (K, error) {
	return getLive[K](ctx, c.untyped.cache, key)
}

// List reads objects from the server. An empty namespace means every one that
// the controller works in, and selector may be nil. If some objects do not
// decode, it returns the others along with an error that names the first.
func (c *Client[K]) List(ctx context.Context, namespace string, selector labels.Selector) ([]K, error) {
	source := c.untyped.cache
	var scope kube.Scope
	if selector != nil {
		if labels.MatchesNothing(selector) {
			return nil, nil
		}
		scope.Labels = selector.String()
	}
	namespaces := []string{namespace}
	if namespace == "" {
		namespaces = source.Namespaces()
	}
	var objects []K
	var bad error
	keep := func(raw kube.Raw) {
		obj := raw.Decode(source.Resource())
		if obj.Err == nil {
			objects = append(objects, obj.Value.(K))
		} else if bad == nil {
			bad = unreadable(source, obj)
		}
	}
	for _, namespace := range namespaces {
		scope.Namespace = namespace
		_, err := source.Client().List(ctx, source.Resource(), scope, kube.DefaultPageSize, keep)
		if apierrors.IsNotFound(err) { // which says nothing of any object
			return nil, fmt.Errorf("cannot list %s: %w (%s)", source.Resource(), kube.ErrNotServed, err.Error())
		}
		if err != nil {
			return nil, err
		}
	}
	return objects, bad
}

// Create creates obj.
func (c *Client[K]) Create(ctx context.Context, obj K) error {
	return c.untyped.put(ctx, Create, obj, "", c.untyped.cache.Client().Create)
}

// Update replaces the object with obj, and fails with a conflict if it has
// changed since obj was read. Fields that the Go type lacks are lost, which
// [Client.Patch] avoids.
func (c *Client[K]) Update(ctx context.Context, obj K) error {
	if obj.GetResourceVersion() == "" {
		return fmt.Errorf("cannot update %s, which has no resourceVersion: get it first", kube.Name(ctrl.KeyOf(obj)))
	}
	return c.untyped.put(ctx, Update, obj, obj.GetResourceVersion(), c.untyped.cache.Client().Update)
}

// Patch sends what edit changes in obj, and nothing if that is nothing. On a
// conflict it calls edit again on the live object. A list that changes is
// replaced whole.
//
// For a kind that is watched or read, obj only names the object, and is left as it
// is, so it may come from a lister. edit gets a copy of the newest known state.
func (c *Client[K]) Patch(ctx context.Context, obj K, edit func(K)) error {
	return c.untyped.patch(ctx, Patch, obj, func(target kube.Typed) { edit(target.(K)) })
}

// PatchStatus is [Client.Patch] for the status of an object that another reconcile looks
// after. edit may change nothing else. It is not kept if it fails, so return the error.
func (c *Client[K]) PatchStatus(ctx context.Context, obj K, edit func(K)) error {
	return c.untyped.patch(ctx, PatchStatus, obj, func(target kube.Typed) { edit(target.(K)) })
}

// Delete deletes obj, and its dependents in the background. If obj has a UID, a
// successor of the same name is safe from it.
func (c *Client[K]) Delete(ctx context.Context, obj K) error {
	return c.DeleteWith(ctx, obj, metav1.DeletePropagationBackground)
}

// DeleteWith is [Client.Delete] with another policy for the dependents, such as
// metav1.DeletePropagationOrphan, which leaves them.
func (c *Client[K]) DeleteWith(ctx context.Context, obj K, policy metav1.DeletionPropagation) error {
	return c.untyped.delete(ctx, obj, policy)
}

// client is the writes of a Client, without the type.
type client struct {
	*reconciler
	cache  *mirror.Cache
	writes Verbs
	// watched is false for the client of the reconciled kind.
	watched bool
}

func (c client) allows(verb Verbs) error {
	if c.writes&verb != 0 {
		return nil
	}
	action, remedy := verb.name(), "add "+verb.name()+" to the writes that it declares"
	if verb == PatchStatus {
		action = "patch the status of"
	}
	if verb == PatchStatus && !c.watched {
		remedy = "set it in that object's own reconcile, or watch the kind too, with writes=status"
	}
	return fmt.Errorf("controller %s may not %s %s: %s", c.decl.name, action, c.cache.Resource(), remedy)
}

func (c client) keyOf(obj kube.Typed) ctrl.Key { return c.cache.Resource().Normal(ctrl.KeyOf(obj)) }

// writerOf returns the writer of obj. An object that the controller also reconciles is
// written as such, so that its own reconcile knows of the write.
func (c client) writerOf(ctx context.Context, obj kube.Typed) write.Writer {
	primary := c.decl.primary
	reconciled := slices.Contains(c.cache.Siblings(), primary) && primary.Item(c.keyOf(obj)) != nil
	if c.cache == primary || reconciled || c.holder(obj) != nil {
		return c.writerFor(ctx, primary, obj)
	}
	return c.writer(c.cache, ctrl.Key{}, c.turnOf(ctx, obj))
}

func (c client) notFound(obj kube.Typed) error {
	return apierrors.NewNotFound(c.cache.Resource().GroupResource(), obj.GetName())
}

// isLive reports whether a reread found obj, and not a successor or nothing.
func isLive(obj kube.Typed, live *kube.Object) bool {
	return live != nil && (obj.GetUID() == "" || obj.GetUID() == live.Value.GetUID())
}

func (c client) delete(ctx context.Context, obj kube.Typed, policy metav1.DeletionPropagation) error {
	if err := c.allows(Delete); err != nil {
		return err
	}
	w := c.writerOf(ctx, obj)
	id := kube.Identity{Key: c.keyOf(obj), UID: obj.GetUID()}
	// The cache can hide only an object that it knows (G3).
	if known := w.Cached(id.Key); known == nil || known.UID != id.UID {
		live, err := w.Reread(ctx, id.Key)
		if err != nil {
			return err
		}
		if !isLive(obj, live.Object) {
			return c.notFound(obj)
		}
		id.UID = live.Item.UID
	}
	_, err := w.Delete(ctx, id, policy)
	if apierrors.IsConflict(err) {
		w.Suspect(id.Key, err)
	}
	return err
}

type putFunc func(ctx context.Context, res kube.Resource, obj kube.Typed, manager string) (*kube.Object, error)

func (c client) put(ctx context.Context, verb Verbs, obj kube.Typed, base string, send putFunc) error {
	if err := c.allows(verb); err != nil {
		return err
	}
	w := c.writerOf(ctx, obj)
	res, key := w.Cache.Resource(), c.keyOf(obj)
	what := history.Request{Verb: verb.name(), Key: key, Base: base}
	reply, err := w.Send(what, func() (*kube.Object, error) { return send(ctx, res, obj, w.Manager) })
	if write.Stale(err) {
		w.Suspect(key, err)
	}
	if err != nil {
		return err
	}
	return c.setFromReply(obj, reply, !res.StatusSubresource)
}

// setFromReply overwrites obj with the reply to a write.
func (c client) setFromReply(obj kube.Typed, reply write.Reply, statusSent bool) error {
	if reply.Object.Err != nil {
		return fmt.Errorf("the write succeeded, but %w", unreadable(c.cache, reply.Object))
	}
	if t := c.holder(obj); t != nil {
		t.draft.SetFromReply(reply, statusSent)
		return nil
	}
	fresh := reply.Object.Value.DeepCopyObject()
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(fresh).Elem())
	return nil
}
