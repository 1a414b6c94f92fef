package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rigor is how much of a run must be like a clean one.
type rigor int

const (
	// sameWay is for a controller that has seen the same states. It must create and delete as often.
	sameWay rigor = iota
	// otherWay is for one that has seen others. It may leave things out or make passing ones, but not make anything anew.
	otherWay
	// stateOnly is for one that had to make something anew. The run ends there, since later steps may know the old one.
	stateOnly
)

// A finding is what is wrong at one moment of a run.
type finding struct {
	heading string
	lines   []string
	// events is the length of the history by then.
	events int
}

// judge returns the first checkpoint's differences from the clean runs, or nil if there are none.
func (b *baseline) judge(run *Run) *finding {
	var last *checkpoint
	var before state
	excused := map[field]bool{}
	for _, at := range run.checkpoints {
		want := b.reference.checkpoints[at.step]
		got, extra := b.pair(want.state, at.state)
		if missed := at.step - 1; missed >= 0 && (last == nil || last.step < missed) {
			b.excuseUndone(at.step, excused)
		}
		lines := slices.Concat(b.objects(at.step, got, extra, run.plan.rigor, excused), b.failures(at), b.copies(at.step, got))
		if rigor := run.plan.rigor; rigor != stateOnly {
			lines = append(lines, b.creations(at, rigor)...)
			lines = append(lines, b.changes(at.step, got, last, before, rigor)...)
		}
		if len(lines) > 0 {
			heading := fmt.Sprintf("after the step %q this differs from a clean run", run.stepName(at.step))
			return &finding{heading: heading, lines: lines, events: at.events}
		}
		last, before = &at, got
	}
	return nil
}

// excuseUndone is for a run that has missed the state before a step. If that step deletes the last reconciled object, the
// controller has had no chance to leave its earlier marks on the objects of others. An empty path stands for any write.
func (b *baseline) excuseUndone(step int, excused map[field]bool) {
	before, after := b.reference.checkpoints[step-1].state, b.reference.checkpoints[step].state
	if slices.ContainsFunc(after.existing(), func(i id) bool { return b.reference.reconciled[i.kind] }) {
		return
	}
	for i, o := range after {
		if !o.byTest {
			continue
		}
		excused[field{i, ""}] = o.found
		for path, value := range o.values {
			earlier, existed := before.value(field{i, path})
			excused[field{i, path}] = existed && earlier == value
		}
	}
}

// objects compares what exists, and the values that do not vary.
func (b *baseline) objects(step int, got state, extra []id, rigor rigor, excused map[field]bool) (lines []string) {
	want := b.reference.checkpoints[step].state
	for _, i := range extra {
		lines = append(lines, i.String()+" exists, and should not")
	}
	for _, i := range want.existing() {
		if got[i] == nil {
			switch {
			case !want[i].found:
				lines = append(lines, i.String()+" is missing")
			case excused[field{i, ""}]:
			case b.reference.reconciled[i.kind]:
				lines = append(lines, i.String()+" is not written, and should be. It was there before the run: "+
					"create it in a step, or leave it out with WithSelector")
			default:
				lines = append(lines, i.String()+" is not written, and should be")
			}
			continue
		}
		for _, path := range want[i].values.differences(got[i].values) {
			if rigor != sameWay && within(path, ".status") && want.hasOutdatedChild(i) {
				continue
			}
			f := field{i, path}
			wanted, isWanted := want.value(f)
			found, isFound := got.value(f)
			random := b.masked[f] && isWanted && isFound && (found != "" || !b.neverEmpty(step, f))
			if random || excused[f] || b.unchecked(want, f) || falseOrAbsent(path, want[i].values, got[i].values) {
				continue
			}
			lines = append(lines, fmt.Sprintf("%s is %s, and should be %s", f, show(found, isFound), show(wanted, isWanted)))
		}
	}
	return lines
}

// hasOutdatedChild reports whether an object owns one whose status the test has written for an earlier spec.
// A run that takes another way cannot get back to that, so the owner may well report something else.
func (s state) hasOutdatedChild(owner id) bool {
	isOwner := func(ref metav1.OwnerReference) bool { return slices.Contains(s[owner].uids, ref.UID) }
	for _, child := range s {
		if child.statusByTest && child.values[".status.observedGeneration"] == earlierGeneration &&
			slices.ContainsFunc(child.live.GetOwnerReferences(), isOwner) {
			return true
		}
	}
	return false
}

// falseOrAbsent reports whether a path is in a condition that is False on one side and absent on the other.
// That is how a condition such as Degraded looks once its cause has passed.
func falseOrAbsent(path string, a, b fields) bool {
	status := parent(path) + ".status"
	return strings.HasPrefix(path, conditionsPath) && a[status]+b[status] == "False"
}

// failures names the reconciles that keep failing, and do not in a clean run. Keys with random names are only counted.
func (b *baseline) failures(at checkpoint) []string {
	unexpected := maps.Clone(at.failing)
	random := 0
	for _, run := range b.clean {
		for key := range run.checkpoints[at.step].failing {
			delete(unexpected, key)
			if run == b.reference && !b.always(at.step, func(n int, _ state) bool { return b.clean[n].checkpoints[at.step].fails(key) }) {
				random++
			}
		}
	}
	if len(unexpected) <= random {
		return nil
	}
	return describeFailures(unexpected)
}

