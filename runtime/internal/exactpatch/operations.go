package exactpatch

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// operation is a step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value *any   `json:"value,omitempty"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// operations returns the steps from one value to another.
func operations(path string, from, to any) []operation {
	if reflect.DeepEqual(from, to) {
		return nil
	}
	switch to := to.(type) {
	case jsontree.Object:
		if from, ok := from.(jsontree.Object); ok {
			return objectOperations(path, from, to)
		}
	case []any:
		if from, ok := from.([]any); ok {
			return listOperations(path, from, to)
		}
	}
	return []operation{{Op: "replace", Path: path, Value: &to}}
}

func objectOperations(path string, from, to jsontree.Object) (patch []operation) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		at := path + "/" + pointerEscapes.Replace(key)
		old, had := from[key]
		switch value, has := to[key]; {
		case !has:
			patch = append(patch, operation{Op: "remove", Path: at})
		case !had || old == nil && value != nil:
			patch = append(patch, operation{Op: "add", Path: at, Value: &value})
		default:
			patch = append(patch, operations(at, old, value)...)
		}
	}
	return patch
}

// listOperations leaves alone the items that both lists end with, so that an insertion is one step.
func listOperations(path string, from, to []any) (patch []operation) {
	for len(from) > 0 && len(to) > 0 && reflect.DeepEqual(from[len(from)-1], to[len(to)-1]) {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	at := func(i int) string { return path + "/" + strconv.Itoa(i) }
	for i := range to {
		if i < len(from) {
			patch = append(patch, operations(at(i), from[i], to[i])...)
		} else {
			patch = append(patch, operation{Op: "add", Path: at(i), Value: &to[i]})
		}
	}
	for i := len(from) - 1; i >= len(to); i-- {
		patch = append(patch, operation{Op: "remove", Path: at(i)})
	}
	return patch
}
