package store

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Table is what readers see: the newest known version of each object, and
// indexes of them. Only its Store changes it.
type Table struct {
	log atomic.Pointer[klog.Logger]

	mu       sync.RWMutex
	items    map[kube.Key]*Item
	position string // the version that the watch has reached
	indexes  []*Index
}

// Item returns the newest known version of an object, or nil.
func (t *Table) Item(key kube.Key) *Item {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.items[key]
}

// Items returns every object, in no order.
func (t *Table) Items() []*Item {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.AppendSeq(make([]*Item, 0, len(t.items)), maps.Values(t.items))
}

// Len returns the number of objects.
func (t *Table) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.items)
}

// Position returns the version that the watch has reached.
func (t *Table) Position() string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.position
}

func (t *Table) moveTo(version string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.position = version
}

// put makes item, or its absence, what readers see.
func (t *Table) put(key kube.Key, item *Item) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.items[key]
	if old == item {
		return
	}
	for _, index := range t.indexes {
		index.remove(old)
		index.add(item)
	}
	if item == nil {
		delete(t.items, key)
	} else {
		t.items[key] = item
	}
}
