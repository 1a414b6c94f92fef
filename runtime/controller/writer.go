package controller

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// turnKey finds the running *turn in a hook's context. The methods of Client and
// Children have no argument for it, and G4 needs to know whose write it is.
type turnKey struct{}

// turnOf returns the running reconcile, of any controller, that makes a write on
// behalf of subject. It is nil if none does.
func (r *reconciler) turnOf(ctx context.Context, subject metav1.Object) *turn {
	if t, ok := ctx.Value(turnKey{}).(*turn); ok && !t.ended.Load() {
		return t
	}
	return r.holder(subject)
}

// holder returns the running reconcile that was given this very object, or nil.
func (r *reconciler) holder(obj metav1.Object) *turn {
	running, ok := r.running.Load(r.decl.normal(ctrl.KeyOf(obj)))
	if ok && running.(*turn).draft.Object() == any(obj) {
		return running.(*turn)
	}
	return nil
}

// writerFor returns the writer of c's objects on behalf of a reconciled object.
func (r *reconciler) writerFor(ctx context.Context, c *mirror.Cache, subject metav1.Object) write.Writer {
	return r.writer(c, r.decl.normal(ctrl.KeyOf(subject)), r.turnOf(ctx, subject))
}

// writer returns a writer whose writes the next reconcile of subject must see. by is
// the reconcile that writes, or nil.
func (r *reconciler) writer(c *mirror.Cache, subject ctrl.Key, by *turn) write.Writer {
	w := write.Writer{
		Cache:   c,
		Manager: r.decl.opts.FieldManager,
		OnDoubt: func(doubt write.Doubt) { r.addDoubt(doubt, subject, by) },
	}
	if by != nil {
		w.Author, w.Notes = by.decl.author(by.key), by.notes
		if c == by.decl.primary {
			w.OnWrite = by.versions.Wrote
		}
	}
	return w
}

// addDoubt has both the key that wrote and the subject read an object again before
// their next reconcile (G3).
func (r *reconciler) addDoubt(doubt write.Doubt, subject ctrl.Key, by *turn) {
	if by != nil {
		by.pending.doubts.Add(by.key, doubt)
		if by.reconciler == r && by.key == subject {
			return
		}
	}
	if !r.router.active.Load() || subject.Name == "" {
		return
	}
	r.pending.doubts.Add(subject, doubt)
	if r.decl.primary.Item(subject) == nil {
		// No event or resync would ever bring up this key, and so clear the doubt.
		r.router.enqueue(subject, queue.Cause{Type: queue.WriteInDoubt})
	}
}
