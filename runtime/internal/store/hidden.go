package store

import "github.com/ctrlgen/ctrlgen/runtime/internal/kube"

// A reply that shows an object to be gone has no version. So a later version than the one
// that was known proves nothing: it may be from before the deletion, or show that the
// reply was false. Only a request that is sent after that reply can tell.

// Contested yields when TakeContested may have keys.
func (s *Store) Contested() <-chan struct{} { return s.contested }

// TakeContested returns the keys that are hidden as deleted although a later version has
// been seen since the last call. The caller asks the server, and tells the store what exists.
func (s *Store) TakeContested() (keys []kube.Key) {
	s.order.Lock()
	defer s.order.Unlock()
	for key, a := range s.ahead {
		if a.contested && a.gone != "" {
			keys = append(keys, key)
		}
		a.contested = false
	}
	return keys
}

// Hides reports whether a reply showed an object to be gone, and the watch has yet to.
func (s *Store) Hides(key kube.Key) bool {
	s.order.Lock()
	defer s.order.Unlock()
	a := s.ahead[key]
	return a != nil && a.gone != ""
}

// contest notes that item was seen, in case a hides it. The caller holds order.
func (s *Store) contest(a *ahead, item *Item) {
	if !a.hides(item) || !After(item.Version, a.version) {
		return
	}
	a.contested = true
	select {
	case s.contested <- struct{}{}:
	default:
	}
}

// announceRevival tells subscribers of an object that was wrongly hidden.
func (s *Store) announceRevival(item *Item) {
	s.Logger().Info("An object that was taken for deleted exists", "object", kube.Name(item.Key))
	s.announce(Event{New: item})
}
