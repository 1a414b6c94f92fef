package store

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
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

// Index finds the items of a table by values that are derived from them.
type Index struct {
	table  *Table
	values func(*Item) []string
	items  map[string]map[*Item]struct{}
}

// AddIndex indexes the table. values must depend on the item alone.
func (t *Table) AddIndex(values func(*Item) []string) *Index {
	index := &Index{table: t, values: values, items: map[string]map[*Item]struct{}{}}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.indexes = append(t.indexes, index)
	for _, item := range t.items {
		index.add(item)
	}
	return index
}

// Items returns the items that have value.
func (x *Index) Items(value string) []*Item {
	x.table.mu.RLock()
	defer x.table.mu.RUnlock()
	return slices.Collect(maps.Keys(x.items[value]))
}

func (x *Index) valuesOf(item *Item) (values []string) {
	if item == nil {
		return nil
	}
	cause, stack := guard.Call(func() { values = x.values(item) })
	if stack != nil {
		x.table.log.Load().Error(fmt.Errorf("panic: %v", cause), "An index leaves an object out",
			"object", kube.Name(item.Key), "stack", string(stack))
	}
	return values
}

func (x *Index) add(item *Item) {
	for _, value := range x.valuesOf(item) {
		if x.items[value] == nil {
			x.items[value] = map[*Item]struct{}{}
		}
		x.items[value][item] = struct{}{}
	}
}

func (x *Index) remove(item *Item) {
	for _, value := range x.valuesOf(item) {
		delete(x.items[value], item)
		if len(x.items[value]) == 0 {
			delete(x.items, value)
		}
	}
}
