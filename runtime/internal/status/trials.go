package status

import (
	"context"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// maxDryRuns limits the search for the values that make a status invalid.
const maxDryRuns = 64

// trial is what the server says of a change without one of its values.
type trial struct {
	without path
	left    faults
}

// invalidValues returns carried-over values without which the server finds fewer faults, in the
// order in which to undo them. It takes dry runs, for a rule names only the object that it stands on.
// If one of those fails with no word from the schema, it returns that error too.
func (d *Draft) invalidValues(ctx context.Context, c *change, current faults) (found []path, err error) {
	dryRunsLeft := maxDryRuns
	for len(current.causes) > 0 {
		suspects, others := d.suspects(c, current)
		if len(suspects)+len(others) > dryRunsLeft {
			// A field may go only if all of its alternatives have been tried.
			suspects = slices.DeleteFunc(suspects, func(p path) bool { return !p.isItem() })
			suspects, others = suspects[:min(len(suspects), dryRunsLeft)], nil
		}
		dryRunsLeft -= len(suspects) + len(others)

		cures, err := d.cures(ctx, c, current, suspects)
		if err != nil || len(cures) == 0 {
			return found, err
		}
		alternatives, err := d.cures(ctx, c, current, others)
		if err != nil {
			return found, err
		}
		alternatives = append(alternatives, cures...)
		i := slices.IndexFunc(cures, func(t trial) bool { return !t.hasAlternative(alternatives) })
		if i < 0 {
			break
		}
		found, c, current = append(found, cures[i].without), c.without(cures[i].without), cures[i].left
	}
	return found, nil
}

// suspects returns the values that may cause some faults, and may be dropped. A rule may exclude one of them
// together with one of the others: a value that this reconcile has set, or a whole object or list that is new.
func (d *Draft) suspects(c *change, current faults) (suspects, others []path) {
	for _, p := range changedValues(nil, c.from, c.to.stored) {
		switch {
		case !current.concern(p):
			continue
		case d.carriedOver(c, p):
			suspects = append(suspects, p)
		default:
			others = append(others, p)
		}
		for n := 1; n < len(p); n++ {
			holder := p[:n]
			if holder.before(c.from) == nil && !holder.isItem() && !slices.ContainsFunc(others, holder.equal) {
				others = append(others, holder)
			}
		}
	}
	return suspects, others
}

// cures returns the trials of those values without which the server finds fewer faults.
func (d *Draft) cures(ctx context.Context, c *change, current faults, values []path) ([]trial, error) {
	var cures []trial
	for _, p := range values {
		err := d.saver.sendOn(ctx, dryRun{d.server}, c.without(p), d.Newest())
		left := faultsOf(err)
		if err != nil && len(left.causes) == 0 {
			return nil, err
		}
		if left.fewerThan(current) {
			cures = append(cures, trial{p, left})
		}
	}
	return cures, nil
}

// hasAlternative reports whether dropping a value that does not hold this one has the same effect. A rule
// then excludes the two together, and nothing tells which of them is an ID.
func (t trial) hasAlternative(all []trial) bool {
	if t.without.isItem() {
		return false // the faults of two items look alike once either has gone
	}
	return slices.ContainsFunc(all, func(other trial) bool {
		return !t.without.startsWith(other.without) && slices.Equal(other.left.causes, t.left.causes)
	})
}

// dryRun is a Server whose patches store nothing.
type dryRun struct{ Server }

func (s dryRun) Patch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) (write.Reply, error) {
	return write.Reply{}, s.TryPatch(ctx, on, subresource, body)
}
