package status

import (
	"sync"

	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Versions follows the reconciled object through the writes of one reconcile,
// which may come from several goroutines. It ignores all that it hears before a
// Draft is made with it.
type Versions struct {
	mu sync.Mutex
	// latest is the newest version that the reconcile has seen or made.
	latest *store.Item
	// known is the newest version that holds no change of another's since the reconcile began.
	known *store.Item
	// generation is the one that the reconcile has acted on.
	generation int64
}

func (v *Versions) start(item *store.Item) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest, v.known, v.generation = item, item, item.Generation
}

// Wrote notes a write of the reconcile that turned version base into item.
func (v *Versions) Wrote(base string, item *store.Item) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.latest == nil || v.latest.UID != item.UID {
		return
	}
	if v.known.Version == base {
		v.known = item
	}
	// A reconcile that edits its own spec is not called again for that (G4), so the new
	// generation counts as observed, unless it also holds somebody else's change.
	if v.latest.Version == base && v.latest.Generation == v.generation {
		v.generation = item.Generation
	}
	if store.After(item.Version, v.latest.Version) {
		v.latest = item
	}
}

// Saw notes a version that is about to be written on. item may be nil.
func (v *Versions) Saw(item *store.Item) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.latest == nil || item == nil || item.UID != v.latest.UID {
		return
	}
	if store.After(item.Version, v.latest.Version) {
		v.latest = item
	}
}

// Known returns the version that the reconcile was given, with its own writes up to the first
// that was made on top of somebody else's.
func (v *Versions) Known() *store.Item {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.known
}

func (v *Versions) current() (latest *store.Item, generation int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.latest, v.generation
}