func (at checkpoint) fails(key string) bool {
	_, fails := at.failing[key]
	return fails
}

func describeFailures(failing map[string]string) (lines []string) {
	for _, key := range sortedKeys(failing) {
		lines = append(lines, fmt.Sprintf("the reconcile of %s keeps failing: %s", key, failing[key]))
	}
	return lines
}

// unintendedFailures finds the first step of a clean run after which reconciles fail, and may not. LastStep goes by the one before.
func (r *Run) unintendedFailures() *finding {
	for _, at := range r.checkpoints {
		step := r.config.Steps[min(at.step, len(r.config.Steps)-1)]
		if len(at.failing) > 0 && !step.MayFail {
			return &finding{
				heading: fmt.Sprintf("the controller fails after the step %q", r.stepName(at.step)),
				lines:   append(describeFailures(at.failing), fmt.Sprintf("If that is intended, set MayFail in the step %q.", step.Name)),
				events:  at.events,
			}
		}
	}
	return nil
}

// copies checks that a random value, such as a password or an ID, is still the same wherever it is kept.
func (b *baseline) copies(step int, got state) (lines []string) {
	masked := b.maskedFields(b.paired[step][0])
	told := map[field]bool{}
	for _, outer := range masked {
		for _, inner := range masked {
			text, hasOuter := got.value(outer)
			part, hasInner := got.value(inner)
			if !hasOuter || !hasInner || told[outer] || strings.Contains(text, part) {
				continue
			}
			if !b.countsUp(step, inner) && b.always(step, func(_ int, s state) bool { return s.holds(outer, inner) }) {
				told[outer], told[inner] = true, true
				lines = append(lines, fmt.Sprintf("%s is %s, and should match %s, which is %s", outer, show(text, true), inner, show(part, true)))
			}
		}
	}
	return lines
}

// changes finds the random values that have changed within the run, and do not in a clean one.
// before is the state at the last checkpoint, if there is one.
func (b *baseline) changes(step int, got state, last *checkpoint, before state, rigor rigor) (lines []string) {
	for _, f := range b.maskedFields(b.paired[step][0]) {
		now, exists := got.value(f)
		if !exists || strings.HasPrefix(f.path, conditionsPath) || b.countsUp(step, f) {
			continue
		}
		neverChanges := func(_ int, s state) bool {
			if s[f.id] == nil {
				return false
			}
			_, changed := s[f.id].changed[f.path]
			return !changed
		}
		stays := func(run int, s state) bool {
			earlier, _ := b.paired[last.step][run].value(f)
			later, _ := s.value(f)
			return earlier == later
		}
		values, changed := got[f.id].changed[f.path]
		if old, existed := before.value(f); existed && old != now && b.always(step, stays) {
			values = [2]string{old, now}
		} else if !changed || rigor != sameWay || !b.always(step, neverChanges) {
			continue
		}
		lines = append(lines, describeChange(f, values[0], values[1]))
	}
	return lines
}

func describeChange(f field, from, to string) string {
	return fmt.Sprintf("%s has changed from %s to %s, and should keep its value", f, show(from, true), show(to, true))
}

// creations compares how often each object was created and deleted.
func (b *baseline) creations(at checkpoint, rigor rigor) (lines []string) {
	var clean []map[id]counts
	for _, run := range b.clean {
		clean = append(clean, b.tally(run.checkpoints[at.step].state))
	}
	got := b.tally(at.state)
	for _, i := range slices.SortedFunc(maps.Keys(got), id.compare) {
		want := clean[0][i]
		more := !slices.ContainsFunc(clean, func(c map[id]counts) bool { return got[i].created <= c[i].created })
		fewer := !slices.ContainsFunc(clean, func(c map[id]counts) bool { return got[i].created >= c[i].created })
		if rigor == sameWay && (more || fewer) || more && b.stable[i] && want.created > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d created and %d deleted, and should be %d and %d",
				i, got[i].created, got[i].deleted, want.created, want.deleted))
		}
	}
	return lines
}

// leftovers finds what is left once every reconciled object is deleted. It finds nothing
// while one of the test's own finalizers holds an object, since others may wait for that.
func (r *Run) leftovers() *finding {
	end := r.checkpoints[len(r.checkpoints)-1]
	var lines []string
	for _, i := range end.state.existing() {
		switch o := end.state[i]; {
		case o.live != nil && o.live.GetDeletionTimestamp() != nil:
			finalizers := o.live.GetFinalizers()
			if slices.ContainsFunc(finalizers, func(name string) bool { return slices.Contains(o.foreignFinalizers, name) }) {
				return nil
			}
			lines = append(lines, fmt.Sprintf("%s is held by the finalizers %q", i, finalizers))
		case !o.byTest:
			lines = append(lines, i.String()+" is left behind")
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return &finding{heading: "not everything is gone once the reconciled objects are deleted", lines: lines, events: end.events}
}
