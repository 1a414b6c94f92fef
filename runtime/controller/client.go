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
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// Client sends requests for the reconciled kind. Any goroutine may use it, in a
// pass or outside, on a standby and before Run too. Each write must be declared
// in [Spec.Writes]. It updates its object in place, and the controller's caches
// show it as soon as it returns.
type Client[K cache.Object] struct {
	handle *Handle
}

// Get reads an object from the server.
func (c *Client[K]) Get(ctx context.Context, key ctrl.Key) (K, error) {
	return getLive[K](ctx, c.handle.primary, key)
}

// List reads objects from the server. An empty namespace means every one that
// the controller works in, and selector may be nil. If some objects do not
// decode, it returns the others along with an error that names the first.
func (c *Client[K]) List(ctx context.Context, namespace string, selector labels.Selector) ([]K, error) {
	primary := c.handle.primary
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
		if obj := raw.Decode(primary.Resource()); obj.Err == nil {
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
	return c.handle.put(ctx, Create, obj, "", c.handle.primary.Client().Create)
}

// Update replaces the object with obj, and fails with a conflict if it has
// changed since obj was read. Fields that the Go type lacks are lost, which
// [Client.Patch] avoids.
func (c *Client[K]) Update(ctx context.Context, obj K) error {
	if obj.GetResourceVersion() == "" {
		return fmt.Errorf("cannot update %s, which has no resourceVersion: get it first", kube.Name(ctrl.KeyOf(obj)))
	}
	return c.handle.put(ctx, Update, obj, obj.GetResourceVersion(), c.handle.primary.Client().Update)
}

// Patch sends what edit changes in obj, and nothing if that is nothing. On a
// conflict it calls edit again on the live object. A list that changes is
// replaced whole.
func (c *Client[K]) Patch(ctx context.Context, obj K, edit func(K)) error {
	return c.handle.patch(ctx, obj, func(target kube.Typed) { edit(target.(K)) })
}

// Delete deletes obj, and its dependents in the background. If obj has a UID, a
// successor of the same name is safe from it.
func (c *Client[K]) Delete(ctx context.Context, obj K) error {
	h := c.handle
	if err := h.allows(Delete); err != nil {
		return err
	}
	w := h.writerFor(ctx, obj, h.primary)
	id := kube.Identity{Key: w.subject, UID: obj.GetUID()}
	// The cache can hide only an object that it knows.
	if known := w.cache.Item(id.Key); known == nil || known.UID != id.UID {
		_, live, err := w.reread(ctx, id.Key)
		if err != nil {
			return err
		}
		if live == nil || id.UID != "" && live.UID != id.UID {
			return apierrors.NewNotFound(w.cache.Resource().GroupResource(), id.Key.Name)
		}
		id.UID = live.UID
	}
	_, err := w.cache.Delete(ctx, id)
	if err != nil && !apierrors.IsNotFound(err) {
		w.suspect(id.Key, err)
	}
	return err
}

func (v Verbs) name() string {
	return map[Verbs]string{Create: "create", Update: "update", Patch: "patch", Delete: "delete"}[v]
}

func (h *Handle) allows(verb Verbs) error {
	if h.writes&verb == 0 {
		return fmt.Errorf("controller %s may not %s %s: add %[2]s to the writes that it declares", h.name, verb.name(), h.primary.Resource())
	}
	return nil
}

type putFunc func(ctx context.Context, res kube.Resource, obj kube.Typed, manager string) (*kube.Object, error)

func (h *Handle) put(ctx context.Context, verb Verbs, obj kube.Typed, base string, send putFunc) error {
	if err := h.allows(verb); err != nil {
		return err
	}
	w, res := h.writerFor(ctx, obj, h.primary), h.primary.Resource()
	reply, item, err := w.write(w.subject, base, func() (*kube.Object, error) { return send(ctx, res, obj, h.opts.FieldManager) })
	if stale(err) {
		w.suspect(w.subject, err)
	}
	if err != nil {
		return err
	}
	return h.adopt(obj, reply, item, !res.StatusSubresource)
}

func (h *Handle) patch(ctx context.Context, obj kube.Typed, edit func(kube.Typed)) error {
	if err := h.allows(Patch); err != nil {
		return err
	}
	// The reply would wipe out such an edit without a word.
	if p := h.holder(obj); p != nil {
		if err := p.unsentEdit(); err != nil {
			return err
		}
	}
	w := h.writerFor(ctx, obj, h.primary)
	var live *kube.Object
	var item *mirror.Item
	for attempt, current := 1, obj; ; attempt, current = attempt+1, live.Value {
		var err error
		if current.GetResourceVersion() != "" {
			var body jsontree.Object
			if body, err = patchOf(current, edit); err != nil {
				return err
			}
			if _, ok := body["status"]; ok && w.cache.Resource().StatusSubresource {
				return fmt.Errorf("a patch cannot change the status of %s: set it in a pass", w.cache.Resource())
			}
			if len(body) > 0 {
				live, item, err = w.patch(ctx, kube.IdentityOf(current), "", body)
			}
			if err == nil && live != nil {
				return h.adopt(obj, live, item, false)
			}
			if !stale(err) {
				return err
			}
		}
		var readErr error
		switch live, item, readErr = w.reread(ctx, w.subject); {
		case readErr != nil:
			return readErr
		case live == nil || obj.GetUID() != "" && obj.GetUID() != item.UID:
			return apierrors.NewNotFound(w.cache.Resource().GroupResource(), w.subject.Name)
		case live.Err != nil:
			return unreadable(w.cache, live)
		case attempt == conflictAttempts:
			return err
		}
		if w.pass != nil {
			w.pass.saw(item)
		}
	}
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

// adopt overwrites obj with the reply to a write. If obj is a pass's, status
// changes that were not sent stay in it, to be saved later.
func (h *Handle) adopt(obj kube.Typed, reply *kube.Object, item *mirror.Item, statusSent bool) error {
	if reply.Err != nil {
		return fmt.Errorf("the write succeeded, but %w", unreadable(h.primary, reply))
	}
	fresh := reply.Value.DeepCopyObject()
	if p := h.holder(obj); p != nil {
		p.base = reply.Value
		if !statusSent && p.statusEdited() {
			h.status.field(fresh).Set(h.status.field(obj))
		} else {
			p.statusOrigin, p.statusSaved = item, nil
		}
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(fresh).Elem())
	return nil
}

func (p *pass) statusEdited() bool {
	if !p.handle.saves {
		shape := p.handle.status
		return shape != nil && !reflect.DeepEqual(shape.field(p.obj).Interface(), shape.field(p.statusOrigin.Value).Interface())
	}
	change, err := p.statusChange(nil)
	return change != nil || err != nil
}
