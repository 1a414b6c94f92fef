package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// The functions of this file send a request, and write its reply through to
// every cache of the resource (G3). An item that they return is in the form of c,
// whether or not it is in the scope of c.

// put sends a create or an update of key. The request must fail unless the object
// is at version base, or is absent if base is empty.
func put(c *mirror.Cache, key kube.Key, base string, by store.Author, send Request) (reply Reply, err error) {
	siblings := c.Siblings()
	claims := make([]*store.Claim, len(siblings))
	for i, sibling := range siblings {
		claims[i] = storeOf(sibling, key).Claim(key, base, by)
	}
	// Deferred, because encoding a user's type may panic.
	defer func() {
		for i, sibling := range siblings {
			item := storeOf(sibling, key).Settle(claims[i], reply.Object)
			if sibling == c {
				reply.Item = item
			}
		}
	}()
	reply.Object, err = send()
	return reply, err
}

// patch sends a patch, for put. Its watch event often overtakes the reply, and
// then the object is not decoded a second time.
func patch(ctx context.Context, c *mirror.Cache, key kube.Key, request kube.Patch) (*kube.Object, error) {
	// A sibling may need what this cache does not keep.
	if c.Form().Whole() && !c.Borrowed() && len(c.Siblings()) == 1 {
		request.Known = func(id kube.Identity) *kube.Object { return decoded(c, id) }
	}
	return c.Client().Patch(ctx, c.Resource(), key, request)
}

// decoded returns that version of an object if c holds it, and otherwise nil.
func decoded(c *mirror.Cache, id kube.Identity) *kube.Object {
	item := c.Item(id.Key)
	// Removing the last finalizer changes an object, but not its version.
	if item == nil || item.Identity != id || item.Terminating || item.Err() != nil {
		return nil
	}
	return &kube.Object{Value: item.Value.(kube.Typed), Status: item.Status()}
}

// remove deletes the object that id describes. It reports whether the object is
// still there, waiting for its finalizers.
func remove(ctx context.Context, c *mirror.Cache, id kube.Identity, policy metav1.DeletionPropagation) (lingers bool, err error) {
	sent := begin(c, id.Key)
	obj, err := c.Client().Delete(ctx, c.Resource(), id, policy)
	switch {
	case apierrors.IsNotFound(err):
		forget(c, id.Key, id.UID)
		return false, err
	case err != nil:
		return false, err
	case obj != nil && c.Resource().Lingers(obj.Value):
		learn(c, sent, obj)
		return true, nil
	default:
		forget(c, id.Key, id.UID)
		return false, nil
	}
}

// reread gets the live object. The reply is empty if there is none.
func reread(ctx context.Context, c *mirror.Cache, key kube.Key) (Reply, error) {
	// Only an object that was known before the request can be concluded gone.
	known, sent := c.Item(key), begin(c, key)
	obj, err := c.Recheck(ctx, c.Resource(), key)
	if apierrors.IsNotFound(err) {
		if known != nil {
			forget(c, key, known.UID)
		}
		return Reply{}, nil
	}
	if err != nil {
		return Reply{}, err
	}
	return Reply{Object: obj, Item: learn(c, sent, obj)}, nil
}

// begin notes in each sibling that a request is about to be sent.
func begin(c *mirror.Cache, key kube.Key) []store.Request {
	sent := make([]store.Request, len(c.Siblings()))
	for i, sibling := range c.Siblings() {
		sent[i] = storeOf(sibling, key).Begin()
	}
	return sent
}

func learn(c *mirror.Cache, sent []store.Request, obj *kube.Object) (own *store.Item) {
	for i, request := range sent {
		sibling := c.Siblings()[i]
		item := storeOf(sibling, kube.KeyOf(obj.Value)).Learn(request, obj)
		if sibling == c {
			own = item
		}
	}
	return own
}

func forget(c *mirror.Cache, key kube.Key, uid types.UID) {
	for _, sibling := range c.Siblings() {
		storeOf(sibling, key).Forget(key, uid)
	}
}

func storeOf(c *mirror.Cache, key kube.Key) *store.Store { return c.Part(key.Namespace).Store }
