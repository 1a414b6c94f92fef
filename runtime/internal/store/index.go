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

// bucket is the items that have one value. The first ones lie in a slice, which takes a fifth of a map's room and is
// quick to search while it is short.
type bucket struct {
	first  []*Item
	others map[*Item]struct{}
}

const mostInSlice = 256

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
	return slices.AppendSeq(slices.Clone(b.first), maps.Keys(b.others))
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
		case slices.Contains(b.first, item):
		case b.others != nil:
			b.others[item] = struct{}{}
		case len(b.first) < mostInSlice:
			b.first = append(b.first, item)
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
		if i := slices.Index(b.first, item); i >= 0 {
			b.first = slices.Delete(b.first, i, i+1)
		}
		if len(b.first)+len(b.others) == 0 {
			delete(x.items, value)
		} else {
			x.items[value] = b
		}
	}
}
