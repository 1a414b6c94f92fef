package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// A status that could not be saved is kept, and is saved before the key's next
// Reconcile: it may hold the only record of something that the pass created.
const (
	statusAttempts        = 20
	statusAttemptsInDrain = 8
)

// statusShape is what reflection found out about a kind's status.
type statusShape struct {
	index              []int
	observedGeneration bool
	// condition tells which fields a condition has. It is nil without conditions.
	condition map[string]bool
}

func statusShapeOf(object reflect.Type) *statusShape {
	status, ok := fields.Find(object, "status")
	if !ok {
		return nil
	}
	shape := &statusShape{index: status.Index}
	_, shape.observedGeneration = fields.Find(status.Type, "observedGeneration")
	if list, ok := fields.Find(status.Type, "conditions"); ok && fields.Deref(list.Type).Kind() == reflect.Slice {
		has := map[string]bool{}
		for _, name := range []string{"type", "status", "reason", "message", "observedGeneration", "lastTransitionTime", "lastUpdateTime"} {
			_, has[name] = fields.Find(fields.Deref(list.Type).Elem(), name)
		}
		if has["type"] && has["status"] {
			shape.condition = has
		}
	}
	return shape
}

func (s *statusShape) field(obj any) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByIndex(s.index)
}

// without returns a shallow copy of obj that has no status.
func (s *statusShape) without(obj any) any {
	clone := reflect.New(reflect.TypeOf(obj).Elem())
	clone.Elem().Set(reflect.ValueOf(obj).Elem())
	s.field(clone.Interface()).SetZero()
	return clone.Interface()
}

// tree returns obj's status as its Go type sees it.
func (s *statusShape) tree(obj any) (jsontree.Object, error) {
	return jsontree.Of(s.field(obj).Addr().Interface())
}

// stored returns an item's status as the server has it. If the item did not
// come as JSON, that is not exact: fields that the Go type lacks are missing.
func (s *statusShape) stored(item *mirror.Item) (status jsontree.Object, exact bool, err error) {
	if raw := item.Status(); raw != nil {
		status, err = jsontree.Parse(raw)
		return status, true, err
	}
	if err := item.Err(); err != nil {
		return nil, false, err
	}
	status, err = s.tree(item.Value)
	return status, false, err
}

// savedStatus is a status in the Go type's view and in the server's.
type savedStatus struct{ typed, stored jsontree.Object }

// statusChange is what a pass did to the status of one object.
type statusChange struct {
	uid  types.UID
	from jsontree.Object
	to   savedStatus
	// seen is the object that the pass acted on, at generation.
	seen       any
	generation int64
	attempts   int
}

// saveStatus sends the changes to obj's status, and the ready condition if
// there is one. It sends nothing if nothing has changed.
func (p *pass) saveStatus(ctx context.Context, ready *readiness) error {
	// This change includes any that an earlier save of this pass left over.
	p.handle.debts.swapUnsaved(p.key, nil)
	change, err := p.statusChange(ready)
	if err != nil {
		return fmt.Errorf("encoding the status: %w", err)
	}
	if change == nil {
		return nil
	}
	if err := p.commitStatus(ctx, change); err != nil {
		return err
	}
	p.statusSaved = &change.to
	return nil
}

// statusChange returns nil if there is no change.
func (p *pass) statusChange(ready *readiness) (*statusChange, error) {
	shape := p.handle.status
	mine, err := shape.tree(p.obj)
	if err != nil {
		return nil, err
	}
	var base savedStatus
	if p.statusSaved != nil {
		base = *p.statusSaved
	} else if base.typed, err = shape.tree(p.statusOrigin.Value); err != nil {
		return nil, err
	}
	p.mu.Lock()
	generation := p.generation
	p.mu.Unlock()
	if ready != nil {
		mine = shape.withReady(mine, base.typed, p.handle.ready, ready, generation)
	}
	if jsontree.Equal(base.typed, mine) {
		return nil, nil
	}
	if p.statusSaved == nil {
		if base.stored, _, err = shape.stored(p.statusOrigin); err != nil {
			return nil, err
		}
	}
	return &statusChange{
		uid:  p.statusOrigin.UID,
		from: base.stored,
		to:   savedStatus{typed: mine, stored: jsontree.Overlay(base.typed, mine, base.stored)},
		seen: p.base, generation: generation,
	}, nil
}

// saveStatusNow is saveStatus in mid-pass. Unless others have changed the object
// meanwhile, obj moves to the new version, so that it can still be updated.
func (p *pass) saveStatusNow(ctx context.Context) error {
	before := p.newest()
	p.rebased = false
	if err := p.saveStatus(ctx, nil); err != nil {
		return err
	}
	p.mu.Lock()
	after := p.latest
	p.mu.Unlock()
	obj := p.obj.(kube.Typed)
	if obj.GetResourceVersion() != before.Version || after == before || p.rebased {
		return nil
	}
	base := p.base.(kube.Typed).DeepCopyObject().(kube.Typed)
	for _, target := range []kube.Typed{obj, base} {
		target.SetResourceVersion(after.Version)
		target.SetGeneration(after.Generation)
	}
	p.base = base
	return nil
}

