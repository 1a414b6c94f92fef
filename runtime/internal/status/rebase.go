package status

import (
	"context"
	"errors"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// views is one status as the Go type sees it, and as the server stores it.
type views struct{ typed, stored jsontree.Object }

// change is what a reconcile did to the status of one object.
type change struct {
	key  kube.Key
	uid  types.UID
	from jsontree.Object // as stored
	to   views
	// seen is the object that the reconcile acted on, at generation.
	seen       any
	generation int64
}

// errGone ends the change of an object that has gone. It never reaches a successor.
var errGone = errors.New("the object is gone")

// send saves a change on first, or on the live object if first is nil or stale.
func (s *Saver) send(
	ctx context.Context, server Server, c *change, first *store.Item, seen *Versions,
) (reread bool, err error) {
	err = write.RetryOnConflict(ctx, server, c.key, first, func(on write.Basis) (bool, error) {
		reread = on.Fresh
		switch {
		case on.Item == nil && !on.Fresh:
			return true, nil
		case on.Item == nil && !server.Available():
			return false, kube.ErrNotServed // the kind may be back in a moment, with the object
		case on.Item == nil || on.Item.UID != c.uid:
			return false, errGone
		case apierrors.IsNotFound(on.Refusal):
			return false, ErrNoSubresource // the object is there, so its /status is not
		}
		seen.Saw(on.Item)
		err := s.sendOn(ctx, server, c, on.Item)
		return write.Stale(err), err
	})
	return reread, err
}

// sendOn rebases a change onto one version of the object, and sends what then differs.
func (s *Saver) sendOn(ctx context.Context, server Server, c *change, item *store.Item) error {
	theirs, exact, err := s.Shape.stored(item)
	if err != nil {
		return err
	}
	want := c.to.stored
	if !s.Resource.StatusSubresource && item.Generation != c.generation && sameSpec(c.seen, item) {
		want = withGeneration(want, c.generation, item.Generation)
	}
	next := jsontree.Rebase(c.from, want, theirs)
	if !exact && jsontree.ReplacesItems(theirs, jsontree.MergePatch(theirs, next)) {
		// The items may have fields that only the server's JSON shows.
		theirs, err = s.exactStatus(ctx, server, item)
		if err != nil {
			return err
		}
		next = jsontree.Rebase(c.from, want, theirs)
	}
	if jsontree.Equal(theirs, next) {
		return nil
	}

	next = jsontree.WithZeros(next, c.to.typed)
	subresource := "status"
	if !s.Resource.StatusSubresource {
		subresource = ""
		next = withGeneration(next, item.Generation, item.Generation+1)
	}
	_, err = server.Patch(ctx, item.Identity, subresource, jsontree.Object{"status": jsontree.MergePatch(theirs, next)})
	return err
}

// exactStatus reads the status of item as JSON. It is a conflict if that version is gone.
func (s *Saver) exactStatus(ctx context.Context, server Server, item *store.Item) (jsontree.Object, error) {
	live, err := server.GetJSON(ctx, item.Key)
	if err != nil {
		return nil, err
	}
	if live.Value.GetResourceVersion() != item.Version {
		modified := errors.New("the object has been modified")
		return nil, apierrors.NewConflict(s.Resource.GroupResource(), item.Key.Name, modified)
	}
	return jsontree.Parse(live.Status)
}

// sameSpec reports whether two versions differ only in metadata and status.
func sameSpec(seen any, item *store.Item) bool {
	a, errA := jsontree.Of(seen)
	b, errB := jsontree.Of(item.Value)
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(a, name)
		delete(b, name)
	}
	return errors.Join(item.Err(), errA, errB) == nil && jsontree.Equal(a, b)
}

// withGeneration allows for status writes that raise the generation, as they do
// without a subresource. What has observed the old generation has observed the
// new one, for the spec is the same. Otherwise every reconcile would find something
// to write, and two controllers would never stop waking each other.
func withGeneration(status jsontree.Object, old, raised int64) jsontree.Object {
	raise := func(object jsontree.Object) jsontree.Object {
		object = maps.Clone(object)
		if old > 0 && object["observedGeneration"] == old {
			object["observedGeneration"] = raised
		}
		return object
	}
	status = raise(status)
	conditions, ok := status["conditions"].([]any)
	if !ok {
		return status
	}
	list := make([]any, len(conditions))
	for i, item := range conditions {
		list[i] = item
		if condition, ok := item.(jsontree.Object); ok {
			list[i] = raise(condition)
		}
	}
	status["conditions"] = list
	return status
}
