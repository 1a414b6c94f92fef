package history

import (
	"slices"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// An object is in a loop if changes of one field start LoopCount of its reconciles within LoopWindow.
const (
	LoopCount  = 20
	LoopWindow = time.Minute
)

const maxTallies = 16

// loops looks for the loop of one object.
type loops struct {
	tallies []tally
	found   *explanation.Loop
}

// A tally counts the reconciles that one field has started.
type tally struct {
	kind, name, path string
	since, last      time.Time
	count            int
}

// count takes in a reconcile of the named object, and the one before it. It returns a loop only once.
func (l *loops) count(kind, name string, begun, previous explanation.Entry) *explanation.Loop {
	isCreation := func(c explanation.Cause) bool { return c.Kind == "" && c.Type == string(queue.Created) }
	if slices.ContainsFunc(begun.Causes, isCreation) {
		*l = loops{} // it is another object of that name
	}
	if l.found != nil {
		return nil
	}
	l.tallies = slices.DeleteFunc(l.tallies, func(t tally) bool { return begun.Time.Sub(t.since) > LoopWindow })
	for _, cause := range begun.Causes {
		own := cause.Kind == ""
		if own {
			cause.Kind, cause.Name = kind, name
		}
		answer, answered := changesTo(cause, previous.Writes)
		for _, field := range cause.Fields.List {
			// Another object's status changes often in a rollout. It is a loop only if the reconciles keep that going.
			if !own && !answered && (field.Path == "" || strings.HasPrefix(field.Path, ".status")) {
				continue
			}
			if l.tally(cause, field.Path, begun.Time) == LoopCount {
				l.tallies = nil
				l.found = &explanation.Loop{Time: begun.Time, Kind: cause.Kind, Name: cause.Name, Field: field, Answer: answer}
				return l.found
			}
		}
	}
	return nil
}

// tally counts a field once for the reconcile that began at now, and returns its count.
func (l *loops) tally(cause explanation.Cause, path string, now time.Time) int {
	at := slices.IndexFunc(l.tallies, func(t tally) bool { return t.kind == cause.Kind && t.name == cause.Name && t.path == path })
	if at < 0 {
		fresh := tally{kind: cause.Kind, name: cause.Name, path: path, since: now}
		if len(l.tallies) < maxTallies {
			l.tallies = append(l.tallies, fresh)
		}
		// The last place is for newcomers, so that many fields at once cannot push each other out before any has counted.
		at = len(l.tallies) - 1
		l.tallies[at] = fresh
	}
	t := &l.tallies[at]
	if !t.last.Equal(now) {
		t.last, t.count = now, t.count+1
	}
	return t.count
}

// changesTo returns the paths that writes have changed in the object of a cause, and whether any changed it.
func changesTo(cause explanation.Cause, writes []explanation.Write) (paths []string, changed bool) {
	for _, w := range writes {
		if w.Kind != cause.Kind || w.Name != cause.Name || w.Skipped || w.NoChange || w.Failure != "" {
			continue
		}
		changed = true
		for _, field := range w.Fields.List {
			if len(paths) < maxFields && !slices.Contains(paths, field.Path) {
				paths = append(paths, field.Path)
			}
		}
	}
	return paths, changed
}
