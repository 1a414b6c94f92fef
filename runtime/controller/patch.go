package controller

import (
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// patch sends a Patch or a PatchStatus.
func (c client) patch(ctx context.Context, verb Verbs, obj kube.Typed, edit func(kube.Typed)) error {
	if err := c.allows(verb); err != nil {
		return err
	}
	// The reply would silently wipe out an edit that was made outside the patch.
	holder := c.holder(obj)
	if holder != nil {
		if err := holder.checkEdits(); err != nil {
			return err
		}
	}
	by, w := c.turnOf(ctx, obj), c.writerOf(ctx, obj)
	res := w.Cache.Resource()
	subresource := ""
	if verb == PatchStatus && res.StatusSubresource {
		subresource = "status"
	}
	// What a lister returns is shared with the cache, and so cannot take the reply.
	inPlace := !c.watched || holder != nil
	first := obj
	if !inPlace {
		first = cachedState(w, obj)
	}

	var reply write.Reply
	err := write.RetryOnConflict(ctx, w, c.keyOf(obj), nil, func(on write.Basis) (again bool, err error) {
		current := first
		switch {
		case !on.Fresh && (first == nil || first.GetResourceVersion() == ""):
			return true, nil
		case !on.Fresh:
		case !isLive(obj, on.Object):
			return false, c.notFound(obj)
		case on.Object.Err != nil:
			return false, unreadable(w.Cache, on.Object)
		case subresource != "" && apierrors.IsNotFound(on.Refusal):
			return false, status.ErrNoSubresource // the object is there, so its /status is not
		default:
			current = on.Object.Value
			if by != nil && w.Cache == by.decl.primary {
				by.versions.Saw(on.Item)
			}
		}
		body, err := patchOf(res, verb, current, edit)
		if err != nil {
			return false, err
		}
		if len(body) == 0 {
			w.Skip(history.Request{Verb: "patch", Subresource: subresource, Key: c.keyOf(obj)})
			reply = write.Reply{Object: on.Object, Item: on.Item} // obj gets what was reread, if anything was
			return false, nil
		}
		reply, err = w.Patch(ctx, kube.IdentityOf(current), subresource, body)
		return write.Stale(err), err
	})
	if err != nil || reply.Object == nil || !inPlace {
		return err
	}
	return c.setFromReply(obj, reply, false)
}

// cachedState returns the whole object that obj names, or nil if the cache lacks it or is behind obj.
func cachedState(w write.Writer, obj kube.Typed) kube.Typed {
	item := w.Cached(w.Cache.Resource().Normal(kube.KeyOf(obj)))
	if item == nil || item.Err() != nil || !w.Cache.Form().Whole() {
		return nil
	}
	if obj.GetUID() != "" && obj.GetUID() != item.UID || store.After(obj.GetResourceVersion(), item.Version) {
		return nil
	}
	return item.Value.(kube.Typed)
}

// patchOf returns the merge patch for what edit does to a copy of obj.
func patchOf(res kube.Resource, verb Verbs, obj kube.Typed, edit func(kube.Typed)) (jsontree.Object, error) {
	edited := obj.DeepCopyObject().(kube.Typed)
	edit(edited)
	before, err := jsontree.Of(obj)
	if err != nil {
		return nil, err
	}
	after, err := jsontree.Of(edited)
	if err != nil {
		return nil, err
	}
	body := jsontree.MergePatch(before, after)
	if verb == Patch {
		if _, ok := body["status"]; ok && res.StatusSubresource {
			return nil, fmt.Errorf("a patch cannot change the status of %s: set it in a reconcile of that kind, or use PatchStatus", res)
		}
		return body, nil
	}
	maps.DeleteFunc(before, isStatus)
	maps.DeleteFunc(after, isStatus)
	if path, found := jsontree.Difference(before, after); found {
		return nil, fmt.Errorf("PatchStatus cannot change %s of %s: use Patch for that", path, res)
	}
	return body, addRequiredZeros(body, edited)
}

func isStatus(name string, _ any) bool { return name == "status" }

// addRequiredZeros completes a patch of the status. The object may have none yet, and its
// schema may require a field that is zero before and after the edit.
func addRequiredZeros(body jsontree.Object, edited kube.Typed) error {
	change, ok := body["status"].(jsontree.Object)
	if !ok {
		return nil
	}
	tree, err := fields.Explicit(edited)
	whole, _ := tree.(jsontree.Object)
	wanted, _ := whole["status"].(jsontree.Object)
	body["status"] = jsontree.WithZeros(change, wanted)
	return err
}
