// Package write sends the runtime's writes. It shows each reply in the caches at
// once (G3), tells them whose write it was (G4), notes the objects that a failed
// write leaves in doubt, and holds the one loop that retries a conflict.
package write

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Request sends one request, and returns the object of its reply.
type Request func() (*kube.Object, error)

// Reply is an object that the server sent, as decoded and in the cache's form.
type Reply struct {
	Object *kube.Object
	Item   *store.Item
}

// Writer writes the objects of one cache on behalf of one reconciled object.
type Writer struct {
	Cache *mirror.Cache
	// Manager is the field manager.
	Manager string
	// Author is the zero value outside a reconcile.
	Author store.Author
	// OnWrite, if set, hears of each write that succeeds, and of the version that it was made on.
	OnWrite func(base string, written *store.Item)
	// OnDoubt hears of each object that must be read again before it is relied on.
	OnDoubt func(Doubt)
	// Notes, if set, hears of every write, sent or skipped.
	Notes *history.Reconcile
}

// Send sends a request that fails unless the object is at version what.Base, or is
// absent if that is empty. A caller that gets a [Stale] error must follow up with
// Reread or with Suspect.
func (w Writer) Send(what history.Request, request Request) (Reply, error) {
	key, base := what.Key, what.Base
	var before *store.Item
	if w.Notes != nil {
		before = w.Cached(key)
	}
	reply, err := put(w.Cache, key, base, w.Author, request)
	if w.Notes != nil {
		w.Notes.Sent(w.Cache.Form(), what, before, reply.Item, err)
	}
	switch {
	case err == nil && w.OnWrite != nil:
		w.OnWrite(base, reply.Item)
	case err != nil && !Stale(err):
		w.Suspect(key, err)
	}
	return reply, err
}

// Skip says that a write is not sent, because it would change nothing.
func (w Writer) Skip(what history.Request) {
	if w.Notes != nil {
		w.Notes.Skipped(w.Cache.Form(), what)
	}
}

// Patch sends a merge patch on top of one version of an object.
func (w Writer) Patch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) (Reply, error) {
	jsontree.Member(body, "metadata")["resourceVersion"] = on.Version
	what := history.Request{Verb: "patch", Subresource: subresource, Key: on.Key, Base: on.Version}
	return w.Send(what, func() (*kube.Object, error) {
		return patch(ctx, w.Cache, on.Key, kube.Patch{Subresource: subresource, Manager: w.Manager, Body: body})
	})
}

// TryPatch returns the error that Patch would, and stores nothing.
func (w Writer) TryPatch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) error {
	jsontree.Member(body, "metadata")["resourceVersion"] = on.Version
	request := kube.Patch{Subresource: subresource, Manager: w.Manager, Body: body, DryRun: true}
	_, err := w.Cache.Client().Patch(ctx, w.Cache.Resource(), on.Key, request)
	return err
}

// createOnly is a resourceVersion that no object has. An apply that carries it
// creates an absent object and conflicts with a present one, where a plain
// apply would take over an object that a narrowed cache cannot see.
const createOnly = "1"

// Apply sends a server-side apply on top of version base. If base is empty, it
// only creates.
func (w Writer) Apply(ctx context.Context, key kube.Key, base string, body jsontree.Object) (Reply, error) {
	meta := jsontree.Member(body, "metadata")
	meta["resourceVersion"] = base
	what := history.Request{Verb: "apply", Key: key, Base: base}
	if base == "" {
		meta["resourceVersion"] = createOnly
		what.Verb = "create"
	}
	return w.Send(what, func() (*kube.Object, error) {
		return patch(ctx, w.Cache, key, kube.Patch{Apply: true, Manager: w.Manager, Body: body})
	})
}

// Create sends a new object as its JSON tree.
func (w Writer) Create(ctx context.Context, key kube.Key, body jsontree.Object) (Reply, error) {
	return w.Send(history.Request{Verb: "create", Key: key}, func() (*kube.Object, error) {
		return w.Cache.Client().CreateFrom(ctx, w.Cache.Resource(), key, w.Manager, body)
	})
}

// Delete deletes the object that id describes, and reports whether it is still
// there, waiting for its finalizers. A caller that gets a conflict must follow up
// with Reread or with Suspect.
func (w Writer) Delete(ctx context.Context, id kube.Identity, policy metav1.DeletionPropagation) (lingers bool, err error) {
	lingers, err = remove(ctx, w.Cache, id, policy)
	if w.Notes != nil {
		w.Notes.Sent(w.Cache.Form(), history.Request{Verb: "delete", Key: id.Key}, nil, nil, err)
	}
	if err != nil && !Stale(err) {
		w.Suspect(id.Key, err)
	}
	return lingers, err
}

// Reread gets the live object into the caches. The reply is empty if there is none.
func (w Writer) Reread(ctx context.Context, key kube.Key) (Reply, error) {
	reply, err := reread(ctx, w.Cache, key)
	if err != nil {
		w.Suspect(key, nil)
	}
	return reply, err
}

// Suspect puts an object in doubt, unless err proves that the write to it changed
// nothing. An object that no cache could hold cannot be stale, and reading it may
// never be allowed.
func (w Writer) Suspect(key kube.Key, err error) {
	if !kube.Refused(err) && w.Cache.Reaches(key.Namespace) {
		w.OnDoubt(Doubt{cache: w.Cache, key: key})
	}
}

// Cached returns the newest known version of an object, or nil.
func (w Writer) Cached(key kube.Key) *store.Item { return w.Cache.Item(key) }

// Available reports whether the server has the resource, as far as the cache knows.
func (w Writer) Available() bool { return w.Cache.Available() }

// GetJSON gets the live object with its raw status, and leaves the caches as they are.
func (w Writer) GetJSON(ctx context.Context, key kube.Key) (*kube.Object, error) {
	return w.Cache.Client().GetJSON(ctx, w.Cache.Resource(), key)
}
