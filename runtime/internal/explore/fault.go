package explore

import (
	"errors"
	"strings"
)

// A fault is what becomes of one call of the controller.
type fault int

const (
	none fault = iota
	crashBefore
	crashAfter
	lostReply
	conflict
	failure
)

var (
	errCrashed   = errors.New("explore: the process has crashed")
	errLostReply = errors.New("explore: the reply was lost")
	errFailure   = errors.New("explore: the call has failed")
)

// A point is the nth call with some label during a step.
type point struct {
	label string
	nth   int
}

// A call is a request of the controller, or a call of an outside system.
type call struct {
	// named has the object's name in its label. unnamed counts the calls for all objects together.
	named, unnamed point
	// faults are those that it can meet.
	faults []fault
	// changesOutside is set for a write to an outside system.
	changesOutside bool
}

var (
	readFaults   = []fault{failure}
	createFaults = []fault{crashBefore, crashAfter, lostReply, failure}
	changeFaults = []fault{crashBefore, crashAfter, lostReply, conflict, failure}
)

// meet notes a call that is about to be made, and returns its fault. To a crashed process that is always crashBefore.
func (r *Run) meet(what, name string, c call) fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.crashed {
		return crashBefore
	}
	t := &r.traces[r.step]
	count := func(label string) point {
		t.counts[label]++
		return point{label, t.counts[label]}
	}
	c.unnamed = count(what)
	c.named = c.unnamed
	if name != "" {
		c.named = count(what + " " + r.names().Replace(name))
	}
	t.calls = append(t.calls, c)
	if p := r.plan; !r.undisturbed || p.step != r.step || p.at != c.named && p.at != c.unnamed {
		return none
	}
	r.undisturbed = false
	r.progress++ // so the controller gets its retries, even if the fault comes in the last round
	label := strings.TrimSpace(what + " " + name)
	switch r.plan.fault {
	case crashBefore:
		r.crash("before " + label)
	case conflict:
		r.note(label + " meets a conflict")
	case failure:
		r.note(label + " fails")
	}
	return r.plan.fault
}

// outcome returns the error with which a fault ends a call that has taken effect, or nil.
func (r *Run) outcome(f fault) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch f {
	case crashAfter:
		r.crash("before it has the reply")
		return errCrashed
	case lostReply:
		r.note("the reply is lost")
		return errLostReply
	default:
		return nil
	}
}

// crash cuts the process off from the server and from outside systems. The run is locked.
func (r *Run) crash(when string) {
	r.crashed = true
	r.pause(true)
	r.note("the process crashes " + when)
}
