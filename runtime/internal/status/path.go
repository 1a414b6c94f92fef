package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// path leads to a value in a status.
type path []step

// step is the name of a field or, if isItem, an index in a list.
type step struct {
	name   string
	index  int
	isItem bool
	// origin is the index that the item had before the change, or -1.
	origin int
}

func (p path) String() string {
	var text strings.Builder
	for _, s := range p {
		if s.isItem {
			fmt.Fprintf(&text, "[%d]", s.index)
		} else {
			text.WriteString("." + s.name)
		}
	}
	return text.String()
}

func (p path) then(s step) path { return append(slices.Clip(p), s) }

// in returns the value at p, or nil.
func (p path) in(tree any) any {
	for _, s := range p {
		tree = s.in(tree)
	}
	return tree
}

// before returns the value that p led to before the change, or nil.
func (p path) before(old any) any {
	for _, s := range p {
		old = s.before(old)
	}
	return old
}

func (s step) in(tree any) any {
	if !s.isItem {
		object, _ := tree.(jsontree.Object)
		return object[s.name]
	}
	if list, _ := tree.([]any); 0 <= s.index && s.index < len(list) {
		return list[s.index]
	}
	return nil
}

// before returns the value that s led to before the change.
func (s step) before(old any) any {
	s.index = s.origin
	return s.in(old)
}

// concerns reports whether a fault of field, as the server names it, may be due to the value at p.
func (p path) concerns(field string) bool {
	if field == "<nil>" {
		return true // the object as a whole
	}
	isSeparator := func(r rune) bool { return r == '.' || r == '[' || r == ']' }
	ours, theirs := strings.FieldsFunc("status"+p.String(), isSeparator), strings.FieldsFunc(field, isSeparator)
	// Kubernetes 1.30 names some fields from within the status.
	return isOnOneBranch(ours, theirs) || isOnOneBranch(ours[1:], theirs)
}

// isOnOneBranch reports whether one of two paths begins with the other.
func isOnOneBranch(a, b []string) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}

// reverted returns a copy of tree that has at p what old has there. An item that old lacks is removed.
func (p path) reverted(tree, old any) any {
	if len(p) == 0 {
		return old
	}
	s := p[0]
	value := p[1:].reverted(s.in(tree), s.before(old))
	if s.isItem {
		list := slices.Clone(tree.([]any))
		if value == nil {
			return slices.Delete(list, s.index, s.index+1)
		}
		list[s.index] = value
		return list
	}
	object := maps.Clone(tree.(jsontree.Object))
	object[s.name] = value
	if value == nil {
		delete(object, s.name)
	}
	return object
}

// changedValues returns the paths below at of the innermost values that differ, in order.
// A condition counts as one value, since each of its fields is required.
func changedValues(at path, from, to any) (paths []path) {
	if isCondition := len(at) == 2 && at[0].name == "conditions"; !isCondition {
		for _, s := range changedSteps(from, to) {
			paths = append(paths, changedValues(at.then(s), s.before(from), s.in(to))...)
		}
	}
	if len(paths) == 0 && len(at) > 0 {
		return []path{at}
	}
	return paths
}

// changedSteps returns the fields or items of to that differ from those of from, in order.
func changedSteps(from, to any) (steps []step) {
	switch to := to.(type) {
	case jsontree.Object:
		old, _ := from.(jsontree.Object)
		names := slices.AppendSeq(slices.Collect(maps.Keys(to)), maps.Keys(old))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			steps = append(steps, step{name: name})
		}
	case []any:
		old, _ := from.([]any)
		for i, origin := range jsontree.Origins(to, old) {
			steps = append(steps, step{index: i, isItem: true, origin: origin})
		}
	}
	return slices.DeleteFunc(steps, func(s step) bool { return jsontree.Equal(s.before(from), s.in(to)) })
}

// isItem reports whether a path ends at an item of a list.
func (p path) isItem() bool { return p[len(p)-1].isItem }

func (p path) equal(other path) bool { return slices.Equal(p, other) }

func (p path) startsWith(other path) bool { return len(other) <= len(p) && other.equal(p[:len(other)]) }
