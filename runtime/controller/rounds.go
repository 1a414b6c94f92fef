package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/readiness"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// rounds has one round for each declaration of children that prunes or is waited for.
type rounds []*children.Round

func (d *declaration) beginRounds(owner *store.Item) (all rounds) {
	for _, set := range d.owned {
		if set.Prune || set.Ready {
			all = append(all, set.Begin(owner.Identity))
		}
	}
	return all
}

func (all rounds) end() {
	for _, round := range all {
		round.End()
	}
}

// settleChildren follows a Reconcile that is done: it prunes, and returns the result that the
// remaining children allow.
func (t *turn) settleChildren(work context.Context, all rounds, done ctrl.Result) (ctrl.Result, error) {
	if err := t.prune(work, all); err != nil {
		return ctrl.Result{}, fmt.Errorf("pruning: %w", err)
	}
	var unready []children.Unready
	for _, round := range all {
		unready = append(unready, round.Unready()...)
	}
	if len(unready) == 0 {
		return done, nil
	}
	if done.Delay() > 0 {
		return waitingFor(unready).After(done.Delay()), nil
	}
	t.awaitsEvent = !slices.ContainsFunc(unready, func(child children.Unready) bool { return child.Silent })
	return waitingFor(unready), nil
}

// waitingFor names the first child that has failed, or else the first of all.
func waitingFor(unready []children.Unready) ctrl.Result {
	reason, named := "ChildNotReady", unready[0]
	failed := func(child children.Unready) bool { return child.State == readiness.Failed }
	if i := slices.IndexFunc(unready, failed); i >= 0 {
		reason, named = "ChildFailed", unready[i]
	}
	message := named.Name + ": " + named.Why
	if len(unready) > 1 {
		message += fmt.Sprintf(" (%d children are not ready)", len(unready))
	}
	return ctrl.Waiting(reason, message)
}

func (t *turn) prune(work context.Context, all rounds) error {
	if !slices.ContainsFunc(all, func(round *children.Round) bool { return len(round.Surplus()) > 0 }) {
		return nil
	}
	// Reconcile may have spent its own time.
	ctx, cancel := guard.WithTimeout(work, t.decl.opts.Timeout)
	defer cancel()
	if err := t.confirmOwner(ctx); err != nil {
		return err
	}
	var err error
	for _, round := range all {
		err = errors.Join(err, round.Prune(ctx))
	}
	return err
}

// confirmOwner returns a conflict unless the server's object asks for what the reconcile has seen.
// The caches of an owner and of its children lag apart, so a child that looks unwanted
// may be wanted by a spec that has not arrived yet.
func (t *turn) confirmOwner(ctx context.Context) error {
	live, err := t.ownWriter().Reread(ctx, t.key)
	if err != nil {
		return fmt.Errorf("reading the owner: %w", err)
	}
	if live.Item == nil || !sameIntent(t.versions.Known(), live.Item) {
		return apierrors.NewConflict(t.decl.primary.Resource().GroupResource(), t.key.Name, errors.New("the owner has changed"))
	}
	return nil
}

// sameIntent reports whether two versions are known to differ in no more than their status.
func sameIntent(a, b *store.Item) bool {
	switch {
	case a.Identity == b.Identity:
		return true
	case a.UID != b.UID || a.Terminating != b.Terminating || a.Labels != b.Labels:
		return false
	case a.Generation != b.Generation || a.Generation == 0:
		return false
	case a.Meta() == nil || b.Meta() == nil:
		return false // a projection may hold annotations, and its item does not tell
	default:
		return maps.Equal(a.Meta().GetAnnotations(), b.Meta().GetAnnotations())
	}
}
