package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Index finds the items of a table by values that are derived from them.
type Index struct {
	table  *Table
	values func(*Item) []string
	items  map[string]bucket
}

// bucket is the items that have one value. Many values have a single item, which needs no map.
type bucket struct {
	one    *Item
	others map[*Item]struct{}
}

// AddIndex indexes the table. values must depend on the item alone.
func (t *Table) AddIndex(values func(*Item) []string) *Index {
	index := &Index{table: t, values: values, items: map[string]bucket{}}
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
	b := x.items[value]
	items := slices.Collect(maps.Keys(b.others))
	if b.one != nil {
		items = append(items, b.one)
	}
	return items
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
		b := x.items[value]
		switch {
		case b.one == item:
		case b.others != nil:
			b.others[item] = struct{}{}
		case b.one == nil:
			b.one = item
		default:
			b.others = map[*Item]struct{}{item: {}}
		}
		x.items[value] = b
	}
}

func (x *Index) remove(item *Item) {
	for _, value := range x.valuesOf(item) {
		b := x.items[value]
		delete(b.others, item)
		if b.one == item {
			b.one = nil
		}
		if b.one == nil && len(b.others) == 0 {
			delete(x.items, value)
		} else {
			x.items[value] = b
		}
	}
}
