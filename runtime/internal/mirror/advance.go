package mirror

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// ahead marks a key of which readers see more than the watch has reported.
type ahead struct {
	// watched is the watch's version of the object, and last the newest that
	// came with a reply. Either may be nil.
	watched, last *Item
	// The watch has caught up when it reaches version and no longer shows the
	// object with the UID gone. A deletion has no version of its own.
	version string
	gone    types.UID
	// hearsay is set if only a 404 says that it is gone. Any later version undoes that.
	hearsay bool
	// replaced is set if replies have shown more than one object of this name.
	replaced bool
	// number orders the mark against the start of a request.
	number uint64
	echoes []*claim
}

func (a *ahead) caughtUp(watched *Item, position string) bool {
	if a.hides(watched) {
		return a.hearsay && After(watched.Version, a.version)
	}
	return reached(position, a.version)
}

// hides reports whether item is the object that was taken for deleted.
func (a *ahead) hides(item *Item) bool {
	return a != nil && a.gone != "" && item != nil && item.UID == a.gone
}

// Event is a change that the watch reported. Old is nil for a creation, and for
// an object that was wrongly taken for deleted. New is nil for a deletion, and
// for an object that left the scope. If both are set, they have the same UID.
type Event struct {
	Old, New *Item
	// Detached is set if the object went because its resource did.
	Detached bool

	causes []*claim
}

// Subscribe calls fn for each event, one at a time. fn may read any cache, but
// must not block or write.
func (c *Cache) Subscribe(fn func(Event)) {
	c.order.Lock()
	defer c.order.Unlock()
	c.subscribers = append(c.subscribers, fn)
}

// Current is Item, at a moment when subscribers have heard of everything that
// the watch has reported. It is not settled if the item has a predecessor of
// the same name whose deletion they have yet to hear of.
func (c *Cache) Current(key kube.Key) (item *Item, settled bool) {
	c.order.Lock()
	defer c.order.Unlock()
	item, a := c.items[key], c.ahead[key]
	return item, a == nil || item == nil || !a.replaced && (a.watched == nil || a.watched.UID == item.UID)
}

// watched returns the watch's version of an object.
func (c *Cache) watched(key kube.Key) *Item {
	if a := c.ahead[key]; a != nil {
		return a.watched
	}
	return c.items[key]
}

// step is what the watch says of one key.
type step struct {
	key      kube.Key
	item     *Item // nil if the object is gone
	position string
	// final says that the step is newer than every reply, whatever the versions.
	final    bool
	detached bool
}

// advance applies a step and announces it. The caller holds order.
func (c *Cache) advance(s step) {
	old, a := c.watched(s.key), c.ahead[s.key]
	causes := c.causes(old, s.item)

	var unseen *Item
	if a != nil && !s.final && !a.caughtUp(s.item, s.position) {
		a.watched = s.item
		a.echoes = slices.DeleteFunc(a.echoes, func(echo *claim) bool { return reached(s.position, echo.version) })
	} else {
		delete(c.ahead, s.key)
		c.store(s.key, s.item)
		if a.hides(s.item) && (old == nil || sameObject(old, s.item)) {
			c.announce(Event{New: s.item})
			return
		}
		// An object may come and go while the watch is down.
		if a != nil && a.last != nil && !sameObject(a.last, s.item) {
			if !sameObject(a.last, old) {
				unseen = a.last
			} else if After(a.last.Version, old.Version) {
				old = a.last
			}
		}
	}

	if old != nil && !sameObject(old, s.item) {
		c.announce(Event{Old: old, Detached: s.detached})
		old = nil
	}
	if unseen != nil {
		c.announce(Event{Old: unseen, Detached: s.detached})
	}
	if s.item != nil && (old == nil || old.Version != s.item.Version) {
		if err := s.item.Err(); err != nil {
			c.log.Load().Error(err, "An object is skipped until it is mended", "object", kube.Name(s.key))
		}
		c.announce(Event{Old: old, New: s.item, causes: causes})
	}
}

