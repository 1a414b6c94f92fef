package jsontree

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
)

// Overlay makes the change from base to mine in stored, where base is what a Go
// type could see of stored. Whatever mine does not change stays as it is
// stored, fields that the type lacks included. An object that mine removes
// goes whole.
func Overlay(base, mine, stored Object) Object {
	return merger{}.objects(base, mine, stored)
}

// Rebase makes the change from base to mine in theirs, a later version of base.
// Where both changed the same value, mine wins. All else of theirs stays.
func Rebase(base, mine, theirs Object) Object {
	return merger{concurrent: true}.objects(base, mine, theirs)
}

type merger struct{ concurrent bool }

// merge returns nil for a value that is removed.
func (m merger) merge(base, mine, theirs any) any {
	if Equal(base, mine) {
		return theirs
	}
	switch theirs := theirs.(type) {
	case Object:
		baseObject, _ := base.(Object)
		if mineObject, ok := mine.(Object); ok || mine == nil && m.concurrent {
			if merged := m.objects(baseObject, mineObject, theirs); ok || len(merged) > 0 {
				return merged
			}
		}
	case []any:
		baseList, _ := base.([]any)
		if mineList, ok := mine.([]any); ok || mine == nil {
			if merged := m.lists(baseList, mineList, theirs); ok || len(merged) > 0 {
				return merged
			}
		}
	case nil:
		// They removed a list: its old items must not come back with a new one.
		baseList, wasList := base.([]any)
		if mineList, ok := mine.([]any); ok && wasList && m.concurrent {
			return m.lists(baseList, mineList, nil)
		}
	}
	return mine
}

func (m merger) objects(base, mine, theirs Object) Object {
	merged := make(Object, len(theirs))
	maps.Copy(merged, theirs)
	set := func(name string) {
		if value := m.merge(base[name], mine[name], theirs[name]); value != nil {
			merged[name] = value
		} else if theirs[name] != nil {
			delete(merged, name)
		}
	}
	for name := range mine {
		set(name)
	}
	for name := range base {
		if _, ok := mine[name]; !ok {
			set(name)
		}
	}
	return merged
}

// lists merges item by item, in the order of mine, followed by their additions.
func (m merger) lists(base, mine, theirs []any) []any {
	key := identifyingField(base, mine, theirs)
	baseOfMine := pair(mine, base, key, false)
	// Without a concurrent change the lists hold the same items in the same order.
	theirsOfBase := pair(base, theirs, key, !m.concurrent)

	var added []any // by them
	known := make([]bool, len(theirs))
	for _, t := range theirsOfBase {
		if t >= 0 {
			known[t] = true
		}
	}
	for t, item := range theirs {
		if !known[t] {
			added = append(added, item)
		}
	}

	merged := make([]any, 0, len(mine)+len(added))
	for i, item := range mine {
		switch b := baseOfMine[i]; {
		case b < 0:
			if twin := slices.IndexFunc(added, func(other any) bool { return same(item, other, key) }); twin >= 0 {
				item = m.merge(nil, item, added[twin])
				added = slices.Delete(added, twin, twin+1)
			}
		case theirsOfBase[b] >= 0:
			item = m.merge(base[b], item, theirs[theirsOfBase[b]])
		case Equal(base[b], item):
			continue // they removed it, and it was not touched here
		}
		merged = append(merged, item)
	}
	return append(merged, added...)
}

// Origins returns, for each item of a list, the index that it had in old, or -1 if it is new.
func Origins(list, old []any) []int { return pair(list, old, identifyingField(list, old), false) }

// SureOrigins is Origins for the items that have kept their key. If the lists have no key, it is for those that are unchanged.
func SureOrigins(list, old []any) (origins []int, keyed bool) {
	key := identifyingField(list, old)
	origins, _ = pairEqual(list, old, key)
	return origins, key != ""
}

// identifyingField returns a field, of those that API conventions key lists by,
// that tells the items of each list apart. It is empty if none does.
func identifyingField(lists ...[]any) string {
	for _, field := range []string{"uid", "name", "id", "key", "type"} {
		if !slices.ContainsFunc(lists, func(list []any) bool { return !identifies(field, list) }) {
			return field
		}
	}
	return ""
}

func identifies(field string, list []any) bool {
	seen := make(map[any]bool, len(list))
	for _, item := range list {
		object, _ := item.(Object)
		value := object[field]
		if value == nil || isContainer(value) || seen[value] {
			return false
		}
		seen[value] = true
	}
	return true
}

func same(a, b any, key string) bool {
	if key != "" {
		return a.(Object)[key] == b.(Object)[key]
	}
	return Within(a, b)
}

// pair returns, for each item of from, the index of the same item in to, or -1.
func pair(from, to []any, key string, aligned bool) []int {
	if aligned && len(from) == len(to) {
		pairs := make([]int, len(from))
		for i := range pairs {
			pairs[i] = i
		}
		return pairs
	}
	pairs, taken := pairEqual(from, to, key)
	if key != "" {
		return pairs
	}

	// What is left was added, removed or edited. An edit leaves a likeness.
	for i, item := range from {
		if pairs[i] >= 0 {
			continue
		}
		best := 0
		for t, other := range to {
			if taken[t] {
				continue
			}
			if score := likeness(item, other); score > best {
				best, pairs[i] = score, t
			}
		}
		if pairs[i] >= 0 {
			taken[pairs[i]] = true
		}
	}
	return pairs
}

// pairEqual pairs the items that have the same key, or without one those that are equal. taken is for the items of to.
func pairEqual(from, to []any, key string) (pairs []int, taken []bool) {
	identity := func(item any) string {
		if key != "" {
			item = item.(Object)[key]
		}
		text, _ := json.Marshal(item) // a tree always encodes, with sorted names
		return string(text)
	}
	free := map[string][]int{}
	for t, item := range to {
		id := identity(item)
		free[id] = append(free[id], t)
	}
	pairs, taken = make([]int, len(from)), make([]bool, len(to))
	for i, item := range from {
		pairs[i] = -1
		if id := identity(item); len(free[id]) > 0 {
			pairs[i], free[id] = free[id][0], free[id][1:]
			taken[pairs[i]] = true
		}
	}
	return pairs, taken
}

// likeness counts the fields that two objects agree on. It is zero if they
// disagree on more.
func likeness(a, b any) int {
	objectA, _ := a.(Object)
	objectB, _ := b.(Object)
	agree, disagree := 0, 0
	for name, value := range objectA {
		switch other, ok := objectB[name]; {
		case !ok:
		case Within(value, other):
			agree++
		default:
			disagree++
		}
	}
	if disagree > agree {
		return 0
	}
	return agree
}
