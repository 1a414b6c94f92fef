package explore

import "slices"

// A step that reads or waits needs the controller, which a disturbance may keep from its work. So that ends there,
// unless the step has written nothing yet: it would end before it had any effect.

// Await lets all come to rest, for a step that depends on what the controller has done.
func (r *Run) Await() error {
	// All was at rest when the disturbance began, so in its first step there is nothing to wait for yet.
	return r.await(wait{needsController: true, mayPeek: r.step == r.plan.step})
}

// AwaitOwn is Await before a read of the test's own objects, which are there even if the controller has missed a step.
func (r *Run) AwaitOwn() error { return r.await(wait{mayPeek: true}) }

// AwaitMore is Await for a step that has looked, and cannot go on with what it has found.
func (r *Run) AwaitMore() error { return r.await(wait{needsController: true}) }

type wait struct{ needsController, mayPeek bool }

func (r *Run) await(w wait) error {
	r.observe(theTest)
	peeks := false
	r.locked(func() {
		t := &r.traces[r.step]
		first := !t.wrote()
		peeks = first && w.mayPeek && r.lift != nil
		t.waitsFirst = t.waitsFirst || first && w.needsController
		t.read = true
		t.peeked, t.peeking = t.peeked || peeks, peeks
	})
	if peeks {
		return nil
	}
	r.endDisturbance()
	return r.Settle()
}

// strayed reports whether a step has peeked, and then done something else than in a clean run.
// It needs the controller after all, so the run says nothing about that.
func (b *baseline) strayed(run *Run) bool {
	for step, t := range run.traces {
		if !t.peeked {
			continue
		}
		want, other := b.clean[0].traces[step], b.clean[1].traces[step]
		if differ(t.byTest, want.byTest, other.byTest, t.done) || differ(t.outside, want.outside, other.outside, t.done) {
			return true
		}
		// Once it has waited, it is the controller that cuts a step short.
		if !t.done && t.peeking && run.fatal == nil {
			return true
		}
	}
	return false
}

// differ compares a step's writes with those of two clean runs. A step that is not done may lack the last ones.
func differ(got, want, other []testWrite, done bool) bool {
	if len(want) != len(other) {
		return false
	}
	if len(got) > len(want) || done && len(got) < len(want) {
		return true
	}
	for n, w := range got {
		random := want[n].sets.differences(other[n].sets)
		counts := func(path string) bool { return w.sets[path] == "" || !slices.Contains(random, path) }
		if w.what != want[n].what || slices.ContainsFunc(want[n].sets.differences(w.sets), counts) {
			return true
		}
	}
	return false
}

// testWriteOf describes a write that has just changed rec from before. The run is locked.
func (r *Run) testWriteOf(w request, rec *record, before fields) testWrite {
	write := testWrite{
		record: rec, what: w.what(),
		statusByTest: w.Subresource == "status" && !rec.byTest,
		deletes:      rec.live == nil || rec.live.GetDeletionTimestamp() != nil,
	}
	names := r.names()
	write.sets = fields{namePath: names.Replace(rec.id.name)}
	if write.deletes {
		return write
	}
	for _, path := range before.differences(rec.fields) {
		if within(path, ".status") == (w.Subresource == "status") {
			write.sets[names.Replace(path)] = timeless(names.Replace(rec.fields[path]))
		}
	}
	return write
}
