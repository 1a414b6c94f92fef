package children

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// Apply creates a child, or changes it to what configuration says.
func (s *Set) Apply(ctx context.Context, owner metav1.Object, configuration any) (*store.Item, error) {
	if err := s.Allows("patch"); err != nil {
		s.NoteUnnamed(owner)
		return nil, err
	}
	return s.converge(ctx, owner, configuration, s.update, s.Replace != "")
}

// Ensure creates a child, or leaves it as it is.
func (s *Set) Ensure(ctx context.Context, owner metav1.Object, configuration any) (*store.Item, error) {
	return s.converge(ctx, owner, configuration, s.relabel, false)
}

// step does to an existing child what is needed, and returns the result.
type step func(ctx context.Context, w write.Writer, d *desired, child *store.Item) (*store.Item, error)

// converge creates a child if there is none, and otherwise calls ifPresent. Every
// request names the version that was checked, so no foreign object can slip in between.
func (s *Set) converge(
	ctx context.Context, owner metav1.Object, configuration any, ifPresent step, replaces bool,
) (*store.Item, error) {
	d, err := s.desire(owner, configuration)
	s.note(owner, d, nil) // a child is not pruned for having failed
	if err != nil {
		return nil, err
	}
	w := s.WriterFor(ctx, owner)
	var child *store.Item
	err = write.RetryOnConflict(ctx, w, d.key, s.Cache.Item(d.key), func(on write.Basis) (again bool, err error) {
		if on.Item == nil {
			child, again, err = s.create(ctx, w, d, on)
			return again, err
		}
		if !s.belongs(on.Item, d.link) {
			on.Item, again, err = s.adopt(ctx, w, d, on)
			if err != nil {
				return again, err
			}
		}
		child, err = ifPresent(ctx, w, d, on.Item)
		if fields := immutableFields(err); len(fields) > 0 {
			refusal := &ImmutableError{Key: d.key, Fields: fields, Err: err}
			if replaces {
				return s.replace(ctx, w, d, on.Item, refusal)
			}
			return false, refusal
		}
		if fields := s.foreignFields(ctx, w, d, err); len(fields) > 0 {
			return false, &ForeignFieldError{Key: d.key, Fields: fields, Err: err}
		}
		return write.Stale(err) || apierrors.IsAlreadyExists(err), err
	})
	if err != nil {
		return nil, fmt.Errorf("applying %s %s: %w", s.Cache.Resource().Kind, kube.Name(d.key), err)
	}
	s.note(owner, d, child)
	return child, nil
}

// create makes a child that on does not show. With again, it is to be looked for on the server.
func (s *Set) create(ctx context.Context, w write.Writer, d *desired, on write.Basis) (_ *store.Item, again bool, err error) {
	if err := s.Allows("create"); err != nil {
		return nil, !on.Fresh, err
	}
	var child *store.Item
	if s.may("patch") {
		child, err = s.send(ctx, w, d, kube.Identity{})
	} else {
		// An apply needs the verb patch, even to create.
		var reply write.Reply
		reply, err = w.Create(ctx, d.key, d.manifest(s.Cache.Resource()))
		child = reply.Item
	}
	// NotFound is no conflict here: it is the namespace that is missing.
	return child, apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err), err
}

func (s *Set) update(ctx context.Context, w write.Writer, d *desired, child *store.Item) (*store.Item, error) {
	if child.Verified(d.digest) {
		w.Skip(history.Request{Verb: "apply", Key: d.key})
		return child, nil
	}
	result, err := s.takeOver(ctx, w, d, child)
	if err == nil && !s.upToDate(ctx, result, d, w.Manager) {
		result, err = s.send(ctx, w, d, result.Identity)
	} else if err == nil {
		w.Skip(history.Request{Verb: "apply", Key: d.key})
	}
	if err != nil {
		return nil, err
	}
	s.warnOfEarlierWriters(ctx, d, child, result, w.Manager)
	return result, nil
}

// relabel gives a child back the label that keeps it in the cache and the record of who may adopt it, if it lacks either.
func (s *Set) relabel(ctx context.Context, w write.Writer, d *desired, child *store.Item) (*store.Item, error) {
	if s.marked(child, d) || !s.may("patch") {
		w.Skip(history.Request{Verb: "create", Key: d.key})
		return child, nil
	}
	reply, err := w.Patch(ctx, child.Identity, "", jsontree.Object{"metadata": s.marks(d)})
	return reply.Item, err
}

// send applies d on one version of a child, or creates it if on is empty.
func (s *Set) send(ctx context.Context, w write.Writer, d *desired, on kube.Identity) (*store.Item, error) {
	manifest := d.manifest(s.Cache.Resource())
	if on.UID != "" {
		// The version alone would not keep a late request from making a deleted child again.
		jsontree.Member(manifest, "metadata")["uid"] = string(on.UID)
	}
	reply, err := w.Apply(ctx, d.key, on.Version, manifest)
	if err != nil {
		return nil, err
	}
	reply.Item.SetVerified(d.digest)
	return reply.Item, nil
}
