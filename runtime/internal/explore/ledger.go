package explore

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// An actor is who writes.
type actor string

const (
	theController actor = "controller"
	theTest       actor = "test"
	theCluster    actor = "cluster"
	theMeddler    actor = "somebody"
)

// outsideGroup stands for the group of an outside system. No API group has that name.
const outsideGroup = "(outside)"

// An id names an object, or a resource of an outside system.
type id struct {
	kind schema.GroupResource
	name string
}

func (i id) String() string { return i.kind.Resource + " " + i.name }

func (i id) compare(other id) int {
	return cmp.Or(cmp.Compare(i.String(), other.String()), cmp.Compare(i.kind.Group, other.kind.Group))
}

// A record is all that is known of one name. What it points to is replaced, never changed, so a copy is safe to keep.
type record struct {
	id              id
	resource        schema.GroupVersionResource
	namespace, name string

	// fields is nil while nothing has the name. live is nil then too, and for an outside resource.
	fields fields
	live   *unstructured.Unstructured
	uids   []types.UID

	// found is set if it was there before the run, like its namespace. Then it counts as the test's.
	byTest, found bool
	// creations counts those of the controller, and testWrites the changes by the test.
	creations, testWrites int
	// seen has the first value of each field, and varied the fields that have had another.
	seen, varied fields
	// desired is what the controller has asked for, and kept is set if it does more than create the object.
	desired *unstructured.Unstructured
	kept    bool
	// original is the object as the test has created it.
	original *unstructured.Unstructured
	// statusByTest is set if the test has written the status of one of the controller's objects.
	statusByTest bool
	// foreignFinalizers are those that the test has added.
	foreignFinalizers []string
}

func (rec record) groupResource() schema.GroupResource { return rec.id.kind }

// ledger holds every object that was written during a run.
type ledger struct {
	namespace string
	ignored   []Ignored
	records   []*record // in the order of their first writes
	byID      map[id]*record
	// progress counts the faults, and the changes that matter: not those of times or ignored fields.
	progress int
}

func newLedger(ignored []Ignored) ledger { return ledger{ignored: ignored, byID: map[id]*record{}} }

func (l *ledger) recordOf(i id) *record {
	if l.byID[i] == nil {
		l.byID[i] = &record{id: i}
		l.records = append(l.records, l.byID[i])
	}
	return l.byID[i]
}

// recordsOf returns the records that a write may have changed.
func (l *ledger) recordsOf(target kube.Target) (found []*record) {
	kind := target.Resource.GroupResource()
	if target.Name == "" {
		for _, rec := range l.records {
			if rec.id.kind == kind && rec.namespace == target.Namespace && rec.live != nil {
				found = append(found, rec)
			}
		}
		return found
	}
	rec := l.recordOf(id{kind, l.nameOf(target.Namespace, target.Name)})
	if rec.name == "" {
		rec.resource, rec.namespace, rec.name = target.Resource, target.Namespace, target.Name
	}
	return []*record{rec}
}

// update records what a write has left: an object, or nil.
func (l *ledger) update(rec *record, w request, live *unstructured.Unstructured) event {
	old := rec.live
	rec.live = live
	if live == nil {
		return l.change(rec, w.by, nil, false)
	}
	if !slices.Contains(rec.uids, live.GetUID()) {
		rec.uids = append(slices.Clip(rec.uids), live.GetUID())
		rec.statusByTest, rec.byTest, rec.found = false, true, true // until a write turns out to have created it
	}
	switch w.by {
	case theController:
		rec.desired = cmp.Or(w.desired, rec.desired)
		rec.kept = rec.kept || w.Subresource == "" && (w.verb == "patch" || w.verb == "update")
	case theTest:
		for _, finalizer := range live.GetFinalizers() {
			if old == nil || !slices.Contains(old.GetFinalizers(), finalizer) {
				rec.foreignFinalizers = append(slices.Clip(rec.foreignFinalizers), finalizer)
			}
		}
		if w.created && w.desired != nil {
			rec.original = w.desired
		}
		rec.statusByTest = rec.statusByTest || w.Subresource == "status" && !rec.byTest
	}
	return l.change(rec, w.by, fieldsOf(live), w.created)
}

