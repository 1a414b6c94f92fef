// Package history keeps what has lately happened to the objects of one controller, for
// `ctrlgen explain`, and notices one that is reconciled in a loop. It only observes.
//
// It holds nothing but the types of the package explanation, so no object stays in memory
// for its sake, and no value can come out of it.
package history

import (
	"container/list"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// What is kept of each object. Skipped occasions have room of their own, so that a busy
// child whose changes are filtered pushes out no reconcile.
const (
	maxReconciles = 10
	maxSkipped    = 5
	maxWaiting    = 64
)

// Budget is how many bytes a history may hold. Beyond that it forgets the objects that have rested longest.
const Budget = 16 << 20

// Group is the histories of one process, since a loop may run through two controllers. The zero value has none.
type Group struct {
	mu        sync.Mutex
	histories []*History
}

// New adds an empty history.
func (g *Group) New() *History {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := &History{group: g}
	g.histories = append(g.histories, h)
	return h
}

func (g *Group) all() []*History {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.histories // it is only appended to
}

// History is that of one controller.
type History struct {
	group *Group
	// kind is the reconciled one, from the first reconcile on.
	kind atomic.Pointer[string]

	mu      sync.Mutex
	objects map[kube.Key]*object
	byAge   list.List // of *object, the last to be active first
	size    int
}

type object struct {
	key   kube.Key
	place *list.Element // nil once it is forgotten
	size  int

	entries []*entry
	waiting []change
	loops   loops
}

type entry struct {
	explanation.Entry
	size int
}

// A change is an update that has queued an object.
type change struct {
	cause  queue.Cause
	fields explanation.Fields
	// after is the number of the last turn that the queue had handed out by then.
	after uint64
}

// Queue calls add, which queues key and returns what the queue's Add does. fields go to the turn that gets the cause.
func (h *History) Queue(key kube.Key, cause queue.Cause, fields explanation.Fields, add func() uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	after := add()
	if len(fields.List) == 0 {
		return
	}
	o := h.touch(key)
	if len(o.waiting) == maxWaiting {
		o.waiting = slices.Delete(o.waiting, 0, 1)
	}
	o.waiting = append(o.waiting, change{cause, fields, after})
	h.settle(o)
}

// Filter notes an update that a trigger has refused.
func (h *History) Filter(key kube.Key, cause queue.Cause, fields explanation.Fields) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.skip(h.touch(key), explanation.Filtered, []explanation.Cause{causeOf(cause, fields)})
}

// Skip notes a turn in which nothing was due.
func (h *History) Skip(key kube.Key, turn *queue.Turn, why explanation.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.touch(key)
	h.skip(o, why, o.takeCauses(turn))
}

func (h *History) skip(o *object, why explanation.State, causes []explanation.Cause) {
	if n := len(o.entries); n > 0 && o.entries[n-1].Skipped == why && reflect.DeepEqual(o.entries[n-1].Causes, causes) {
		o.entries[n-1].Time = time.Now()
		o.entries[n-1].Repeats++
	} else {
		o.add(explanation.Entry{Time: time.Now(), Causes: causes, Skipped: why}, maxSkipped)
	}
	h.settle(o)
}

