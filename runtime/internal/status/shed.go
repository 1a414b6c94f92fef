package status

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	if tooLarge(u.err) {
		if p := bulkiest(jsontree.MergePatch(u.from, u.to.stored)); p != nil && d.carriedOver(u.change, p) {
			refused = []path{p}
		}
	} else {
		refused = d.invalidValues(ctx, u.change, u.err)
	}
	if len(refused) == 0 {
		return
	}
	for _, p := range refused {
		u.change = u.without(p)
		d.saver.noteDrop(u.key, fmt.Errorf("status%s is still refused: %w", p, u.err))
	}
	u.since, u.spec = time.Now(), u.seen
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

// bulkiest returns the innermost field that is large enough to be blamed, or nil.
func bulkiest(tree jsontree.Object) (found path) {
	largest := bulky
	for name, value := range tree {
		encoded, _ := json.Marshal(value) // a tree always encodes
		if len(encoded) > largest {
			inner, _ := value.(jsontree.Object)
			found, largest = append(path{{name: name}}, bulkiest(inner)...), len(encoded)
		}
	}
	return found
}

// invalidValues returns the carried-over values without which the server finds fewer
// faults. It takes dry runs, for a rule names only the object that it stands on.
func (d *Draft) invalidValues(ctx context.Context, c *change, refusal error) (found []path) {
	faults, dryRuns := faultsOf(refusal), 0
	// From the end, so that dropping a list's item moves none that is still to be tried.
	for _, p := range slices.Backward(changedValues(nil, c.from, c.to.stored)) {
		if !d.carriedOver(c, p) || !slices.ContainsFunc(faults, p.concerns) {
			continue
		}
		if dryRuns == maxDryRuns {
			break
		}
		dryRuns++
		rest := c.without(p)
		err := d.saver.sendOn(ctx, dryRun{d.server}, rest, d.Newest())
		left := faultsOf(err)
		if err != nil && len(left) == 0 {
			break // that says nothing about the value
		}
		if len(left) < len(faults) {
			found, c, faults = append(found, p), rest, left
		}
	}
	return found
}

// faultsOf returns the fields that the schema's validation has refused. It has none for a
// denial by admission, which is about the request and may be lifted.
func faultsOf(refusal error) (fields []string) {
	status, ok := compat.AsType[*apierrors.StatusError](refusal)
	if !ok || !apierrors.IsInvalid(refusal) || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		// The server adds this remark to other faults, and it is none of its own.
		remark := strings.Contains(cause.Message, "some validation rules were not checked")
		if cause.Type != "" && !remark {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}

// dryRun is a Server whose patches store nothing.
type dryRun struct{ Server }

func (s dryRun) Patch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) (write.Reply, error) {
	return write.Reply{}, s.TryPatch(ctx, on, subresource, body)
}
