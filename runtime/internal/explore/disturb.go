package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// extraReconciles is so many because a map with two keys keeps its order seven times in eight.
const extraReconciles = 50

// These are the ways in which plans play a step.

func (r *Run) reconcileAgain() error {
	if err := r.playPlainly(); err != nil {
		return err
	}
	awaitNextSecond()
	r.tell("every object is reconciled again")
	for range extraReconciles {
		if err := r.writesNothing("a reconcile with nothing changed", r.resync); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) restartAfter() error {
	if err := r.playPlainly(); err != nil {
		return err
	}
	awaitNextSecond()
	return r.writesNothing("a new process", func() error {
		if err := r.restart(); err != nil {
			return err
		}
		return r.Settle()
	})
}

func (r *Run) writesNothing(who string, do func() error) error {
	var from int
	r.locked(func() { from = len(r.history) })
	if err := do(); err != nil {
		return err
	}
	var writes []string
	r.locked(func() {
		for _, e := range r.history[from:] {
			if e.by == theController && e.counts {
				writes = append(writes, e.text)
			}
		}
	})
	if len(writes) > 0 {
		return fmt.Errorf("%s should write nothing, and did: %s", who, strings.Join(writes, "; "))
	}
	return nil
}

func (r *Run) doWhileDown() error {
	r.tell("the process ends")
	if err := r.kill(); err != nil {
		return err
	}
	r.lift = r.start
	if err := r.do(); err != nil {
		return err
	}
	r.endDisturbance()
	return r.Settle()
}

// stayDown plays a step in which the process crashes, and starts no other until the next step is done.
// A step that waits for the controller gets its new process at once.
func (r *Run) stayDown(b *baseline) error {
	if err := r.do(); err != nil {
		return err
	}
	r.staysDown = true
	err := r.Settle()
	r.staysDown = false
	if err != nil || r.lift == nil {
		return err
	}
	r.enter(r.step + 1)
	if err := r.do(); err != nil {
		return err
	}
	return r.catchUp(b)
}

// catchUp ends a disturbance in which the controller has missed a state.
func (r *Run) catchUp(b *baseline) error {
	r.endDisturbance()
	if err := r.Settle(); err != nil {
		return err
	}
	return r.replayStatuses(b)
}

// doTogether does the steps up to last with no reconcile between them, unless one waits for the controller.
// Those that only report on its children, as a cluster does, are put off until the end.
func (r *Run) doTogether(b *baseline, last int) error {
	end := b.reference.checkpoints[last].state
	putOff := func(w testWrite) bool {
		for _, o := range end {
			if o.id == w.record.id {
				return w.statusByTest && o.exists() && o.statusByTest
			}
		}
		return false
	}
	r.tell("the controller is paused")
	r.lift = func() { r.tell("the controller goes on") }
	for step := r.step; step <= last; step++ {
		r.enter(step)
		t := b.reference.traces[step]
		doesMore := len(t.outside) > 0 || slices.ContainsFunc(t.byTest, func(w testWrite) bool { return !putOff(w) })
		if t.wrote() && !doesMore {
			continue
		}
		if err := r.do(); err != nil {
			return err
		}
	}
	return r.catchUp(b)
}

// doWhileStale does the steps up to last while a cache is held back, and reconciles once more before it catches up.
func (r *Run) doWhileStale(resource schema.GroupResource, last int) error {
	r.hold(resource)
	for step := r.step; step <= last; step++ {
		r.enter(step)
		if err := r.playPlainly(); err != nil {
			return err
		}
	}
	if err := r.resync(); err != nil {
		return err
	}
	r.endDisturbance()
	return r.Settle()
}

// find returns the present record of one of the reference's objects.
func (r *Run) find(b *baseline, i id) (record, error) {
	var got state
	r.locked(func() { got = r.snapshot() })
	paired, _ := b.pair(b.reference.checkpoints[r.step].state, got)
	if paired[i] == nil {
		return record{}, errors.New(i.String() + " is missing")
	}
	return paired[i].record, nil
}

// recover lets the controller deal with somebody's change of an object. Of a kind that it does not watch, it learns at a resync.
func (r *Run) recover(b *baseline, i id) error {
	settle := r.Settle
	if !r.cached[i.kind] {
		settle = r.resync
	}
	if err := settle(); err != nil {
		return err
	}
	return r.replayStatuses(b)
}

// playAndDelete plays the step, and then has somebody delete an object. It returns that as it was.
func (r *Run) playAndDelete(b *baseline, i id) (record, error) {
	if err := r.playPlainly(); err != nil {
		return record{}, err
	}
	rec, err := r.find(b, i)
	if err != nil {
		return record{}, err
	}
	return rec, r.delete(theMeddler, rec)
}

func (r *Run) deleteChild(b *baseline, i id) error {
	if _, err := r.playAndDelete(b, i); err != nil {
		return err
	}
	return r.recover(b, i)
}

func (r *Run) recreate(b *baseline, i id) error {
	rec, err := r.playAndDelete(b, i)
	if err != nil {
		return err
	}
	create := func() error {
		ctx, cancel := r.as(theMeddler)
		defer cancel()
		_, err := r.host.Client.Resource(rec.resource).Namespace(rec.namespace).Create(ctx, rec.original, metav1.CreateOptions{})
		return err
	}
	err = create()
	if apierrors.IsAlreadyExists(err) { // a finalizer holds it
		if err := r.Settle(); err != nil {
			return err
		}
		err = create()
	}
	if err != nil {
		return fmt.Errorf("creating %s again: %w", i, err)
	}
	return r.recover(b, i)
}
