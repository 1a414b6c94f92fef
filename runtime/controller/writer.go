package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// conflictAttempts is how often a write is tried on a fresh read before the
// conflict is left to the next pass.
const conflictAttempts = 10

// writer sends the writes that concern one reconciled object, and keeps the
// books for them: whose echo each is, and which are in doubt.
type writer struct {
	handle *Handle
	// subject is the key whose next pass must see the write.
	subject ctrl.Key
	// pass is the running pass that writes, if one does.
	pass  *pass
	cache *mirror.Cache
}

// writerFor returns the writer of c's objects on behalf of subject.
func (h *Handle) writerFor(ctx context.Context, subject metav1.Object, c *mirror.Cache) writer {
	p, _ := ctx.Value(passKey{}).(*pass)
	if p == nil || p.ended.Load() {
		p = h.holder(subject)
	}
	return writer{handle: h, subject: h.normal(ctrl.KeyOf(subject)), pass: p, cache: c}
}

// holder returns the running pass that was given this very object, or nil.
func (h *Handle) holder(obj metav1.Object) *pass {
	if running, ok := h.passes.Load(h.normal(ctrl.KeyOf(obj))); ok && running.(*pass).obj == any(obj) {
		return running.(*pass)
	}
	return nil
}

// write sends a request that fails unless the object is at version base, or is
// absent if base is empty. A caller that gets a stale error must follow up with
// reread or with suspect.
func (w writer) write(key ctrl.Key, base string, send func() (*kube.Object, error)) (*kube.Object, *mirror.Item, error) {
	var by any
	if w.pass != nil {
		by = author{w.pass.handle, w.pass.key}
	}
	obj, item, err := w.cache.Write(key, base, by, send)
	switch {
	case err == nil && w.pass != nil && w.cache == w.pass.handle.primary:
		w.pass.wrote(base, item)
	case err != nil && !stale(err):
		w.suspect(key, err)
	}
	return obj, item, err
}

// patch sends a merge patch on top of one version of an object.
func (w writer) patch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) (*kube.Object, *mirror.Item, error) {
	member(body, "metadata")["resourceVersion"] = on.Version
	return w.write(on.Key, on.Version, func() (*kube.Object, error) {
		return w.cache.Patch(ctx, on.Key, kube.Patch{
			Subresource: subresource, Manager: w.handle.opts.FieldManager, Body: body,
		})
	})
}

// stale reports whether a write failed because the object is not as it was seen.
func stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

// reread gets the live object into the caches. It is nil if there is none.
func (w writer) reread(ctx context.Context, key ctrl.Key) (*kube.Object, *mirror.Item, error) {
	obj, item, err := w.cache.Reread(ctx, key)
	if err != nil {
		w.suspect(key, nil)
	}
	return obj, item, err
}

// suspect has the passes that depend on an object read it afresh first, unless
// err proves that the write to it changed nothing. An object that no cache could
// hold cannot be stale, and reading it may never be allowed.
func (w writer) suspect(key ctrl.Key, err error) {
	if kube.Refused(err) || !w.cache.Reaches(key.Namespace) {
		return
	}
	about, h := doubt{w.cache, key}, w.handle
	if p := w.pass; p != nil {
		p.handle.debts.addDoubt(p.key, about)
		if p.handle == h && p.key == w.subject {
			return
		}
	}
	if h.active.Load() && w.subject.Name != "" {
		h.debts.addDoubt(w.subject, about)
		if h.primary.Item(w.subject) == nil {
			h.enqueue(w.subject, queue.Cause{Type: queue.WriteInDoubt}) // or the entry could stay for ever
		}
	}
}

// resolveDoubts reads what failed writes may have changed.
func (h *Handle) resolveDoubts(ctx context.Context, key ctrl.Key) (err error) {
	for _, about := range h.debts.takeDoubts(key) {
		switch {
		case err != nil:
		case about.key.Name == "":
			err = about.cache.Refresh(ctx, time.Now())
		default:
			if _, _, err = about.cache.Reread(ctx, about.key); apierrors.IsBadRequest(err) {
				err = nil // no object can have that name
			}
		}
		if err != nil {
			h.debts.addDoubt(key, about)
		}
	}
	return err
}

// member returns the object under name, which it adds if there is none.
func member(tree jsontree.Object, name string) jsontree.Object {
	inner, ok := tree[name].(jsontree.Object)
	if !ok || inner == nil {
		inner = jsontree.Object{}
		tree[name] = inner
	}
	return inner
}
