package explore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
)

// Run does the steps once, with at most one disturbance.
type Run struct {
	config Config
	plan   Plan
	host   Host
	// reader is the ledger's client, whose requests are not noted.
	reader dynamic.Interface

	// recording orders the reads that follow writes.
	recording sync.Mutex

	mu sync.Mutex
	ledger
	step    int
	process *probe.Group // nil while there is none
	// working is set while the controller may reconcile, crashed until its process is replaced,
	// and ended once the host cleans up.
	working, crashed, ended bool
	// busy counts the controller's reconciles and writes that are under way.
	busy int
	// behind holds the resources whose caches may not have seen the last write.
	behind map[schema.GroupResource]bool
	held   *hold
	// reconciles counts each key's reconciles since the controller was last let work, and failing has its last error.
	reconciles map[reconciledKey]int
	failing    map[reconciledKey]string
	// fatal is the first fault that showed on one of the controller's goroutines.
	fatal   error
	ensured map[types.UID]bool
	systems map[string]*System

	// lift ends the disturbance, because a step needs the controller. It is nil if there is none to end.
	lift func()
	// staysDown is set while a process that crashes is not to be replaced.
	staysDown bool

	// The rest is what the run has shown.
	cached, reconciled map[schema.GroupResource]bool
	// shared is set if other runs could see its objects, or it theirs.
	shared      bool
	traces      []trace // one for each step
	history     []event
	checkpoints []checkpoint
	undisturbed bool
	log         string
	err         error
}

// trace is what happened during one step.
type trace struct {
	calls  []call
	counts map[string]int
	// written holds the resources that anybody wrote, and byTest the test's writes.
	written map[schema.GroupResource]bool
	byTest  []testWrite
	// outside holds the test's changes to outside systems.
	outside []testWrite
	// read is set if the step has read or waited at all, and waitsFirst if it needed the controller before it wrote anything.
	read, waitsFirst bool
	// A peek is a read while a disturbance still holds the controller back. peeking is set if the step has not waited since.
	peeked, peeking bool
	// done is set if it came to its end.
	done bool
}

func (t trace) wrote() bool { return len(t.byTest)+len(t.outside) > 0 }

// testWrite is one write of the test.
type testWrite struct {
	record *record
	// what is the verb and the resource. sets has the name, and the new value of each field that it changed.
	what string
	sets fields
	// statusByTest is set for the status of one of the controller's objects: a cluster's part.
	statusByTest bool
	deletes      bool
}

// checkpoint is the state after a step, once all is at rest.
type checkpoint struct {
	step    int
	state   state
	failing map[string]string
	// events is the length of the history by then.
	events int
}

func newRun(config Config, plan Plan) *Run {
	r := &Run{
		config: config, plan: plan, undisturbed: plan.fault != none,
		ledger: newLedger(config.Ignored),
		behind: map[schema.GroupResource]bool{}, cached: map[schema.GroupResource]bool{}, reconciled: map[schema.GroupResource]bool{},
		reconciles: map[reconciledKey]int{}, failing: map[reconciledKey]string{},
		ensured: map[types.UID]bool{}, systems: map[string]*System{},
		traces: make([]trace, len(config.Steps)+1),
	}
	for i := range r.traces {
		r.traces[i] = trace{counts: map[string]int{}, written: map[schema.GroupResource]bool{}}
	}
	return r
}

// Connect gives the run its namespace, and an administrator's client that does not go through it.
func (r *Run) Connect(namespace string, reader dynamic.Interface) {
	r.namespace, r.reader = namespace, reader
}

// Clean reports whether the run has no disturbance.
func (r *Run) Clean() bool { return r.plan.Name == "" }

// Share notes that the run would disturb others, so that they take turns.
func (r *Run) Share() { r.locked(func() { r.shared = true }) }

func (r *Run) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *Run) stepName(step int) string {
	if step == len(r.config.Steps) {
		return LastStep
	}
	return r.config.Steps[step].Name
}

func (r *Run) play(host Host) {
	r.host = host
	defer func() {
		r.release()
		host.Kill()
		r.locked(func() { r.ended = true })
	}()
	host.Start()
	r.err = r.Settle()
	if r.err != nil {
		return
	}
	for step := 0; step < len(r.traces); step = r.step + 1 {
		r.enter(step)
		planned := r.plan.play != nil && step == r.plan.step
		if planned {
			r.err = r.plan.play(r)
		} else {
			r.err = r.playPlainly()
		}
		if r.err != nil {
			return
		}
		r.checkpoint()
		if planned && r.plan.rigor == stateOnly {
			return
		}
	}
}

func (r *Run) enter(step int) { r.locked(func() { r.step = step }) }

func (r *Run) playPlainly() error {
	if err := r.do(); err != nil {
		return err
	}
	return r.Settle()
}

// do does the present step, while the controller is paused.
func (r *Run) do() error {
	r.locked(func() { r.history = append(r.history, event{text: "step " + strconv.Quote(r.stepName(r.step))}) })
	if r.step < len(r.config.Steps) {
		r.host.Do(r.step)
		r.observe(theTest)
		r.locked(func() { r.traces[r.step].done = true })
		if r.Clean() && r.process == nil {
			return errors.New("it leaves the controller stopped: call Restart in the step that calls Stop")
		}
		return nil
	}
	// One at a time and the newest first, since a finalizer may need what was there before its object.
	deleted := false
	for _, rec := range slices.Backward(r.liveRecords()) {
		if !rec.byTest || rec.found || !r.reconciled[rec.groupResource()] {
			continue
		}
		if deleted {
			if err := r.Await(); err != nil {
				return err
			}
		}
		if err := r.delete(theTest, rec); err != nil {
			return err
		}
		deleted = true
	}
	r.locked(func() { r.traces[r.step].done = true })
	return nil
}

func (r *Run) endDisturbance() {
	if lift := r.lift; lift != nil {
		r.lift = nil
		lift()
	}
}

func (r *Run) checkpoint() {
	r.locked(func() {
		failing, names := map[string]string{}, r.names()
		for key, text := range r.failing {
			if r.stillFails(key) {
				failing[names.Replace(r.describe(key))] = text
			}
		}
		r.checkpoints = append(r.checkpoints, checkpoint{step: r.step, state: r.snapshot(), failing: failing, events: len(r.history)})
	})
}

// liveRecords returns copies of the records of the objects on the server, the oldest first.
func (r *Run) liveRecords() (live []record) {
	r.locked(func() {
		for _, rec := range r.records {
			if rec.live != nil {
				live = append(live, *rec)
			}
		}
	})
	return live
}

type actorKey struct{}

// as returns a context for the requests of an actor.
func (r *Run) as(who actor) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithValue(context.Background(), actorKey{}, who), r.config.Timeout)
}
