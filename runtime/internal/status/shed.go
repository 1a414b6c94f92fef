package status

import (
	"cmp"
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
)

const (
	// patience is how long a refused value is kept if the spec does not change.
	patience = 30 * time.Minute
	// bulky is the size in bytes from which a value is blamed for a status that is too large.
	bulky = 64 << 10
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
	if interrupted == nil || Refused(interrupted) { // after an outage, the next failure searches again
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
	// The server's order is that of its maps.
	slices.SortFunc(f.causes, func(a, b metav1.StatusCause) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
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
