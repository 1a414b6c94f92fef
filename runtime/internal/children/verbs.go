package children

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

func (s *Set) may(verb string) bool { return slices.Contains(s.Verbs, verb) }

// Allows returns the error for a verb that the declaration does without.
func (s *Set) Allows(verb string) error {
	if s.may(verb) {
		return nil
	}
	return fmt.Errorf("controller %s may not %s %s: add %[2]s to the writes that it declares for these children",
		s.Label, verb, s.Cache.Resource())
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
