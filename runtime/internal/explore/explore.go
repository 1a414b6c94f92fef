// Package explore finds a controller's bugs. It runs a test's steps cleanly, then again with one
// disturbance at a time, and compares what comes of it.
//
// A [Run] does the steps once. Every write of the controller and of the test goes through
// it, so its ledger knows each object with no list or watch. It also owns the controller's clock and
// pauses its queues during a step, so it knows when all is at rest. An [Explorer] learns from clean
// runs what may vary, derives the plans, and judges each plan's run.
package explore

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
)

const (
	// firstCleanRuns show which values vary.
	firstCleanRuns = 2
	// laterCleanRuns precede the first report of a difference, since the first ones may have agreed by chance.
	laterCleanRuns = 3
	// LastStep is the name of the step that is added to delete the reconciled objects that the steps have created.
	LastStep = "delete-all"
)

// Config describes an exploration.
type Config struct {
	Steps   []Step
	Ignored []Ignored
	// Timeout bounds each wait for the controller.
	Timeout time.Duration
	// Launch makes a namespace that is connected to the run, calls play, and cleans up. It returns the
	// controller's log, and why the host ended play's goroutine if it did.
	Launch func(run *Run, play func(Host)) (log string, err error)
}

// Step describes one of the test's steps.
type Step struct {
	Name string
	// MayFail allows reconciles that keep failing after it in a clean run.
	MayFail bool
}

// Host is the test harness, as one run sees it. Its functions may end their goroutine.
type Host struct {
	// Client sends its requests through [Run.WrapTest].
	Client dynamic.Interface
	// Start runs a new process with a new reconciler, which it hands to [Run.Attach].
	Start func()
	// Kill ends that process with no graceful shutdown.
	Kill func()
	// Do does one of the test's steps.
	Do func(step int)
}

// Explorer holds what the clean runs have shown. Try may be called from several goroutines.
type Explorer struct {
	config Config
	clean  []*Run
	first  *baseline
	// confirmed is first with the later clean runs.
	confirmed func() *baseline
	planned   *planner

	mu sync.Mutex
	// unmatched is what is ignored, and no run has had so far.
	unmatched []Ignored
}

// New does the clean runs. Its error is the report of a fault that they show by themselves.
func New(config Config) (*Explorer, error) {
	x := &Explorer{config: config, unmatched: slices.Clone(config.Ignored)}
	for range firstCleanRuns {
		run := x.run(Plan{})
		if run.err != nil {
			return nil, errors.New(run.report("With no disturbance", run.failure()))
		}
		if found := cmp.Or(run.unintendedFailures(), run.leftovers()); found != nil {
			return nil, errors.New(run.report("With no disturbance", found))
		}
		x.clean = append(x.clean, run)
	}
	x.first = newBaseline(x.clean)
	for _, run := range x.clean[1:] {
		if found := x.first.judge(run); found != nil {
			return nil, errors.New(run.report("In a second run with no disturbance", found))
		}
	}
	if found := x.first.drawnAnew(); found != nil {
		return nil, errors.New(x.clean[0].report("With no disturbance", found))
	}
	x.confirmed = sync.OnceValue(x.confirm)
	x.planned = newPlanner(x.first)
	return x, nil
}

func (x *Explorer) confirm() *baseline {
	awaitNextSecond()
	clean := slices.Clone(x.clean)
	for range laterCleanRuns {
		if run := x.run(Plan{}); run.err == nil && len(run.checkpoints) == len(clean[0].checkpoints) {
			clean = append(clean, run)
		}
	}
	return newBaseline(clean)
}

// awaitNextSecond lets a value that is made from the time, in seconds, come out differently.
func awaitNextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// Parallel reports whether runs cannot see each other's objects.
func (x *Explorer) Parallel() bool { return !x.clean[0].shared }

// Notes tell what is no fault, but is checked less than the test may expect.
func (x *Explorer) Notes() []string { return slices.Concat(x.planned.notes, x.first.maskNotes()) }

// Plans returns every plan, by step. Their names are the same each time, as far as the controller does the same.
func (x *Explorer) Plans() []Plan { return slices.Clone(x.planned.plans) }

// Try runs a plan. Its error is the report of what went wrong. disturbed is false if the
// controller took another way than in the clean runs and never came to the disturbance, or if a step could not do without it.
func (x *Explorer) Try(plan Plan) (disturbed bool, err error) {
	run := x.run(plan)
	if x.first.strayed(run) {
		return false, nil
	}
	found := x.first.judge(run)
	if found != nil {
		found = x.confirmed().judge(run)
	}
	if found == nil && run.err != nil {
		found = run.failure()
	}
	if found != nil {
		err = errors.New(run.report(plan.story, found))
	}
	return !run.undisturbed, err
}

func (x *Explorer) run(plan Plan) *Run {
	run := newRun(x.config, plan)
	log, err := x.config.Launch(run, run.play)
	run.log, run.err = log, errors.Join(run.err, err)
	x.mu.Lock()
	defer x.mu.Unlock()
	run.locked(func() { x.unmatched = slices.DeleteFunc(x.unmatched, run.hasHad) })
	return run
}

// Unmatched returns what is ignored, and no run has had so far.
func (x *Explorer) Unmatched() []Ignored {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.unmatched)
}