func sameObject(a, b *Item) bool { return a != nil && b != nil && a.UID == b.UID }

func (c *Cache) announce(event Event) {
	for _, fn := range c.subscribers {
		fn(event)
	}
}

// apply takes in one event of the cache's own watch.
func (c *Cache) apply(key kube.Key, item *Item, position string) {
	c.order.Lock()
	defer c.order.Unlock()
	c.moveTo(position)
	c.advance(step{key: key, item: item, position: position})
}

// sweep drops the marks that the watch has passed without a word.
func (c *Cache) sweep(position string) {
	c.order.Lock()
	defer c.order.Unlock()
	if After(position, c.position) {
		c.moveTo(position)
	}
	for key, a := range c.ahead {
		if a.caughtUp(a.watched, position) {
			c.advance(step{key: key, item: a.watched, position: position})
		}
	}
}

// snapshot gathers the objects of a list.
type snapshot struct {
	items []*Item
	// marks is how many ahead marks were made before the list was asked for.
	// The list is consistent, so it supersedes those.
	marks uint64
}

func (c *Cache) beginSnapshot() *snapshot {
	return &snapshot{marks: c.set.marks.Load()}
}

// replace makes a snapshot the watch's state.
func (c *Cache) replace(snap *snapshot, position string, detached bool) {
	c.order.Lock()
	defer c.order.Unlock()
	c.moveTo(position)

	absent := make(map[kube.Key]struct{}, len(c.items))
	for key := range c.items {
		absent[key] = struct{}{}
	}
	for key := range c.ahead {
		absent[key] = struct{}{}
	}
	take := func(key kube.Key, item *Item) {
		a := c.ahead[key]
		c.advance(step{key: key, item: item, position: position, final: a != nil && a.number <= snap.marks, detached: detached})
	}
	for _, item := range snap.items {
		delete(absent, item.Key)
		take(item.Key, item)
	}
	for key := range absent {
		take(key, nil)
	}
}

// mark returns the ahead mark of key, about to be changed.
func (c *Cache) mark(key kube.Key) *ahead {
	a := c.ahead[key]
	if a == nil {
		a = &ahead{watched: c.items[key]}
		c.ahead[key] = a
	}
	a.number = c.set.marks.Add(1)
	return a
}

// learn shows readers what a reply said of an object, unless they know better
// already. item is nil if the object is out of scope. marks is how many ahead
// marks were made before the request was sent. The caller holds order.
func (c *Cache) learn(id kube.Identity, item *Item, marks uint64) {
	known, a := c.items[id.Key], c.ahead[id.Key]
	revived := a.hides(item) && (a.number <= marks || a.hearsay && After(id.Version, a.version))
	switch {
	case revived:
	case a != nil && (!After(id.Version, a.version) || a.gone == id.UID):
		return
	case known != nil && !After(id.Version, known.Version):
		return
	case known == nil && !After(id.Version, c.position):
		return // the watch has seen this version, and the object's end
	case known == nil && a == nil && item == nil:
		return
	}
	a = c.mark(id.Key)
	a.version, a.gone = id.Version, ""
	if item != nil {
		a.replaced = a.replaced || a.last != nil && a.last.UID != item.UID
		a.last = item
	}
	c.store(id.Key, item)
	if revived {
		c.announce(Event{New: item})
	}
}

// forget hides an object that a reply showed to be gone. The caller holds order.
func (c *Cache) forget(key kube.Key, uid types.UID, hearsay bool) {
	if known := c.items[key]; known != nil && known.UID == uid {
		a := c.mark(key)
		a.version, a.gone, a.hearsay = known.Version, uid, hearsay
		c.store(key, nil)
	}
}

// Pending returns the number of keys that are being written or are ahead of the watch.
func (c *Cache) Pending() int {
	c.order.Lock()
	defer c.order.Unlock()
	return len(c.ahead) + len(c.claims)
}
