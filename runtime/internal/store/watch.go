package store

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Change is what a watch says of one key.
type Change struct {
	Key kube.Key
	// Item is nil if the object is gone.
	Item *Item
	// Position is the version that the watch has reached with this change.
	Position string
	// Final says that the change is newer than every reply, whatever the versions.
	Final bool

	detached bool
	// found is nil unless the change comes from a list.
	found *Findings
}

func (c Change) restored() bool { return c.found != nil && c.found.Restored }

// mayUndo reports whether the change may come from a restore that took old away. One that
// raises the server's version, as etcd advises, can look like any other gap in a watch.
func (c Change) mayUndo(old *Item) bool {
	return c.found != nil && old != nil && isNumber(old.Version) && After(old.Version, c.found.intact)
}

// Apply takes in one event of a watch.
func (s *Store) Apply(change Change) {
	s.order.Lock()
	defer s.order.Unlock()
	s.Table.moveTo(change.Position)
	s.advance(change)
}

// ApplyUnordered is Apply for an informer, which reports a relist in no order.
func (s *Store) ApplyUnordered(change Change) {
	s.order.Lock()
	defer s.order.Unlock()
	if After(change.Position, s.Table.position) {
		s.Table.moveTo(change.Position)
	}
	s.advance(change)
}

// Bookmark says that the watch has reported everything up to position. That ends
// the ahead marks for which no event will come.
func (s *Store) Bookmark(position string) {
	s.order.Lock()
	defer s.order.Unlock()
	if After(position, s.Table.position) {
		s.Table.moveTo(position)
	}
	for key, a := range s.ahead {
		if a.caughtUp(a.watched, position) {
			s.advance(Change{Key: key, Item: a.watched, Position: position})
		}
	}
}

// Findings is what a list has shown beyond changes that the watch had missed.
type Findings struct {
	// Restored is set if the server is behind what the store had heard from it.
	Restored bool
	// Revised counts the objects that read differently at the same version.
	Revised int

	// intact is the latest version that was held and is still listed. No restore has gone back further.
	intact string
}

// Replace makes a list the watch's state. req is from before the list was asked for.
func (s *Store) Replace(req Request, items []*Item, position string) Findings {
	s.order.Lock()
	defer s.order.Unlock()
	found := s.compare(req, items, position)
	clear(s.revisedAt) // A list cannot loop, so the limit does not hold for it, nor does it count toward that.
	s.replace(req, items, Change{Position: position, found: &found})
	clear(s.revisedAt)
	s.detached = false
	return found
}

// Detach empties the store because its resource is not served. Its events say so,
// for that is no deletion.
func (s *Store) Detach() {
	s.order.Lock()
	defer s.order.Unlock()
	s.replace(s.Begin(), nil, Change{Position: s.Table.position, detached: true})
	s.detached = true
}

func (s *Store) compare(req Request, items []*Item, position string) (found Findings) {
	found.Restored = Older(position, s.Table.position)
	for _, a := range s.ahead {
		found.Restored = found.Restored || req.follows(a) && Older(position, a.version)
	}
	for _, item := range items {
		switch old, a := s.watched(item.Key), s.ahead[item.Key]; {
		case req.follows(a) && Older(item.Version, a.version):
			found.Restored = true
		case old == nil && s.detached:
		case contradicts(item, old, s.Table.position):
			found.Restored = true
		case old == nil:
		case revised(old, item):
			found.Revised++
		case old.Identity == item.Identity && After(item.Version, found.intact):
			found.intact = item.Version
		}
	}
	return found
}

// replace applies a change like the given one to every key. The caller holds order.
func (s *Store) replace(req Request, items []*Item, like Change) {
	s.Table.moveTo(like.Position)

	absent := make(map[kube.Key]struct{}, len(s.Table.items))
	for key := range s.Table.items {
		absent[key] = struct{}{}
	}
	for key := range s.ahead {
		absent[key] = struct{}{}
	}
	take := func(key kube.Key, item *Item) {
		a, change := s.ahead[key], like
		change.Key, change.Item = key, item
		// The mark of a deletion has the last version that was known. After a restore,
		// the watch may never reach that.
		change.Final = req.follows(a) || like.restored() && a != nil && a.gone != ""
		s.advance(change)
	}
	for _, item := range items {
		delete(absent, item.Key)
		take(item.Key, item)
	}
	for key := range absent {
		take(key, nil)
	}
}

// advance applies a change and announces it. The caller holds order.
func (s *Store) advance(c Change) {
	old, a := s.watched(c.Key), s.ahead[c.Key]
	writes := s.writesBehind(old, c.Item)

	if a != nil && !c.Final && !a.caughtUp(c.Item, c.Position) {
		a.watched = c.Item
		s.contest(a, c.Item)
		a.echoes = slices.DeleteFunc(a.echoes, func(echo *Claim) bool { return reached(c.Position, echo.version) })
		s.announceChange(old, nil, c, writes)
		return
	}

	delete(s.ahead, c.Key)
	s.Table.put(c.Key, c.Item)
	var unseen *Item
	switch {
	case a.hides(c.Item) && (old == nil || sameObject(old, c.Item)):
		s.announceRevival(c.Item)
		return
	case a == nil || a.replied == nil:
	case sameObject(a.replied, c.Item):
		if c.restored() && sameObject(a.replied, old) {
			old = a.replied // the restore may have undone just what the watch had yet to report
		} else if c.mayUndo(a.replied) && Older(a.replied.Version, c.Item.Version) {
			c.found = &Findings{} // readers have seen more than old, so nothing vouches for that
		}
	case !sameObject(a.replied, old):
		unseen = a.replied // it came and went while the watch was down
	case After(a.replied.Version, old.Version):
		old = a.replied // the last known state of what is gone (G8)
	}
	s.announceChange(old, unseen, c, writes)
}

// deletion is the event for an object that c ends.
func (c Change) deletion(last *Item) Event {
	return Event{Old: last, Detached: c.detached, Correction: c.restored() || c.mayUndo(last), Restored: c.restored()}
}

// announceChange tells subscribers how the key got from old to the change's item.
// unseen, if not nil, is an object that had the name in between.
func (s *Store) announceChange(old, unseen *Item, c Change, writes []*Claim) {
	if old != nil && !sameObject(old, c.Item) {
		delete(s.revisedAt, old.UID)
		s.announce(c.deletion(old))
		old = nil
	}
	if unseen != nil {
		s.announce(c.deletion(unseen))
	}
	if c.Item == nil {
		return
	}
	if old != nil && old.Version == c.Item.Version && old.readsAs(c.Item) {
		return
	}
	if err := c.Item.Err(); err != nil {
		s.Logger().Error(err, "An object is skipped until it is fixed", "object", kube.Name(c.Key))
	}
	correction := c.restored() || c.mayUndo(old) && !old.readsAs(c.Item)
	if old != nil && (revised(old, c.Item) || s.noteRevisedSpec(old, c.Item)) {
		correction, writes = true, nil // it is more than the echo of a write
	}
	s.announce(Event{Old: old, New: c.Item, Correction: correction, writes: writes})
}
