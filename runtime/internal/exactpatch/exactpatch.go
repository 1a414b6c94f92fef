// Package exactpatch turns what a function has changed in a Go value into a JSON patch for the text that the value was
// decoded from. What the Go type lacks stays, and what only its encoding adds is left out.
package exactpatch

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// Of calls change, which edits value, and returns the patch for sent. It is nil if nothing has changed.
func Of(sent []byte, value any, change func() error) ([]byte, error) {
	before, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if err := change(); err != nil {
		return nil, err
	}
	after, err := json.Marshal(value)
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}

	sentTree, sentErr := jsontree.Parse(sent)
	beforeTree, beforeErr := jsontree.Parse(before)
	afterTree, afterErr := jsontree.Parse(after)
	set, setErr := fields.NonZero(value)
	if err := errors.Join(sentErr, beforeErr, afterErr, setErr); err != nil {
		return nil, err
	}
	patch := operations("", sentTree, forms{sent: sentTree, before: beforeTree, after: afterTree, set: set}.replay())
	if len(patch) == 0 {
		return nil, nil
	}
	return json.Marshal(patch)
}

// forms are those of one value. Each is nil if it lacks the value.
type forms struct {
	// sent is as it came. before and after are the Go value's.
	sent, before, after any
	// set is after, without the zero values that nobody has set.
	set any
}

// replay returns sent with the change from before to after.
func (f forms) replay() any {
	if jsontree.Equal(f.before, f.after) {
		return f.sent
	}
	switch after := f.after.(type) {
	case jsontree.Object:
		return f.replayObject(after)
	case []any:
		return f.replayList(after)
	}
	return f.after
}

func (f forms) replayObject(after jsontree.Object) any {
	sent, _ := f.sent.(jsontree.Object)
	before, _ := f.before.(jsontree.Object)
	set, _ := f.set.(jsontree.Object)
	result := jsontree.Object{}
	maps.Copy(result, sent)
	for key, value := range before {
		if value != nil && after[key] == nil {
			delete(result, key)
		}
	}
	for key, value := range after {
		isUnsetZero := before[key] == nil && set[key] == nil
		if value != nil && !isUnsetZero && !jsontree.Equal(before[key], value) {
			result[key] = forms{sent: sent[key], before: before[key], after: value, set: set[key]}.replay()
		}
	}
	return result
}

func (f forms) replayList(after []any) any {
	sent, _ := f.sent.([]any)
	before, _ := f.before.([]any)
	set, _ := f.set.([]any)
	if len(sent) != len(before) || len(set) != len(after) {
		return after // the type writes a list of its own making
	}
	result := make([]any, len(after))
	for i, origin := range origins(after, before) {
		item := forms{after: after[i], set: set[i]}
		if origin >= 0 {
			item.sent, item.before = sent[origin], before[origin]
		}
		result[i] = item.replay()
	}
	return result
}

// origins returns the index that each item had before, or -1. In a list that keeps its length, an item with a new
// name may have been edited where it stands.
func origins(after, before []any) []int {
	found := jsontree.Origins(after, before)
	if len(after) != len(before) {
		return found
	}
	for i, origin := range found {
		if origin < 0 && !slices.Contains(found, i) && keepsHalf(before[i], after[i]) {
			found[i] = i
		}
	}
	return found
}

// keepsHalf tells an edited item from another in its place, which must not inherit fields that the Go type lacks.
func keepsHalf(before, after any) bool {
	old, _ := before.(jsontree.Object)
	edited, _ := after.(jsontree.Object)
	kept, changed := 0, 0
	for key, value := range old {
		switch {
		case jsontree.Within(value, nil): // it was not set
		case jsontree.Equal(value, edited[key]):
			kept++
		default:
			changed++
		}
	}
	return kept >= changed
}
