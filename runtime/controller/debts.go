package controller

import (
	"slices"
	"sync"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// debts is the work that must be done for a key before its next Reconcile. A
// key with none has no entry.
type debts struct {
	mu   sync.Mutex
	keys map[ctrl.Key]*debt
}

type debt struct {
	tombstones []*tombstone
	doubts     []doubt
	unsaved    *statusChange
}

// tombstone is a deleted object that Deleted has yet to accept.
type tombstone struct {
	last     *mirror.Item
	attempts int
}

// doubt is an object that the cache may be wrong about, after a failed write.
// The key has no name if the server was to make one up.
type doubt struct {
	cache *mirror.Cache
	key   ctrl.Key
}

// with calls fn on the debt of key, under the lock.
func (d *debts) with(key ctrl.Key, fn func(*debt)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	entry := d.keys[key]
	if entry == nil {
		entry = &debt{}
	}
	fn(entry)
	if len(entry.tombstones)+len(entry.doubts) == 0 && entry.unsaved == nil {
		delete(d.keys, key)
		return
	}
	if d.keys == nil {
		d.keys = map[ctrl.Key]*debt{}
	}
	d.keys[key] = entry
}

func (d *debts) exist(key ctrl.Key) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.keys[key] != nil
}

// owed reports whether key has work that is worth a part of the grace period.
func (d *debts) owed(key ctrl.Key) (owed bool) {
	d.with(key, func(e *debt) {
		owed = len(e.tombstones) > 0 || e.unsaved != nil && e.unsaved.attempts < statusAttemptsInDrain
	})
	return owed
}

func (d *debts) undelivered() (keys []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, e := range d.keys {
		if len(e.tombstones) > 0 || e.unsaved != nil {
			keys = append(keys, kube.Name(key))
		}
	}
	slices.Sort(keys)
	return keys
}

func (d *debts) addTombstone(last *mirror.Item) {
	d.with(last.Key, func(e *debt) { e.tombstones = append(e.tombstones, &tombstone{last: last}) })
}

func (d *debts) firstTombstone(key ctrl.Key) (first *tombstone) {
	d.with(key, func(e *debt) {
		if len(e.tombstones) > 0 {
			first = e.tombstones[0]
		}
	})
	return first
}

func (d *debts) dropTombstone(key ctrl.Key) {
	d.with(key, func(e *debt) { e.tombstones = slices.Delete(e.tombstones, 0, 1) })
}

func (d *debts) addDoubt(key ctrl.Key, about doubt) {
	d.with(key, func(e *debt) {
		if !slices.Contains(e.doubts, about) {
			e.doubts = append(e.doubts, about)
		}
	})
}

func (d *debts) takeDoubts(key ctrl.Key) (doubts []doubt) {
	d.with(key, func(e *debt) { doubts, e.doubts = e.doubts, nil })
	return doubts
}

// swapUnsaved sets the status change that is left over, and returns the previous one.
func (d *debts) swapUnsaved(key ctrl.Key, change *statusChange) (previous *statusChange) {
	d.with(key, func(e *debt) { previous, e.unsaved = e.unsaved, change })
	return previous
}
