// Package exactpatch turns what a function has changed in a Go value into a JSON patch for the text that the value was
// decoded from. What the Go type lacks stays, and what only its encoding adds is left out.
package exactpatch

import (
	"bytes"
	"errors"
	"maps"
	"sync"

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

	beforeTree, beforeErr := jsontree.Parse(before)
	afterTree, afterErr := jsontree.Parse(after)
	sentTree, sentErr := jsontree.Parse(sent)
	if err := errors.Join(beforeErr, afterErr, sentErr); err != nil {
		return nil, err
	}
	set := sync.OnceValue(func() any {
		tree, _ := fields.NonZero(value) // it was encoded just now
		return tree
	})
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
	// set returns after, without the zero values that nobody has set. That is costly, and only a new object needs it.
	set func() any
}

// replay returns sent with the change from before to after.
func (f forms) replay() any {
	if jsontree.Equal(f.before, f.after) {
		return f.sent
	}
	return f.replayChange()
}

func (f forms) replayChange() any {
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
	result := make(jsontree.Object, len(after))
	maps.Copy(result, sent)
	for key, value := range before {
		if value != nil && after[key] == nil {
			delete(result, key)
		}
	}
	for key, value := range after {
		if value == nil || jsontree.Equal(before[key], value) {
			continue
		}
		member := forms{sent: sent[key], before: before[key], after: value, set: func() any {
			set, _ := f.set().(jsontree.Object)
			return set[key]
		}}
		if before != nil || member.set() != nil {
			result[key] = member.replayChange()
		}
	}
	return result
}

func (f forms) replayList(after []any) any {
	sent, _ := f.sent.([]any)
	before, _ := f.before.([]any)
	if len(sent) != len(before) {
		return after // the type writes a list of its own making
	}
	result := make([]any, len(after))
	for i, origin := range origins(after, before) {
		item := forms{after: after[i], set: func() any {
			if set, _ := f.set().([]any); len(set) == len(after) {
				return set[i]
			}
			return after[i]
		}}
		if origin >= 0 {
			item.sent, item.before = sent[origin], before[origin]
		}
		result[i] = item.replay()
	}
	return result
}
