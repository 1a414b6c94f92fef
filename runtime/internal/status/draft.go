package status

import (
	"context"
	"fmt"
	"reflect"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// Draft is a reconcile's private copy of its object (G2). It knows what was changed
// in the copy, and how much of that is saved.
type Draft struct {
	saver    *Saver
	server   Server
	versions *Versions

	// obj is the copy, and base is what it was when it was last in step with the
	// server. base may be shared with the cache.
	obj, base any
	// origin is the version that obj's status was taken from.
	origin *store.Item
	// saved, if set, is what an earlier save of this reconcile made of origin's status.
	saved *views
	// given is the status that the copy began with, if that held unsaved changes.
	given jsontree.Object
}

// Draft begins a reconcile of item. obj is the copy of its value, which gets any
// unsaved status. versions must hear of every write that the reconcile makes to the object.
func (s *Saver) Draft(server Server, versions *Versions, item *store.Item, obj any) *Draft {
	versions.start(item)
	d := &Draft{saver: s, server: server, versions: versions, obj: obj, base: item.Value, origin: item}
	s.revive(item)
	if s.Show(item, obj) {
		d.given, _ = s.Shape.typed(obj) // it was just decoded
	} else {
		s.Drop(item.Key, errGone.Error()) // any that is left is a predecessor's
	}
	return d
}

// Object returns the copy.
func (d *Draft) Object() any { return d.obj }

// Newest returns the newest known version of the object. Writing on it avoids a
// conflict with a change that arrived during the reconcile.
func (d *Draft) Newest() *store.Item {
	d.versions.Saw(d.server.Cached(d.origin.Key))
	latest, _ := d.versions.current()
	return latest
}

// Save sends the changes to the copy's status, with ready if that is not nil. It
// sends nothing if nothing has changed.
func (d *Draft) Save(ctx context.Context, ready *Ready) error {
	_, err := d.save(ctx, ready)
	if plain, ok := ready.plain(err); ok {
		_, err = d.save(ctx, plain)
	}
	if Hopeless(err) {
		d.shed(ctx)
	}
	return err
}

func (d *Draft) save(ctx context.Context, ready *Ready) (reread bool, err error) {
	// This change includes any that is unsaved.
	c, err := d.change(ready)
	if err != nil {
		return false, fmt.Errorf("encoding the status: %w", err)
	}
	if c == nil {
		d.saver.clear(d.origin.Key)
		return false, nil
	}
	reread, err = d.saver.commit(ctx, d.server, c, d.Newest(), d.versions)
	if err == nil {
		d.saved = &c.to
	}
	return reread, err
}

// SaveNow is Save in the middle of a reconcile. Unless others have changed the object
// meanwhile, the copy moves to the new version, so that it can still be updated.
func (d *Draft) SaveNow(ctx context.Context) error {
	before := d.Newest()
	reread, err := d.save(ctx, nil)
	if err != nil {
		d.saver.await(d.origin.Key)
		return err
	}
	after, _ := d.versions.current()
	obj := d.obj.(kube.Typed)
	changedByOthers := reread || obj.GetResourceVersion() != before.Version
	if changedByOthers || after == before {
		return nil
	}
	base := d.base.(kube.Typed).DeepCopyObject().(kube.Typed)
	for _, target := range []kube.Typed{obj, base} {
		target.SetResourceVersion(after.Version)
		target.SetGeneration(after.Generation)
	}
	d.base = base
	return nil
}

// SaveOnly saves ready and none of the copy's changes, which stay unsaved. It is for
// a write that has failed, after which the object must not go on saying that it is ready.
func (d *Draft) SaveOnly(ctx context.Context, ready Ready) error {
	item := d.Newest()
	if err := item.Err(); err != nil {
		return err
	}
	untouched := Draft{saver: d.saver, server: d.server, versions: d.versions, obj: item.Value, base: d.base, origin: item}
	c, err := untouched.change(&ready)
	if c != nil {
		_, err = d.saver.send(ctx, d.server, c, item, d.versions)
	}
	if plain, ok := ready.plain(err); ok {
		return d.SaveOnly(ctx, *plain)
	}
	return err
}

// change returns what is still to be saved, or nil.
func (d *Draft) change(ready *Ready) (*change, error) {
	shape := d.saver.Shape
	mine, err := shape.typed(d.obj)
	if err != nil {
		return nil, err
	}
	var base views
	if d.saved != nil {
		base = *d.saved
	} else {
		base.typed, err = shape.typed(d.origin.Value)
	}
	if err != nil {
		return nil, err
	}
	_, generation := d.versions.current()
	if ready != nil {
		mine = shape.withReady(mine, base.typed, *ready, generation)
	}
	if jsontree.Equal(base.typed, mine) {
		return nil, nil
	}
	// Most reconciles change nothing, and are spared this parsing.
	if d.saved == nil {
		base.stored, _, err = shape.stored(d.origin)
		if err != nil {
			return nil, err
		}
	}
	return &change{
		key:        d.origin.Key,
		uid:        d.origin.UID,
		from:       base.stored,
		to:         views{typed: mine, stored: jsontree.Overlay(base.typed, mine, base.stored)},
		seen:       d.base,
		generation: generation,
	}, nil
}

// SetFromReply overwrites the copy with the reply to a write of it. Changes to the status
// that the write did not send stay in the copy, to be saved later.
func (d *Draft) SetFromReply(reply write.Reply, statusSent bool) {
	fresh := reply.Object.Value.DeepCopyObject()
	d.base = reply.Object.Value
	if !statusSent && d.statusEdited() {
		d.saver.Shape.field(fresh).Set(d.saver.Shape.field(d.obj))
	} else {
		d.origin, d.saved = reply.Item, nil
	}
	reflect.ValueOf(d.obj).Elem().Set(reflect.ValueOf(fresh).Elem())
}

func (d *Draft) statusEdited() bool {
	shape := d.saver.Shape
	switch {
	case shape == nil:
		return false
	case !d.saver.Declared:
		return !reflect.DeepEqual(shape.field(d.obj).Interface(), shape.field(d.origin.Value).Interface())
	}
	c, err := d.change(nil)
	return c != nil || err != nil
}

// StrayEdit returns the path of a change to the copy that nothing will save, if there is one.
func (d *Draft) StrayEdit() (path string, found bool) {
	base, obj := d.base, d.obj
	if d.saver.Declared {
		base, obj = d.saver.Shape.without(base), d.saver.Shape.without(obj)
	}
	if reflect.DeepEqual(base, obj) {
		return "", false
	}
	// Values can differ in ways that do not count, as a quantity does once it has
	// been printed. So compare them as JSON.
	before, beforeErr := jsontree.Of(base)
	after, afterErr := jsontree.Of(obj)
	if beforeErr != nil || afterErr != nil {
		return "", false // what cannot be encoded has no path to name
	}
	for _, name := range []string{"apiVersion", "kind"} {
		delete(before, name)
		delete(after, name)
	}
	return jsontree.Difference(before, after)
}