// commitStatus sends a change, and keeps it for the next pass if that fails for
// a reason that may go away.
func (p *pass) commitStatus(ctx context.Context, change *statusChange) error {
	err := p.sendStatus(ctx, change)
	if err == nil {
		return nil
	}
	if p.costsAttempt(err) {
		change.attempts++
	}
	if !hopeless(err) && change.attempts < statusAttempts {
		p.handle.debts.swapUnsaved(p.key, change)
	}
	return fmt.Errorf("saving the status: %w", err)
}

// costsAttempt reports whether a failure counts against an unsaved status. While
// the server is not reached, the status of an object that is still cached is kept.
func (p *pass) costsAttempt(err error) bool {
	return !errors.Is(err, kube.ErrNotServed) || p.handle.primary.Item(p.key) == nil
}

// hopeless reports whether a status would be refused however often it was sent.
func hopeless(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) || errors.Is(err, errNoSubresource)
}

// saveFailure saves the ready condition alone, after the server has refused the
// pass's status. Otherwise the object would go on saying that it is ready.
func (p *pass) saveFailure(ctx context.Context, cause error) {
	item := p.newest()
	if item.Err() != nil || errors.Is(cause, errNoSubresource) {
		return
	}
	p.mu.Lock()
	bare := &pass{handle: p.handle, key: p.key, obj: item.Value, base: p.base, statusOrigin: item, latest: item, generation: p.generation}
	p.mu.Unlock()
	_ = bare.saveStatus(ctx, readinessOf(ctrl.Result{}, cause)) // the pass fails with cause either way
}

var errNoSubresource = errors.New("the server has no status subresource for this kind: install the current CRD")

func (p *pass) sendStatus(ctx context.Context, change *statusChange) error {
	w := p.writer()
	item := p.newest()
	if item == nil { // the change is an earlier pass's
		item = w.cache.Item(p.key)
	}
	for attempt := 1; ; attempt++ {
		var err error
		if item != nil {
			if item.UID != change.uid {
				return nil
			}
			if err = p.sendStatusOn(ctx, item, change); !stale(err) {
				return err
			}
		}
		p.rebased = true
		_, live, readErr := w.reread(ctx, p.key)
		switch {
		case readErr == nil && live == nil && !w.cache.Available():
			return kube.ErrNotServed // the kind may be back in a moment, with the object
		case readErr != nil || live == nil:
			return readErr
		case apierrors.IsNotFound(err) && live.UID == change.uid:
			return errNoSubresource
		case attempt == conflictAttempts:
			return err
		}
		p.saw(live)
		item = live
	}
}

// sendStatusOn rebases a change onto one version of the object.
func (p *pass) sendStatusOn(ctx context.Context, item *mirror.Item, change *statusChange) error {
	w, res := p.writer(), p.handle.primary.Resource()
	theirs, exact, err := p.handle.status.stored(item)
	if err != nil {
		return err
	}
	want := change.to.stored
	if !res.StatusSubresource && item.Generation != change.generation && sameSpec(change.seen, item) {
		want = withGeneration(want, change.generation, item.Generation)
	}
	next := jsontree.Rebase(change.from, want, theirs)
	if !exact && jsontree.ReplacesItems(theirs, jsontree.MergePatch(theirs, next)) {
		// The items may have fields that only the server's JSON shows.
		live, err := w.cache.Client().GetJSON(ctx, res, p.key)
		if err != nil {
			return err
		}
		if live.Value.GetResourceVersion() != item.Version {
			return apierrors.NewConflict(res.GroupResource(), p.key.Name, errors.New("the object has been modified"))
		}
		if theirs, err = jsontree.Parse(live.Status); err != nil {
			return err
		}
		next = jsontree.Rebase(change.from, want, theirs)
	}
	if jsontree.Equal(theirs, next) {
		return nil
	}

	next = jsontree.WithZeros(next, change.to.typed)
	subresource := "status"
	if !res.StatusSubresource {
		subresource = ""
		next = withGeneration(next, item.Generation, item.Generation+1)
	}
	_, _, err = w.patch(ctx, item.Identity, subresource, jsontree.Object{"status": jsontree.MergePatch(theirs, next)})
	return err
}

// sameSpec reports whether two versions differ only in metadata and status.
func sameSpec(seen any, item *mirror.Item) bool {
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
// new one, for the spec is the same. Otherwise every pass would find something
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
	if conditions, ok := status["conditions"].([]any); ok {
		list := make([]any, len(conditions))
		for i, condition := range conditions {
			if list[i] = condition; isObject(condition) {
				list[i] = raise(condition.(jsontree.Object))
			}
		}
		status["conditions"] = list
	}
	return status
}

func isObject(tree any) bool {
	_, ok := tree.(jsontree.Object)
	return ok
}
