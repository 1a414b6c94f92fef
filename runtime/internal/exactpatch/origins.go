package exactpatch

import (
	"cmp"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// origins returns the index that each item had before, or -1. Defaults make items alike, so only what an item had set
// before tells which it is.
func origins(after, before []any) []int {
	if isFilledInPlace(after, before) {
		found := make([]int, len(after))
		for i := range found {
			found[i] = i
		}
		return found
	}

	found, keyed := jsontree.SureOrigins(after, before)
	taken := make([]bool, len(before))
	var unpaired []int
	for i, origin := range found {
		if origin >= 0 {
			taken[origin] = true
		} else {
			unpaired = append(unpaired, i)
		}
	}
	var edits []edit
	for _, to := range unpaired {
		for from := range before {
			inPlace := from == to && len(after) == len(before)
			if taken[from] {
				continue
			}
			// An item that has little in common with another must not inherit the fields that the Go type lacks.
			kept, changed := compare(before[from], after[to])
			if kept > changed || kept == changed && (inPlace || kept > 0 && !keyed) {
				edits = append(edits, edit{from: from, to: to, kept: kept, changed: changed})
			}
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.changed-b.changed, b.kept-a.kept) })
	for _, e := range edits {
		if found[e.to] < 0 && !taken[e.from] {
			found[e.to], taken[e.from] = e.from, true
		}
	}
	return found
}

// An edit may have turned the old item at one index into the new one at another.
type edit struct{ from, to, kept, changed int }

// isFilledInPlace reports whether the list has the same items in the same places, with all that they had set.
func isFilledInPlace(after, before []any) bool {
	return slices.EqualFunc(before, after, func(old, item any) bool {
		_, changed := compare(old, item)
		return changed == 0
	})
}

// compare counts the values that were set before.
func compare(before, after any) (kept, changed int) {
	count := func(before, after any) {
		k, c := compare(before, after)
		kept, changed = kept+k, changed+c
	}
	switch before := before.(type) {
	case jsontree.Object:
		object, _ := after.(jsontree.Object)
		for key, value := range before {
			count(value, object[key])
		}
	case []any:
		list, _ := after.([]any)
		counterparts := make([]any, len(before))
		for i, origin := range origins(list, before) {
			if origin >= 0 {
				counterparts[origin] = list[i]
			}
		}
		for i, item := range before {
			count(item, counterparts[i])
		}
	default:
		switch {
		case jsontree.Within(before, nil): // it was not set
		case before == after:
			kept++
		default:
			changed++
		}
	}
	return kept, changed
}
