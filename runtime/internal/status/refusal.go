package status

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

const (
	// patience is how long a refused field is kept if the spec does not change.
	patience = 30 * time.Minute
	// bulky is the size in bytes from which a field is blamed for a status that is too large.
	bulky = 64 << 10
)

// Hopeless reports whether the same status would be refused however often it was sent.
func Hopeless(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || tooLarge(err) || errors.Is(err, ErrNoSubresource)
}

// Refused reports whether a write was refused, as opposed to having failed.
func Refused(err error) bool { return Hopeless(err) || apierrors.IsForbidden(err) }

// tooLarge also goes by text, for the server passes the refusals of etcd and of its
// client on as a 500 with no reason.
func tooLarge(err error) bool {
	status, ok := compat.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	text := status.ErrStatus.Message
	return apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(text, "request is too large") || strings.Contains(text, "message larger than max")
}

// shed drops those fields of an unsaved status that the server blames, and that only an
// earlier reconcile has set. A reconciler does not know that it must clear them, so they
// would keep the rest from ever being saved. They get their chance first: until the spec
// changes, or patience runs out. Finalize loses nothing.
func (d *Draft) shed() {
	u, ok := d.saver.get(d.origin.Key)
	if !ok || d.given == nil || d.origin.Terminating {
		return
	}
	if time.Since(u.since) < patience && sameSpec(u.spec, d.origin) {
		return
	}
	mine, err := d.saver.Shape.typed(d.obj)
	if err != nil {
		return
	}
	rest := *u.change
	rest.to.stored = maps.Clone(rest.to.stored)
	for _, name := range blamed(u.err, u.change) {
		if jsontree.Equal(d.given[name], mine[name]) {
			rest.to.stored[name] = rest.from[name]
			d.saver.noteDrop(u.key, fmt.Errorf("status.%s is still refused: %w", name, u.err))
			u.change, u.since, u.spec = &rest, time.Now(), u.seen
		}
	}
	d.saver.put(u)
}

// blamed returns the changed fields of a status that a refusal is about. A denial by
// admission names none.
func blamed(refusal error, c *change) (names []string) {
	changed := jsontree.MergePatch(c.from, c.to.stored)
	if tooLarge(refusal) {
		largest := bulky
		for name, value := range changed {
			encoded, _ := json.Marshal(value) // a tree always encodes
			if len(encoded) > largest {
				names, largest = []string{name}, len(encoded)
			}
		}
		return names
	}
	status, ok := compat.AsType[*apierrors.StatusError](refusal)
	if !ok || !apierrors.IsInvalid(refusal) || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		path := strings.FieldsFunc(cause.Field, func(r rune) bool { return r == '.' || r == '[' })
		if len(path) < 2 || path[0] != "status" || slices.Contains(names, path[1]) {
			continue
		}
		if _, ok := changed[path[1]]; ok {
			names = append(names, path[1])
		}
	}
	return names
}
