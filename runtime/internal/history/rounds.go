package history

import (
	"slices"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// Many changes make no loop: somebody may be editing the spec, or a rollout may be under way. The reconciles must keep them coming.

// A round is a change that has started a reconcile, whose writes may bring it about again.
type round struct {
	explanation.Loop
	// provoked is the start of the reconcile that shows this. Each counts once.
	provoked time.Time
}

// A subject is an object by its kind and name.
type subject struct{ kind, name string }

// of returns the object that has changed, for a cause of a reconcile of s.
func (s subject) of(cause explanation.Cause) subject {
	if cause.Kind == "" {
		return s
	}
	return subject{cause.Kind, cause.Name}
}

// writesIn returns those of a reconcile that have changed s. A clientset's create has no name, and may be any of its kind.
func (s subject) writesIn(e explanation.Entry) (writes []explanation.Write) {
	for _, w := range e.Writes {
		if w.Kind == s.kind && (w.Name == s.name || w.Name == "") && !w.Skipped && !w.NoChange && w.Failure == "" {
			writes = append(writes, w)
		}
	}
	return writes
}

// roundsOf returns those of a reconcile of self that has ended. next are the causes of the one after it.
func (h *History) roundsOf(self subject, done explanation.Entry, next []explanation.Cause) (rounds []round) {
	for _, cause := range done.Causes {
		changed := self.of(cause)
		writes := changed.writesIn(done)
		found := len(rounds)
		if cause.Kind != "" && cause.Name != "" && slices.ContainsFunc(writes, func(w explanation.Write) bool { return undoes(w, cause) }) {
			rounds = append(rounds, round{explanation.Loop{Kind: changed.kind, Name: changed.name, Recreated: true}, done.Time})
		}
		for _, field := range cause.Fields.List {
			recurs := slices.ContainsFunc(next, func(c explanation.Cause) bool {
				return self.of(c) == changed && has(c.Fields, field.Path)
			})
			loop := explanation.Loop{Kind: changed.kind, Name: changed.name, Field: field}
			if slices.ContainsFunc(writes, func(w explanation.Write) bool { return provokes(w, field.Path, recurs) }) {
				loop.Answer = pathsOf(writes)
				rounds = append(rounds, round{loop, done.Time})
			} else if reply, ok := h.group.replyTo(self, done, changed, field.Path); ok {
				rounds = append(rounds, round{loop, reply})
			}
		}
		beyondStatus := slices.ContainsFunc(rounds[found:], func(r round) bool { return !inStatus(r.Field.Path) })
		if !beyondStatus && slices.ContainsFunc(cause.Fields.List, isIntent) {
			return nil // somebody wants something new, which is reason enough for the writes
		}
	}
	return rounds
}

// undoes reports whether a write takes back the creation or the deletion of its object.
func undoes(w explanation.Write, cause explanation.Cause) bool {
	return cause.Type == string(queue.Deleted) || cause.Type == string(queue.Created) && w.Verb == "delete"
}

// provokes reports whether a write to an object may lead to another change of a field of it. Any may lead to a new status, but
// a new status leads to no other spec. If the write's fields are not known, it takes the change to recur.
func provokes(w explanation.Write, path string, recurs bool) bool {
	inSection := func(f explanation.Field) bool { return section(f.Path) == section(path) }
	onlyStatus := len(w.Fields.List) > 0 && !slices.ContainsFunc(w.Fields.List, func(f explanation.Field) bool { return !inStatus(f.Path) })
	switch {
	case w.Name == "":
		return false
	case inStatus(path):
		return true
	case w.Subresource == "status" || onlyStatus:
		return false
	case len(w.Fields.List) == 0 || w.Fields.More || path == "":
		return recurs
	default:
		return slices.ContainsFunc(w.Fields.List, inSection)
	}
}

// replyTo looks for the other half of a loop of two objects: a reconcile of the second that has changed the field, where
// nothing but the writes of each starts the reconcile of the other. It returns when that began.
func (g *Group) replyTo(self subject, done explanation.Entry, changed subject, path string) (began time.Time, ok bool) {
	// The second object is the one that has changed, or one that this reconcile writes to.
	var others []subject
	for _, w := range done.Writes {
		if w.Skipped {
			continue
		}
		other := subject{w.Kind, w.Name}
		if other == self {
			other = changed
		}
		if other != self && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	setsField := func(w explanation.Write) bool {
		return has(w.Fields, path) || len(w.Fields.List) == 0 && provokes(w, path, true)
	}
	for _, other := range others {
		for _, reply := range slices.Backward(g.entriesOf(other)) {
			if !reply.Time.Before(done.Time) || !slices.ContainsFunc(changed.writesIn(reply), setsField) {
				continue
			}
			if startedOnlyBy(other, reply, done) && startedOnlyBy(self, done, reply) {
				return reply.Time, true
			}
			break
		}
	}
	return time.Time{}, false
}

// startedOnlyBy reports whether each cause of a reconcile of s is a change of an object that another reconcile writes to.
func startedOnlyBy(s subject, started, other explanation.Entry) bool {
	return !slices.ContainsFunc(started.Causes, func(c explanation.Cause) bool {
		return c.Type != string(queue.Updated) || len(s.of(c).writesIn(other)) == 0
	})
}

// entriesOf returns those of an object, from each controller of its kind.
func (g *Group) entriesOf(s subject) (entries []explanation.Entry) {
	for _, h := range g.all() {
		if kind := h.kind.Load(); kind != nil && *kind == s.kind {
			own, _ := h.Of(kube.ParseName(s.name))
			entries = append(entries, own...)
		}
	}
	return entries
}

// section returns the first name of a path, such as "spec".
func section(path string) string {
	name := strings.TrimPrefix(path, ".")
	if end := strings.IndexAny(name, ".["); end > 0 {
		return name[:end]
	}
	return name
}

func inStatus(path string) bool { return section(path) == "status" }

// isIntent reports whether a field is one in which people say what they want.
func isIntent(f explanation.Field) bool {
	return f.Path != "" && !inStatus(f.Path) && section(f.Path) != "metadata"
}

func has(fields explanation.Fields, path string) bool {
	return slices.ContainsFunc(fields.List, func(f explanation.Field) bool { return f.Path == path })
}

// pathsOf returns those that some writes have changed.
func pathsOf(writes []explanation.Write) (paths []string) {
	for _, w := range writes {
		for _, field := range w.Fields.List {
			if len(paths) < maxFields && !slices.Contains(paths, field.Path) {
				paths = append(paths, field.Path)
			}
		}
	}
	return paths
}
