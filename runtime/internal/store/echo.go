package store

import (
	"slices"
	"sync"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Author is the reconciles of one key, as the source of a write. The zero value
// stands for a write that no reconcile made.
type Author struct {
	Controller string
	Key        kube.Key
}

// Event is a change of one object. Old is nil for a creation, and for an object
// that was wrongly taken for deleted. New is nil for a deletion, and for an object
// that left the scope. If both are set, they have the same UID.
type Event struct {
	Old, New *Item
	// Detached is set if the object went because its resource did.
	Detached bool
	// Correction is set if it may be that nobody made the change: a restore of the server's
	// storage is not ruled out, or the same version or generation reads differently. Equal generations
	// then prove nothing.
	Correction bool
	// Restored is set on a deletion if the restore is certain.
	Restored bool

	// writes are those of this process that may have caused the event.
	writes []*Claim
}

// States returns the old and the new object, as far as they exist.
func (e Event) States() []*Item {
	switch {
	case e.Old == nil:
		return []*Item{e.New}
	case e.New == nil:
		return []*Item{e.Old}
	default:
		return []*Item{e.Old, e.New}
	}
}

// UnlessEcho calls fn unless the event is the result of author's own write (G4).
// If that is not known yet, UnlessEcho returns, and the call waits for the reply.
// fn must be as quick as a subscriber. UnlessEcho may be called at any time after
// the event, from any goroutine.
func (e Event) UnlessEcho(author Author, fn func()) {
	for _, claim := range e.writes {
		if claim.author == author {
			claim.unlessMade(e.New.Version, fn)
			return
		}
	}
	fn()
}

// Claim is a write, as one store knows it. The event for a write may arrive
// before its reply does, so the claim is made before the request is sent.
type Claim struct {
	request Request
	key     kube.Key
	author  Author
	// base is the version that is written on, and empty for a creation.
	base string

	// mu lets a subscriber ask for the outcome after it has returned from the event.
	mu    sync.Mutex
	ended bool
	// version is the one that the write made. It is empty until the reply is in, and
	// if the write failed. It is set under the store's order too.
	version string
	// held are the author's reactions to events that may turn out to be echoes.
	held []reaction
}

type reaction struct {
	version string
	fn      func()
}

// unlessMade calls fn, once the reply is in, unless the write made that version.
func (c *Claim) unlessMade(version string, fn func()) {
	c.mu.Lock()
	ended, made := c.ended, c.version
	if !ended {
		c.held = append(c.held, reaction{version, fn})
	}
	c.mu.Unlock()
	if ended && made != version {
		fn()
	}
}

// end records the version that the write made, which is empty if it failed.
func (c *Claim) end(version string) {
	c.mu.Lock()
	held := c.held
	c.ended, c.version, c.held = true, version, nil
	c.mu.Unlock()
	for _, reaction := range held {
		if reaction.version != version {
			reaction.fn()
		}
	}
}

// Claim announces a write that is about to be sent, and that fails unless the object
// is at version base, or is absent if base is empty. Settle must follow.
func (s *Store) Claim(key kube.Key, base string, author Author) *Claim {
	claim := &Claim{request: s.Begin(), key: key, author: author, base: base}
	s.order.Lock()
	defer s.order.Unlock()
	s.claims[key] = append(s.claims[key], claim)
	return claim
}

// Settle ends a claim, and is Learn for its reply. obj is nil if the write failed.
func (s *Store) Settle(claim *Claim, obj *kube.Object) (item *Item) {
	inScope := false
	if obj != nil {
		item, inScope = s.itemOfReply(obj)
	}
	s.order.Lock()
	defer s.order.Unlock()
	s.claims[claim.key] = slices.DeleteFunc(s.claims[claim.key], func(other *Claim) bool { return other == claim })
	if len(s.claims[claim.key]) == 0 {
		delete(s.claims, claim.key)
	}

	made := ""
	switch {
	case obj == nil:
	case item.Terminating && !s.Form.Resource.Lingers(obj.Value):
		s.forget(item.Key, item.UID) // the last finalizer went, and the object with it
	default:
		made = item.Version
		s.learn(claim.request, item, inScope)
		if a := s.ahead[item.Key]; a != nil && claim.author != (Author{}) && made != claim.base {
			a.echoes = append(a.echoes, claim)
		}
	}
	claim.end(made)
	return item
}

// writesBehind returns the finished writes that made the change from old to next
// and nothing else, and then the unfinished ones that may have. The caller holds order.
func (s *Store) writesBehind(old, next *Item) (writes []*Claim) {
	if next == nil {
		return nil
	}
	base := ""
	if old != nil {
		base = old.Version
	}
	if a := s.ahead[next.Key]; a != nil {
		for _, echo := range a.echoes {
			if echo.base == base && echo.version == next.Version {
				writes = append(writes, echo)
			}
		}
	}
	for _, pending := range s.claims[next.Key] {
		if pending.base == base {
			writes = append(writes, pending)
		}
	}
	return writes
}
