package conversion

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// itemKey stands for an item in the paths of [Field.Items].
const itemKey = "[]"

// convertItems converts those of a list or a map in place.
func (s *step) convertItems(container any, held []jsontree.Object, kept jsontree.Object) {
	switch container := container.(type) {
	case jsontree.Object:
		for key, item := range container {
			var left jsontree.Object
			container[key], left = s.convertItem(item, held, slices.Repeat([]string{key}, len(held)))
			s.keepItem(kept, key, left)
		}
	case []any:
		names := make([][]string, len(container))
		identities := identify(container, s.from.keys)
		for _, tree := range held {
			entries, _ := lookup(tree, s.to.path).(jsontree.Object)
			for i, name := range match(slices.Sorted(maps.Keys(entries)), identities, len(s.from.keys) > 0) {
				names[i] = append(names[i], name)
			}
		}
		left := make([]jsontree.Object, len(container))
		for i, item := range container {
			container[i], left[i] = s.convertItem(item, held, names[i])
		}
		for i, id := range identify(container, s.to.keys) {
			s.keepItem(kept, id.String(), left[i])
		}
	}
}

// convertItem takes the name of the item's entry in each of the held trees.
func (s *step) convertItem(item any, held []jsontree.Object, names []string) (converted any, kept jsontree.Object) {
	pathIn := func(i int) []string { return append(slices.Clip(s.to.path), names[i]) }
	entries := make([]jsontree.Object, len(held))
	for i, tree := range held {
		entries[i], _ = lookup(tree, pathIn(i)).(jsontree.Object)
	}
	scope := jsontree.Object{itemKey: item}
	kept = s.items.apply(scope, entries)
	for i, tree := range held {
		if entries[i] != nil && len(entries[i]) == 0 {
			remove(tree, pathIn(i))
		}
	}
	return scope[itemKey], kept
}

func (s *step) keepItem(kept jsontree.Object, name string, left jsontree.Object) {
	if len(left) > 0 {
		put(kept, append(slices.Clip(s.from.path), name), left)
	}
}

// identity finds an item of a list again. It describes the item in the version that lacks what is kept.
type identity struct {
	index, length int
	// digest is that of its keys, or of all of it in a list with none. twins is the number of items that have it.
	digest string
	twins  int
}

const identityFormat = "%d/%d/%d/%s"

func (id identity) String() string {
	return fmt.Sprintf(identityFormat, id.index, id.length, id.twins, id.digest)
}

func identify(list []any, keys []string) []identity {
	identities, twins := make([]identity, len(list)), map[string]int{}
	for i, item := range list {
		telling := []any{item}
		if len(keys) > 0 {
			telling = nil
		}
		for _, key := range keys {
			telling = append(telling, lookup(item, []string{key}))
		}
		text, _ := json.Marshal(telling) // a tree always encodes, with sorted names
		sum := sha256.Sum256(text)
		identities[i] = identity{index: i, length: len(list), digest: fmt.Sprintf("%x", sum[:6])}
		twins[identities[i].digest]++
	}
	for i := range identities {
		identities[i].twins = twins[identities[i].digest]
	}
	return identities
}

// match returns the name of each item's entry, or "". An item is found where it was, or else where it has moved to. In a
// list with no keys that has kept its length, one that is found nowhere has been edited in its place.
func match(names []string, items []identity, keyed bool) []string {
	byDigest := map[string][]int{}
	for i, item := range items {
		byDigest[item.digest] = append(byDigest[item.digest], i)
	}
	inPlace := func(was identity) []int {
		if was.index < 0 || was.index >= len(items) {
			return nil
		}
		return []int{was.index}
	}
	unmoved := func(was identity) []int {
		return slices.DeleteFunc(inPlace(was), func(i int) bool { return items[i].digest != was.digest })
	}
	moved := func(was identity) []int {
		if !keyed && was.length == len(items) && len(byDigest[was.digest]) < was.twins {
			return nil // those are its twins
		}
		return byDigest[was.digest]
	}
	edited := func(was identity) []int {
		if keyed || was.length != len(items) {
			return nil
		}
		return inPlace(was)
	}

	matched := make([]string, len(items))
	for _, candidates := range []func(identity) []int{unmoved, moved, edited} {
		names = slices.DeleteFunc(names, func(name string) bool {
			var was identity
			if _, err := fmt.Sscanf(name, identityFormat, &was.index, &was.length, &was.twins, &was.digest); err != nil {
				return true
			}
			for _, i := range candidates(was) {
				if matched[i] == "" {
					matched[i] = name
					return true
				}
			}
			return false
		})
	}
	return matched
}
