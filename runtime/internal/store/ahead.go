package store

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// ahead marks a key whose entry in the table came from a reply that the watch has
// yet to reach. While the mark lasts, watch events for the key are announced but
// do not change the table, for they would take readers back in time.
type ahead struct {
	// watched is the object as the watch last reported it, or nil.
	watched *Item
	// replied is the newest object that came with a reply, or nil.
	replied *Item
	// version is the resourceVersion that the watch must reach to end the mark.
	version string
	// gone is the UID of the object, if a reply showed it to be deleted. Such a
	// reply has no version, so the mark lasts as long as the watch shows that UID.
	gone types.UID
	// contested is set if a later version of that object has been seen: see Store.Contested.
	contested bool
	// replaced is set if replies have shown more than one object of this name.
	replaced bool
	// number is the value of Store.marks after the mark last changed.
	number uint64
	// echoes are the finished writes whose events are still to come.
	echoes []*Claim
}

// caughtUp reports whether the mark can end, now that the watch is at position
// and shows watched.
func (a *ahead) caughtUp(watched *Item, position string) bool {
	return !a.hides(watched) && reached(position, a.version)
}

// hides reports whether item is the object that was taken for deleted.
func (a *ahead) hides(item *Item) bool {
	return a != nil && a.gone != "" && item != nil && item.UID == a.gone
}

// mark returns the ahead mark of key, about to be changed. The caller holds order.
func (s *Store) mark(key kube.Key) *ahead {
	a := s.ahead[key]
	if a == nil {
		a = &ahead{watched: s.Table.items[key]}
		s.ahead[key] = a
	}
	a.number = s.marks.Add(1)
	return a
}

// watched returns an object as the watch last reported it. The caller holds order.
func (s *Store) watched(key kube.Key) *Item {
	if a := s.ahead[key]; a != nil {
		return a.watched
	}
	return s.Table.items[key]
}
