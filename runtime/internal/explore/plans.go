package explore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// So many calls with the same label in one step are disturbed. Where the label names no object, each may be for another.
const (
	maxRepeats        = 3
	maxUnnamedRepeats = 9
)

// Plan is one disturbance. The zero value is none.
type Plan struct {
	// Name is the step and the disturbance, as in "create/crash-after-patch-configmaps-a".
	Name string
	// story begins a sentence that says what came of it.
	story string
	step  int
	rigor rigor

	// A plan has a fault for one call, a function that plays its step and perhaps those that follow, or both.
	fault fault
	at    point
	play  func(*Run) error
}

// planner derives the plans from the clean runs.
type planner struct {
	*baseline
	plans []Plan
	// notes say which plans there cannot be.
	notes []string
}

func newPlanner(b *baseline) *planner {
	p := &planner{baseline: b}
	for step, t := range p.reference.traces {
		if step == len(p.reference.config.Steps) && len(t.byTest) == 0 {
			break // the test has deleted everything itself
		}
		p.planFaults(step)
		p.planRepeats(step)
		p.planSkips(step)
		p.planHolds(step)
		p.planMeddling(step)
		p.planSuccessors(step)
	}
	return p
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_]+`)

// Slug makes a text into a part of a plan's name, which needs no quoting in a pattern or a shell.
func Slug(text string) string { return strings.Trim(unsafeInName.ReplaceAllString(text, "-"), "-") }

func (p *planner) add(name string, plan Plan) {
	name = Slug(p.reference.stepName(plan.step)) + "/" + Slug(name)
	plan.Name = name
	for n := 2; slices.ContainsFunc(p.plans, func(other Plan) bool { return other.Name == plan.Name }); n++ {
		plan.Name = fmt.Sprintf("%s-%d", name, n)
	}
	p.plans = append(p.plans, plan)
}

var faultNames = map[fault]struct{ name, story string }{
	crashBefore: {"crash before", "With a crash before %s"},
	crashAfter:  {"crash after", "With a crash after %s"},
	lostReply:   {"lost reply to", "With the reply to %s lost"},
	conflict:    {"conflict at", "With a conflict at %s"},
	failure:     {"error at", "With an error at %s"},
}

func (p *planner) planFaults(step int) {
	inEveryRun := func(at point) bool {
		return !slices.ContainsFunc(p.clean, func(run *Run) bool { return run.traces[step].counts[at.label] < at.nth })
	}
	for _, c := range p.reference.traces[step].calls {
		at := c.named
		if !inEveryRun(point{at.label, 1}) {
			at = c.unnamed // the name is random
		}
		limit := maxRepeats
		if at == c.unnamed {
			limit = maxUnnamedRepeats
		}
		if !inEveryRun(at) || at.nth > limit {
			continue
		}
		name, which := at.label, fmt.Sprintf("%q", at.label)
		if at.nth > 1 {
			name, which = fmt.Sprint(name, " ", at.nth), fmt.Sprint(which, " number ", at.nth)
		}
		for _, f := range c.faults {
			p.add(faultNames[f].name+" "+name, Plan{story: fmt.Sprintf(faultNames[f].story, which), step: step, fault: f, at: at})
		}
		// No garbage collector finds what the controller has made outside, and has not noted before the spec changes.
		if next := step + 1; c.changesOutside && p.canBeMissed(next) {
			through := p.reference.stepName(next)
			p.add("crash after "+name+" through "+through, Plan{
				story: fmt.Sprintf("With a crash after %s, and no process through the step %q", which, through),
				step:  step, rigor: otherWay, fault: crashAfter, at: at,
				play: func(r *Run) error { return r.stayDown(p.baseline) },
			})
		}
	}
}

// canBeMissed reports whether there is such a step, and it can be done before the controller has dealt with the last.
func (p *planner) canBeMissed(step int) bool { return step < len(p.reference.traces) && !p.waits(step) }

func (p *planner) planRepeats(step int) {
	if step == len(p.reference.config.Steps) {
		return
	}
	p.add("extra reconcile", Plan{story: "With extra reconciles", step: step, rigor: stateOnly, play: (*Run).reconcileAgain})
	p.add("restart", Plan{story: "With a restart", step: step, play: (*Run).restartAfter})
}

// planSkips has the controller miss the state after a step, or all states up to it.
func (p *planner) planSkips(step int) {
	ref := p.reference
	if step > 0 {
		p.add("while down", Plan{story: "With no process running during the step", step: step, play: (*Run).doWhileDown})
	}
	if p.waits(step) {
		const note = "the step %q begins by waiting for the controller, so no plan has that miss the step before: " +
			"there is no together-with or direct-route for it, and no plan that lasts through it"
		p.notes = append(p.notes, fmt.Sprintf(note, ref.stepName(step)))
		return
	}
	var earlier []int
	for before := range step {
		t := ref.traces[before]
		if !p.waits(before) || len(t.outside) > 0 || slices.ContainsFunc(t.byTest, func(w testWrite) bool { return !w.statusByTest }) {
			earlier = append(earlier, before)
		}
	}
	if len(earlier) == 0 {
		return
	}
	skip := func(name, story string, from int) {
		p.add(name, Plan{story: story, step: step, rigor: otherWay, play: func(r *Run) error { return r.doTogether(p.baseline, step) }})
		p.plans[len(p.plans)-1].step = from // it is named after its last step
	}
	last := earlier[len(earlier)-1]
	story := "With no reconcile between the steps %q and %q"
	skip("together with "+ref.stepName(last), fmt.Sprintf(story, ref.stepName(last), ref.stepName(step)), last)
	if len(earlier) > 1 && step < len(ref.config.Steps) {
		skip("direct route", fmt.Sprintf("With no reconcile until the step %q is done", ref.stepName(step)), 0)
	}
}

// waits reports whether a step cannot begin until the controller has dealt with the last. So it is with one that only reads.
func (p *planner) waits(step int) bool {
	t := p.reference.traces[step]
	return step > 0 && (t.waitsFirst || t.read && !t.wrote())
}

func (p *planner) planHolds(step int) {
	ref := p.reference
	byName := func(a, b schema.GroupResource) int { return strings.Compare(a.String(), b.String()) }
	for _, resource := range slices.SortedFunc(maps.Keys(ref.traces[step].written), byName) {
		if !ref.cached[resource] {
			continue
		}
		hold := func(name, until string, last int) {
			story := fmt.Sprintf("With the cache of %s held back%s", resource.Resource, until)
			p.add(name, Plan{story: story, step: step, rigor: otherWay, play: func(r *Run) error { return r.doWhileStale(resource, last) }})
		}
		hold("stale "+resource.Resource, "", step)

		// The controller sees the next change before this one.
		same := func(w testWrite) bool { return w.record.id.kind == resource }
		other := func(w testWrite) bool { return !same(w) }
		next := step + 1
		if p.canBeMissed(next) &&
			slices.ContainsFunc(ref.traces[step].byTest, same) && slices.ContainsFunc(ref.traces[next].byTest, other) {
			name := ref.stepName(next)
			hold("stale "+resource.Resource+" through "+name, fmt.Sprintf(" through the step %q", name), next)
		}
	}
}

// planMeddling deletes and edits each child after the first and the last step that leave it in place.
func (p *planner) planMeddling(step int) {
	ref := p.reference
	inPlace := func(step int, i id) bool {
		if step < 0 || step >= len(ref.config.Steps) {
			return false
		}
		o := ref.checkpoints[step].state[i]
		return o.exists() && !o.byTest && o.live != nil && o.live.GetDeletionTimestamp() == nil
	}
	s := ref.checkpoints[step].state
	for _, i := range s.existing() {
		if !inPlace(step, i) || inPlace(step-1, i) && inPlace(step+1, i) {
			continue
		}
		name := i.String()
		if !p.stable[i] {
			name = i.kind.Resource
		}
		p.add("delete "+name, Plan{
			story: "With " + name + " deleted", step: step, rigor: stateOnly,
			play: func(r *Run) error { return r.deleteChild(p.baseline, i) },
		})
		// Ensure and a plain create promise no repair.
		if o := s[i]; o.kept && !ref.ensured[o.live.GetUID()] && len(editsOf(o.record)) > 0 {
			p.add("edit "+name, Plan{
				story: "With " + name + " edited", step: step, rigor: stateOnly,
				play: func(r *Run) error { return r.editChild(p.baseline, i) },
			})
		}
	}
}

// planSuccessors replaces each reconciled object that a step creates with a new one of the same name.
func (p *planner) planSuccessors(step int) {
	ref := p.reference
	s := ref.checkpoints[step].state
	for _, o := range s {
		if o.byTest && o.live != nil && len(o.live.GetOwnerReferences()) > 0 {
			return // the test's own objects would go with their owner
		}
	}
	for _, i := range s.existing() {
		o := s[i]
		writes := 0
		for _, w := range ref.traces[step].byTest {
			if w.record.id == o.id {
				writes++
			}
		}
		isNew := step == 0 || !ref.checkpoints[step-1].state[i].exists()
		if isNew && writes == 1 && o.original != nil && len(o.foreignFinalizers) == 0 && ref.reconciled[i.kind] && p.stable[i] {
			p.add("recreate "+i.String(), Plan{
				story: "With " + i.String() + " deleted and at once created again", step: step, rigor: stateOnly,
				play: func(r *Run) error { return r.recreate(p.baseline, i) },
			})
		}
	}
}
