package store

import (
	"iter"
	"maps"
	"math/rand/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Belief is what a store held just before a consistent list was asked for. The list
// can only be as new or newer, unless the store has parted from the server (G15).
type Belief struct {
	Request
	store    *Store
	items    map[kube.Key]*Item
	position string
	// newest is the latest version that the watch or a reply has shown.
	newest string
}

// BeliefOfAll is for a list of the store's whole scope.
func (s *Store) BeliefOfAll() Belief {
	s.order.Lock()
	defer s.order.Unlock()
	return s.belief(maps.Clone(s.Table.items))
}

// BeliefOf is for a list of one key.
func (s *Store) BeliefOf(key kube.Key) Belief {
	s.order.Lock()
	defer s.order.Unlock()
	return s.belief(map[kube.Key]*Item{key: s.Table.items[key]})
}

func (s *Store) belief(items map[kube.Key]*Item) Belief {
	b := Belief{Request: s.Begin(), store: s, items: items, position: s.Table.position, newest: s.Table.position}
	for _, a := range s.ahead {
		if Older(b.newest, a.version) {
			b.newest = a.version
		}
	}
	return b
}

// Absent yields the objects that were held and are not among listed. It uses the belief up.
func (b Belief) Absent(listed []*Item) iter.Seq[*Item] {
	for _, item := range listed {
		delete(b.items, item.Key)
	}
	return maps.Values(b.items)
}

// RefutedBy reports whether a list shows something that no watch will ever report: the
// server is at an earlier version, or an object contradicts what was held.
func (b Belief) RefutedBy(listed []*Item, version string) bool {
	for _, item := range listed {
		if contradicts(item, b.items[item.Key], b.position) {
			return true
		}
	}
	return Older(version, b.newest)
}

// contradicts reports whether a watch at position can never get from known, which may be
// nil, to listed: that is older, or the watch has passed its version and not reported it.
func contradicts(listed, known *Item, position string) bool {
	passed := Older(listed.Version, position) || listed.Version == position && position != ""
	if known == nil {
		return passed
	}
	return Older(listed.Version, known.Version) || passed && known.Identity != listed.Identity
}

// Misreads reports whether a version that was held reads differently now. listed is
// what DecodeListed made of raw.
func (b Belief) Misreads(listed *Item, raw kube.Raw) bool {
	known := b.items[listed.Key]
	if known == nil || !revised(known, listed) {
		return false
	}
	// Some projections, as one that holds a function, do not even equal themselves.
	return listed.readsAs(b.store.NewItem(raw.Decode(b.store.Form.Wire()), false))
}

// Sample returns a few keys to compare with the server: one at random, and one of
// those that are unreadable or are hidden as deleted.
func (s *Store) Sample() (keys []kube.Key) {
	var suspects []kube.Key
	items := s.Table.Items()
	for _, item := range items {
		if item.Err() != nil {
			suspects = append(suspects, item.Key)
		}
	}
	s.order.Lock()
	for key, a := range s.ahead {
		if a.gone != "" {
			suspects = append(suspects, key)
		}
	}
	s.order.Unlock()

	if len(items) > 0 {
		keys = append(keys, items[rand.N(len(items))].Key)
	}
	if len(suspects) > 0 {
		keys = append(keys, suspects[rand.N(len(suspects))])
	}
	return keys
}
