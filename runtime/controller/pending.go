package controller

import (
	"maps"
	"slices"
	"sync"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/status"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// pending is the work for a key that comes before its next Reconcile, in the order
// in which it is done. Only an unsaved status does not hold that up (G16).
type pending struct {
	doubts     write.Doubts // objects to read again after a failed write (G3)
	statuses   status.Saver // statuses that could not be saved (G6)
	tombstones tombstones   // deletions for Deleted (G8)
}

func (p *pending) has(key ctrl.Key) bool {
	return p.doubts.Has(key) || p.statuses.Unsaved(key) || p.tombstones.first(key) != nil
}

// worthGrace reports whether key has work that a graceful shutdown should wait for (G11).
func (p *pending) worthGrace(key ctrl.Key) bool {
	return p.tombstones.first(key) != nil || p.statuses.WorthGrace(key)
}

// unfinished names the keys whose work would be lost if the process ended now.
func (p *pending) unfinished() []string {
	var names []string
	for _, key := range append(p.statuses.Keys(), p.tombstones.keys()...) {
		names = append(names, kube.Name(key))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// tombstone is a deleted object that Deleted has yet to accept.
type tombstone struct {
	last *store.Item
	// value is the last state with any unsaved status. It is nil until the key's next turn.
	value    any
	attempts int
}

// tombstones holds those of each key, the oldest first. The zero value is empty.
type tombstones struct {
	mu    sync.Mutex
	byKey map[ctrl.Key][]*tombstone
}

func (t *tombstones) add(last *store.Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = map[ctrl.Key][]*tombstone{}
	}
	t.byKey[last.Key] = append(t.byKey[last.Key], &tombstone{last: last})
}

// first returns nil if key has none.
func (t *tombstones) first(key ctrl.Key) *tombstone {
	t.mu.Lock()
	defer t.mu.Unlock()
	if list := t.byKey[key]; len(list) > 0 {
		return list[0]
	}
	return nil
}

func (t *tombstones) dropFirst(key ctrl.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byKey[key] = slices.Delete(t.byKey[key], 0, 1)
	if len(t.byKey[key]) == 0 {
		delete(t.byKey, key)
	}
}

func (t *tombstones) keys() []ctrl.Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.byKey))
}
