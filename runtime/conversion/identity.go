package conversion

import (
	"crypto/sha256"
	"fmt"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/crschema"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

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

func identify(list []any, at place) []identity {
	identities, twins := make([]identity, len(list)), map[string]int{}
	for i, item := range list {
		identities[i] = identity{index: i, length: len(list), digest: digest(normalize(item, at.item), at.keys)}
		twins[identities[i].digest]++
	}
	for i := range identities {
		identities[i].twins = twins[identities[i].digest]
	}
	return identities
}

// digest is stored on users' objects, so it never changes.
func digest(item any, keys []string) string {
	var telling []any
	for _, key := range keys {
		telling = append(telling, lookup(item, []string{key}))
	}
	if len(keys) == 0 {
		telling = []any{item}
	}
	text, _ := json.Marshal(telling) // a tree always encodes, with sorted names
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:6])
}

// normalize returns a value without the fields that it may gain between two conversions with no edit: the server adds
// defaults, and a typed client zero values. Filling those in instead would change every digest when a release adds a default.
// The schema may be nil.
func normalize(value any, schema *structural.Structural) any {
	switch value := value.(type) {
	case jsontree.Object:
		object := jsontree.Object{}
		for key, member := range value {
			memberSchema := crschema.Member(schema, key)
			member = normalize(member, memberSchema)
			if !isImplied(member, memberSchema) {
				object[key] = member
			}
		}
		return object
	case []any:
		var itemSchema *structural.Structural
		if schema != nil {
			itemSchema = schema.Items
		}
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = normalize(item, itemSchema)
		}
		return list
	}
	return value
}

// isImplied reports whether a normalized value says no more than its absence would.
func isImplied(value any, schema *structural.Structural) bool {
	if value != nil && schema != nil && schema.Default.Object != nil {
		return jsontree.Equal(value, normalize(schema.Default.Object, schema))
	}
	if object, isObject := value.(jsontree.Object); isObject {
		return len(object) == 0 // a zero that is left in it differs from its default
	}
	return jsontree.Within(value, nil)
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