// change replaces a record's fields. The text of its event says how they have changed.
func (l *ledger) change(rec *record, by actor, now fields, created bool) event {
	before := rec.fields
	rec.fields = now
	if created {
		rec.byTest, rec.found = by != theController, false
		if by == theController {
			rec.creations++
		}
	}
	if by == theTest {
		rec.testWrites++
	}
	rec.remember(now)
	ignores := func(path string) bool { return ignores(l.ignored, rec.id, path) }
	switch {
	case created:
		l.progress++
		return event{by: by, text: " (created)", counts: !ignores("")}
	case now == nil:
		l.progress++
		return event{by: by, text: " (gone)", counts: !ignores("")}
	}
	all := slices.DeleteFunc(before.differences(now), func(path string) bool {
		return before[path] == currentGeneration && now[path] == earlierGeneration // that follows from a change of the spec
	})
	changed := slices.DeleteFunc(slices.Clone(all), ignores)
	if slices.ContainsFunc(changed, func(path string) bool { return timeless(before[path]) != timeless(now[path]) }) {
		l.progress++
	}
	return event{by: by, text: " (" + summary(all) + ")", counts: len(changed) > 0 || len(all) == 0 && !ignores("")}
}

func (rec *record) remember(now fields) {
	seen, varied := fields{}, fields{}
	maps.Copy(seen, rec.seen)
	maps.Copy(varied, rec.varied)
	for path, value := range now {
		if first, ok := seen[path]; !ok {
			seen[path] = value
		} else if timeless(first) != timeless(value) {
			varied[path] = value
		}
	}
	rec.seen, rec.varied = seen, varied
}

// hasHad reports whether there has ever been an object or a field that is ignored so.
func (l *ledger) hasHad(ignored Ignored) bool {
	for _, rec := range l.records {
		for path := range rec.seen {
			if ignores([]Ignored{ignored}, rec.id, path) {
				return true
			}
		}
	}
	return false
}

// names returns what replaces the run's namespace and UIDs with words that are the same in every run.
func (l *ledger) names() *strings.Replacer {
	const own = "<namespace>"
	pairs := []string{l.namespace, own}
	for _, rec := range l.records {
		name := strings.NewReplacer(pairs...).Replace(rec.id.String())
		for i, uid := range rec.uids {
			word := "<old uid of "
			if i == len(rec.uids)-1 {
				word = "<uid of "
			}
			pairs = append(pairs, string(uid), word+name+">")
		}
	}
	return strings.NewReplacer(pairs...)
}

// A state is the records at one moment, by names that are the same in every run.
type state map[id]*object

// An object is a record with fields that can be compared between runs.
type object struct {
	record
	order int
	// values is nil if it does not exist.
	values fields
	// changed has the first and the last other value of each field that has had several.
	changed map[string][2]string
}

func (o *object) exists() bool { return o != nil && o.values != nil }

func (l *ledger) snapshot() state {
	s, names := state{}, l.names()
	for order, rec := range l.records {
		if ignores(l.ignored, rec.id, "") {
			continue
		}
		o := &object{record: *rec, order: order, changed: map[string][2]string{}}
		if rec.fields != nil {
			o.values = fields{}
		}
		for path, value := range rec.fields {
			if !ignores(l.ignored, rec.id, path) {
				o.values[names.Replace(path)] = timeless(names.Replace(value))
			}
		}
		for path, value := range rec.varied {
			o.changed[names.Replace(path)] = [2]string{rec.seen[path], value}
		}
		i := id{rec.id.kind, names.Replace(rec.id.name)}
		if twin := s[i]; twin != nil { // both are named after old UIDs of one name
			creations := twin.creations + o.creations
			if twin.exists() {
				o = twin
			}
			o.creations = creations
		}
		s[i] = o
	}
	return s
}

// existing returns the ids of what exists, the oldest first.
func (s state) existing() []id {
	ids := slices.SortedFunc(maps.Keys(s), func(a, b id) int { return cmp.Compare(s[a].order, s[b].order) })
	return slices.DeleteFunc(ids, func(i id) bool { return !s[i].exists() })
}
