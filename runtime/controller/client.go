package controller

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// Client sends requests for the reconciled kind. Any goroutine may use it, in a
// reconcile or outside, on a standby and before Run too. Each write must be declared
// in [Spec.Writes]. It updates its object in place, and the controller's caches
// show it as soon as it returns.
type Client[K cache.Object] struct {
	untyped client
}

// Get reads an object from the server.
func (c *Client[K]) Get(ctx context.Context, key ctrl.Key) (K, error) {
	return getLive[K](ctx, c.untyped.decl.primary, key)
}

// List reads objects from the server. An empty namespace means every one that
// the controller works in, and selector may be nil. If some objects do not
// decode, it returns the others along with an error that names the first.
func (c *Client[K]) List(ctx context.Context, namespace string, selector labels.Selector) ([]K, error) {
	primary := c.untyped.decl.primary
	scope := kube.Scope{Namespace: cmp.Or(namespace, primary.Namespace())}
	if selector != nil {
		if labels.MatchesNothing(selector) {
			return nil, nil
		}
		scope.Labels = selector.String()
	}
	var objects []K
	var bad error
	_, err := primary.Client().List(ctx, primary.Resource(), scope, kube.DefaultPageSize, func(raw kube.Raw) {
		obj := raw.Decode(primary.Resource())
		if obj.Err == nil {
			objects = append(objects, obj.Value.(K))
		} else if bad == nil {
			bad = unreadable(primary, obj)
		}
	})
	if err != nil {
		return nil, err
	}
	return objects, bad
}

// Create creates obj.
func (c *Client[K]) Create(ctx context.Context, obj K) error {
	return c.untyped.put(ctx, Create, obj, "", c.untyped.decl.primary.Client().Create)
}

// Update replaces the object with obj, and fails with a conflict if it has
// changed since obj was read. Fields that the Go type lacks are lost, which
// [Client.Patch] avoids.
func (c *Client[K]) Update(ctx context.Context, obj K) error {
	if obj.GetResourceVersion() == "" {
		return fmt.Errorf("cannot update %s, which has no resourceVersion: get it first", kube.Name(ctrl.KeyOf(obj)))
	}
	return c.untyped.put(ctx, Update, obj, obj.GetResourceVersion(), c.untyped.decl.primary.Client().Update)
}

// Patch sends what edit changes in obj, and nothing if that is nothing. On a
// conflict it calls edit again on the live object. A list that changes is
// replaced whole.
func (c *Client[K]) Patch(ctx context.Context, obj K, edit func(K)) error {
	return c.untyped.patch(ctx, obj, func(target kube.Typed) { edit(target.(K)) })
}

// Delete deletes obj, and its dependents in the background. If obj has a UID, a
// successor of the same name is safe from it.
func (c *Client[K]) Delete(ctx context.Context, obj K) error {
	return c.untyped.delete(ctx, obj)
}

// client is the writes of a Client, without the type.
type client struct{ *reconciler }

func (v Verbs) name() string {
	return map[Verbs]string{Create: "create", Update: "update", Patch: "patch", Delete: "delete"}[v]
}

func (c client) allows(verb Verbs) error {
	if c.decl.writes&verb == 0 {
		return fmt.Errorf("controller %s may not %s %s: add %[2]s to the writes that it declares",
			c.decl.name, verb.name(), c.decl.primary.Resource())
	}
	return nil
}

func (c client) keyOf(obj kube.Typed) ctrl.Key { return c.decl.normal(ctrl.KeyOf(obj)) }

func (c client) notFound(obj kube.Typed) error {
	return apierrors.NewNotFound(c.decl.primary.Resource().GroupResource(), obj.GetName())
}

// isLive reports whether a reread found obj, and not a successor or nothing.
func isLive(obj kube.Typed, live *kube.Object) bool {
	return live != nil && (obj.GetUID() == "" || obj.GetUID() == live.Value.GetUID())
}

func (c client) delete(ctx context.Context, obj kube.Typed) error {
	if err := c.allows(Delete); err != nil {
		return err
	}
	w := c.writerFor(ctx, c.decl.primary, obj)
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
	_, err := w.Delete(ctx, id)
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
	w := c.writerFor(ctx, c.decl.primary, obj)
	res, key := w.Cache.Resource(), c.keyOf(obj)
	reply, err := w.Send(key, base, func() (*kube.Object, error) { return send(ctx, res, obj, w.Manager) })
	if write.Stale(err) {
		w.Suspect(key, err)
	}
	if err != nil {
		return err
	}
	return c.adopt(obj, reply, !res.StatusSubresource)
}

func (c client) patch(ctx context.Context, obj kube.Typed, edit func(kube.Typed)) error {
	if err := c.allows(Patch); err != nil {
		return err
	}
	// The reply would silently wipe out an edit that was made outside the patch.
	if t := c.holder(obj); t != nil {
		if err := t.checkEdits(); err != nil {
			return err
		}
	}
	by := c.turnOf(ctx, obj)
	w := c.writer(c.decl.primary, c.keyOf(obj), by)
	var reply write.Reply
	err := write.RetryOnConflict(ctx, w, c.keyOf(obj), nil, func(on write.Basis) (again bool, err error) {
		current := obj
		switch {
		case !on.Fresh && obj.GetResourceVersion() == "":
			return true, nil
		case !on.Fresh:
		case !isLive(obj, on.Object):
			return false, c.notFound(obj)
		case on.Object.Err != nil:
			return false, unreadable(w.Cache, on.Object)
		default:
			current = on.Object.Value
			if by != nil {
				by.versions.Saw(on.Item)
			}
		}
		body, err := patchOf(current, edit)
		if err != nil {
			return false, err
		}
		if _, ok := body["status"]; ok && w.Cache.Resource().StatusSubresource {
			return false, fmt.Errorf("a patch cannot change the status of %s: set it in a reconcile", w.Cache.Resource())
		}
		if len(body) == 0 {
			reply = write.Reply{Object: on.Object, Item: on.Item} // obj gets what was reread, if anything was
			return false, nil
		}
		reply, err = w.Patch(ctx, kube.IdentityOf(current), "", body)
		return write.Stale(err), err
	})
	if err != nil || reply.Object == nil {
		return err
	}
	return c.adopt(obj, reply, false)
}

// patchOf returns the merge patch for what edit does to a copy of obj.
func patchOf(obj kube.Typed, edit func(kube.Typed)) (jsontree.Object, error) {
	edited := obj.DeepCopyObject().(kube.Typed)
	edit(edited)
	before, err := jsontree.Of(obj)
	if err != nil {
		return nil, err
	}
	after, err := jsontree.Of(edited)
	return jsontree.MergePatch(before, after), err
}

// adopt overwrites obj with the reply to a write.
func (c client) adopt(obj kube.Typed, reply write.Reply, statusSent bool) error {
	if reply.Object.Err != nil {
		return fmt.Errorf("the write succeeded, but %w", unreadable(c.decl.primary, reply.Object))
	}
	if t := c.holder(obj); t != nil {
		t.draft.Adopt(reply, statusSent)
		return nil
	}
	fresh := reply.Object.Value.DeepCopyObject()
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(fresh).Elem())
	return nil
}
