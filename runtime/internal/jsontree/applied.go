package jsontree

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// Owns reports whether fields, a manager's FieldsV1, has every field of desired
// and no other. The server takes a field away from its manager when anybody
// else changes or removes it. So if the manager last applied desired, this
// proves that nothing has drifted, whatever defaults the server filled in.
//
// There are two gaps. An object with no fields listed is either owned as a whole
// or has lost them all, and the order of a list's items is not recorded. For those,
// Owns compares desired with the tree that live returns.
func Owns(fields Object, desired any, live func() any) bool {
	listed := len(fields)
	if _, ok := fields["."]; ok {
		listed--
	}
	switch desired := desired.(type) {
	case Object:
		if listed == 0 {
			return len(desired) == 0 || Within(desired, live())
		}
		for name, value := range desired {
			inner, ok := fields["f:"+name].(Object)
			if !ok {
				if list, isList := value.([]any); value == nil || isList && len(list) == 0 {
					continue
				}
				return false
			}
			listed--
			liveMember := func() any {
				object, _ := live().(Object)
				return object[name]
			}
			if !Owns(inner, value, liveMember) {
				return false
			}
		}
	case []any:
		if listed > 0 {
			return ownsItems(fields, listed, desired, live)
		}
	}
	return listed == 0
}

// ownsItems checks a list whose items are owned one by one: a set, named
// "v:<value>", or a map, named "k:<key fields>".
func ownsItems(fields Object, listed int, desired []any, live func() any) bool {
	ids := make([]any, len(desired)) // of the items of a map
	for name, inner := range fields {
		kind, text, _ := strings.Cut(name, ":")
		var id any
		if name == "." {
			continue
		}
		if json.Unmarshal([]byte(text), &id) != nil {
			return false
		}
		// A key field that the item lacks, such as a port's protocol, was defaulted.
		key, _ := id.(Object)
		matches := func(item any) bool {
			if kind == "v" {
				return Equal(id, item)
			}
			object, ok := item.(Object)
			for field, value := range key {
				ok = ok && (object[field] == nil || Equal(object[field], value))
			}
			return ok
		}
		innerFields, _ := inner.(Object)
		liveItem := func() any {
			list, _ := live().([]any)
			if i := slices.IndexFunc(list, func(item any) bool { return Within(id, item) }); i >= 0 {
				return list[i]
			}
			return nil
		}
		owned := func(item any) bool { return matches(item) && (kind == "v" || Owns(innerFields, item, liveItem)) }
		at := slices.IndexFunc(desired, owned)
		if at < 0 {
			return false
		}
		if kind == "k" {
			ids[at] = id
		}
	}
	return listed == len(desired) && inOrder(slices.DeleteFunc(ids, func(id any) bool { return id == nil }), live)
}

// inOrder reports whether a live list has the items with those keys in that order, as an
// apply leaves them. Others' items may lie between.
func inOrder(ids []any, live func() any) bool {
	if len(ids) < 2 {
		return true
	}
	list, _ := live().([]any)
	for _, item := range list {
		if len(ids) > 0 && Within(ids[0], item) {
			ids = ids[1:]
		}
	}
	return len(ids) == 0
}