// Begin notes that a reconcile of an object of that kind starts. The loop is nil unless this reconcile is
// the one that shows it.
func (h *History) Begin(kind kube.Resource, key kube.Key, turn *queue.Turn, id string) (*Reconcile, *explanation.Loop) {
	if h.kind.Load() == nil {
		name := kind.Kind
		h.kind.Store(&name)
	}
	r, causes, previous := h.begin(key, turn, id)
	rounds := h.roundsOf(subject{kind.Kind, kube.Name(key)}, previous, causes) // it locks other histories
	if len(rounds) == 0 {
		return r, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	loop := r.object.loops.count(rounds, r.entry.Time)
	h.settle(r.object)
	return r, loop
}

// begin also returns the object's reconcile before this one, if there is one.
func (h *History) begin(key kube.Key, turn *queue.Turn, id string) (_ *Reconcile, _ []explanation.Cause, previous explanation.Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.touch(key)
	if slices.Contains(turn.Causes, queue.Cause{Type: queue.Created}) {
		o.loops = loops{} // it is another object of that name
	} else {
		previous = o.lastReconcile()
	}
	begun := explanation.Entry{Time: time.Now(), Causes: o.takeCauses(turn), ID: id}
	r := &Reconcile{history: h, object: o, entry: o.add(begun, maxReconciles)}
	h.settle(o)
	return r, begun.Causes, previous
}

// Of returns a copy of an object's entries, and the loop that it was found in, if any.
func (h *History) Of(key kube.Key) (entries []explanation.Entry, loop *explanation.Loop) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.objects[key]
	if o == nil {
		return nil, nil
	}
	for _, e := range o.entries {
		entries = append(entries, e.Entry) // writes are only ever appended, and the other parts never change
	}
	return entries, o.loops.found
}

// touch returns the record of key, as the last to be active. settle must follow.
func (h *History) touch(key kube.Key) *object {
	if o := h.objects[key]; o != nil {
		h.byAge.MoveToFront(o.place)
		return o
	}
	if h.objects == nil {
		h.objects = map[kube.Key]*object{}
	}
	o := &object{key: key}
	o.place, h.objects[key] = h.byAge.PushFront(o), o
	return o
}

// settle weighs an object that has changed, and keeps the budget.
func (h *History) settle(o *object) {
	if o.place == nil {
		return
	}
	size := o.weigh()
	h.size, o.size = h.size+size-o.size, size
	for h.size > Budget {
		oldest := h.byAge.Remove(h.byAge.Back()).(*object)
		delete(h.objects, oldest.key)
		h.size, oldest.place = h.size-oldest.size, nil
	}
}

// add appends an entry, and keeps no more than limit of its sort.
func (o *object) add(content explanation.Entry, limit int) *entry {
	oldest, count := 0, 0
	for i, e := range slices.Backward(o.entries) {
		if (e.Skipped == "") == (content.Skipped == "") {
			oldest, count = i, count+1
		}
	}
	if count == limit {
		o.entries = slices.Delete(o.entries, oldest, oldest+1)
	}
	e := &entry{Entry: content, size: weighEntry(content)}
	o.entries = append(o.entries, e)
	return e
}

func (o *object) lastReconcile() explanation.Entry {
	for _, e := range slices.Backward(o.entries) {
		if e.Skipped == "" {
			return e.Entry
		}
	}
	return explanation.Entry{}
}

// takeCauses returns those of a turn, each with the fields of all the updates that it stands for.
func (o *object) takeCauses(turn *queue.Turn) []explanation.Cause {
	taken := 0
	for taken < len(o.waiting) && o.waiting[taken].after < turn.Number {
		taken++
	}
	causes := make([]explanation.Cause, len(turn.Causes))
	for i, cause := range turn.Causes {
		causes[i] = causeOf(cause, explanation.Fields{})
		for _, c := range o.waiting[:taken] {
			if c.cause == cause {
				merge(&causes[i].Fields, c.fields)
			}
		}
	}
	o.waiting = append([]change(nil), o.waiting[taken:]...)
	return causes
}

func merge(into *explanation.Fields, from explanation.Fields) {
	into.More = into.More || from.More
	for _, field := range from.List {
		switch {
		case slices.Contains(into.List, field):
		case len(into.List) == maxFields:
			into.More = true
		default:
			into.List = append(into.List, field)
		}
	}
}

func causeOf(cause queue.Cause, fields explanation.Fields) explanation.Cause {
	return explanation.Cause{Type: string(cause.Type), Kind: cause.Kind, Name: kube.Name(cause.Key), Fields: fields}
}
