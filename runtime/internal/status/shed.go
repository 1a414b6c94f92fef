package status

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

const (
	// patience is how long a refused value is kept if the spec does not change.
	patience = 30 * time.Minute
	// bulky is the size in bytes from which a value is blamed for a status that is too large.
	bulky = 64 << 10
	// maxDryRuns limits the search for the values that make a status invalid.
	maxDryRuns = 64
)

// shed drops those values of an unsaved status that the server refuses, and that only an
// earlier reconcile has set. A reconciler does not know that it must clear them, so they
// would keep the rest from ever being saved. They get their chance first: until the spec
// changes, or patience runs out. Finalize loses nothing.
//
// It drops as little as it can, because the value beside a refused one may be an ID.
func (d *Draft) shed(ctx context.Context) {
	u, ok := d.saver.get(d.origin.Key)
	if !ok || d.given == nil || d.origin.Terminating {
		return
	}
	if time.Since(u.since) < patience && sameSpec(u.spec, d.origin) {
		return
	}
	var refused []path
	var interrupted error
	if tooLarge(u.err) {
		if p := bulkiest(u.change); p != nil && d.carriedOver(u.change, p) {
			refused = []path{p}
		}
	} else {
		refused, interrupted = d.invalidValues(ctx, u.change, faultsOf(u.err))
	}
	for _, p := range refused {
		u.change = u.without(p)
		d.saver.noteDrop(u.key, fmt.Errorf("status%s is still refused: %w", p, u.err))
	}
	if interrupted == nil { // otherwise the next failure searches again
		u.since, u.spec = time.Now(), u.seen
	}
	d.saver.put(u)
}

// carriedOver reports whether this reconcile has left a value as an earlier one set it.
func (d *Draft) carriedOver(c *change, p path) bool {
	return jsontree.Equal(p.in(d.given), p.in(c.to.typed))
}

// without returns c with one of its values undone.
func (c *change) without(p path) *change {
	rest := *c
	rest.to.stored = p.reverted(c.to.stored, c.from).(jsontree.Object)
	return &rest
}

// bulkiest returns the innermost changed value that is large enough to be blamed, or nil.
func bulkiest(c *change) (found path) {
	for {
		largest, parent := bulky, found
		for _, s := range changedSteps(parent.before(c.from), parent.in(c.to.stored)) {
			encoded, _ := json.Marshal(s.in(parent.in(c.to.stored))) // a tree always encodes
			if len(encoded) > largest {
				found, largest = parent.then(s), len(encoded)
			}
		}
		if len(found) == len(parent) {
			return found
		}
	}
}

// trial is what the server says of a change without one of its values.
type trial struct {
	without path
	left    faults
}

// invalidValues returns carried-over values without which the server finds fewer faults, in the
// order in which to undo them. It takes dry runs, for a rule names only the object that it stands on.
// If one of those gets no verdict, it returns that error too.
func (d *Draft) invalidValues(ctx context.Context, c *change, current faults) (found []path, err error) {
	dryRunsLeft := maxDryRuns
	for len(current.causes) > 0 {
		suspects := slices.DeleteFunc(changedValues(nil, c.from, c.to.stored), func(p path) bool {
			return !d.carriedOver(c, p) || !current.concern(p)
		})
		if len(suspects) > dryRunsLeft {
			// A field may go only if all of its alternatives have been tried.
			suspects = slices.DeleteFunc(suspects, func(p path) bool { return !p.isItem() })
			suspects = suspects[:min(len(suspects), dryRunsLeft)]
		}
		dryRunsLeft -= len(suspects)

		var cures []trial
		for _, p := range suspects {
			err := d.saver.sendOn(ctx, dryRun{d.server}, c.without(p), d.Newest())
			left := faultsOf(err)
			if err != nil && len(left.causes) == 0 {
				return found, err
			}
			if left.fewerThan(current) {
				cures = append(cures, trial{p, left})
			}
		}
		i := slices.IndexFunc(cures, func(t trial) bool { return !t.hasAlternative(cures) })
		if i < 0 {
			break
		}
		found, c, current = append(found, cures[i].without), c.without(cures[i].without), cures[i].left
	}
	return found, nil
}

// hasAlternative reports whether dropping another field has the same effect. A rule then
// excludes the two together, and nothing tells which of them is an ID.
func (t trial) hasAlternative(all []trial) bool {
	if t.without.isItem() {
		return false // the faults of two items look alike once either has gone
	}
	return slices.ContainsFunc(all, func(other trial) bool {
		return !slices.Equal(other.without, t.without) && slices.Equal(other.left.causes, t.left.causes)
	})
}

// faults are what the schema's validation has found.
type faults struct {
	causes []metav1.StatusCause
	// rulesSkipped is set if they kept the server from checking its CEL rules.
	rulesSkipped bool
}

// faultsOf has none for a denial by admission, which is about the request and may be lifted.
func faultsOf(refusal error) (f faults) {
	status, ok := compat.AsType[*apierrors.StatusError](refusal)
	if !ok || !apierrors.IsInvalid(refusal) || status.ErrStatus.Details == nil {
		return f
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.Contains(cause.Message, "some validation rules were not checked") {
			f.rulesSkipped = true
		} else if cause.Type != "" {
			f.causes = append(f.causes, cause)
		}
	}
	return f
}

func (f faults) concern(p path) bool {
	return slices.ContainsFunc(f.causes, func(cause metav1.StatusCause) bool { return p.concerns(cause.Field) })
}

func (f faults) fewerThan(other faults) bool {
	if f.rulesSkipped != other.rulesSkipped {
		return other.rulesSkipped // the counts do not compare
	}
	return len(f.causes) < len(other.causes)
}

// dryRun is a Server whose patches store nothing.
type dryRun struct{ Server }

func (s dryRun) Patch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) (write.Reply, error) {
	return write.Reply{}, s.TryPatch(ctx, on, subresource, body)
}
