package store

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

func TestAnIndexFindsWhatASearchDoes(t *testing.T) {
	t.Run("few items for a value", func(t *testing.T) { checkIndex(t, 5, 4) })
	t.Run("more than a slice holds", func(t *testing.T) { checkIndex(t, 4*mostInSlice, 2) })
}

func checkIndex(t *testing.T, keys, values int) {
	random := rand.New(rand.NewPCG(1, 2))
	table := &Table{items: map[kube.Key]*Item{}}
	valuesOf := func(item *Item) []string { return item.Value.([]string) }
	index := table.AddIndex(valuesOf)
	for step := range 2000 {
		key := kube.Key{Name: strconv.Itoa(random.IntN(keys))}
		var item *Item
		if random.IntN(3) > 0 {
			var drawn []string
			for range random.IntN(4) { // a value may come twice
				drawn = append(drawn, strconv.Itoa(random.IntN(values)))
			}
			item = &Item{Identity: kube.Identity{Key: key}, Value: drawn}
		}
		table.put(key, item)

		used := 0
		for i := range values {
			value := strconv.Itoa(i)
			want := slices.DeleteFunc(table.Items(), func(item *Item) bool { return !slices.Contains(valuesOf(item), value) })
			if got := index.Items(value); !slices.Equal(Sorted(got), Sorted(want)) {
				t.Fatalf("step %d: the index has %d items for %s, and a search finds %d", step, len(got), value, len(want))
			}
			used += min(len(want), 1)
		}
		if len(index.items) != used {
			t.Fatalf("step %d: the index holds %d values, of which %d are in use", step, len(index.items), used)
		}
	}
}
