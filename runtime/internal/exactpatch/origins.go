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
		found := slices.Repeat([]int{-1}, len(after))
		for i := range before {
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
			kept, changed := compare(before[from], after[to])
			e := edit{from: from, to: to, kept: kept, changed: changed}
			if e.isLikely(inPlace, keyed) {
				edits = append(edits, e)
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

// isLikely is false for items that have little in common: the new one must not inherit the fields that the Go type lacks.
func (e edit) isLikely(inPlace, keyed bool) bool {
	switch {
	case e.kept != e.changed:
		return e.kept > e.changed
	case inPlace:
		return true
	default: // half of its values suffice, unless another key says that it is another item
		return e.kept > 0 && !keyed
	}
}

// isFilledInPlace reports whether each old item is where it was, with all that it had set. Others may follow. But if one of
// those is an old item as it was, that has been pushed back by a new one that is like it.
func isFilledInPlace(after, before []any) bool {
	if len(after) < len(before) {
		return false
	}
	head, tail := after[:len(before)], after[len(before):]
	for i, old := range before {
		isOld := func(item any) bool { return jsontree.Equal(old, item) }
		if _, changed := compare(old, head[i]); changed > 0 || !isOld(head[i]) && slices.ContainsFunc(tail, isOld) {
			return false
		}
	}
	return true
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
