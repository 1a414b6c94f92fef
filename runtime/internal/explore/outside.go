package explore

import (
	"fmt"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// valuePath is the one field of an outside resource, besides its name.
const valuePath = ".value"

// System holds the resources of an outside system, for one run.
type System struct {
	run  *Run // nil in a test that does not explore
	kind schema.GroupResource

	mu        sync.Mutex
	resources map[string]string
	// source, if set, has the resources instead.
	source func() map[string]string
	called bool
}

// NewSystem returns a system that belongs to no run, and so is never disturbed.
func NewSystem(name string) *System {
	return &System{kind: schema.GroupResource{Group: outsideGroup, Resource: name}, resources: map[string]string{}}
}

// Join makes a system's calls points of disturbance, and its resources part of the state.
func (r *Run) Join(s *System) {
	s.run = r
	r.locked(func() { r.systems[s.kind.Resource] = s })
}

// Observe takes the resources from source whenever all is at rest.
func (s *System) Observe(source func() map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.source = source
	_ = s.checkUse() // the run has it, and so will the next call
}

// checkUse fails a system that is both called and observed: each way would record the other's resources as gone. It is locked.
func (s *System) checkUse() error {
	if !s.called || s.source == nil {
		return nil
	}
	err := fmt.Errorf("the outside system %q is used with Observe, and also with Read or Write: give it two names", s.kind.Resource)
	if s.run != nil {
		s.run.locked(func() { s.run.fail(err) })
	}
	return err
}

// Call runs do, unless a fault comes first. What do changes is kept only if the call writes.
func (s *System) Call(name string, writes bool, do func(map[string]string) error) error {
	what, by, f := s.kind.Resource+" "+name, s.caller(), none
	if by == theController {
		faults := readFaults
		if writes {
			faults = createFaults
		}
		f = s.run.meet(what, "", call{faults: faults, changesOutside: writes})
	}
	switch f {
	case crashBefore:
		return errCrashed
	case failure:
		return errFailure
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.called = true
	if err := s.checkUse(); err != nil {
		return err
	}
	if !writes {
		return do(maps.Clone(s.resources))
	}
	err := do(s.resources)
	if s.run == nil {
		return err
	}
	s.run.noteOutside(s.kind, what+":", by, s.resources)
	if lost := s.run.outcome(f); lost != nil {
		return lost
	}
	return err
}

// caller relies on the controller being paused while a step runs.
func (s *System) caller() actor {
	by := theTest
	if r := s.run; r != nil {
		r.locked(func() {
			if r.working || r.crashed {
				by = theController
			}
		})
	}
	return by
}

// observe records the systems that have a source.
func (r *Run) observe(by actor) {
	var systems map[string]*System
	r.locked(func() { systems = maps.Clone(r.systems) })
	for _, name := range sortedKeys(systems) {
		s := systems[name]
		s.mu.Lock()
		source := s.source
		s.mu.Unlock()
		if source != nil {
			r.noteOutside(s.kind, name, by, source())
		}
	}
}

// noteOutside records how a system's resources have changed. A call that changes none is no write.
func (r *Run) noteOutside(kind schema.GroupResource, what string, by actor, resources map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range sortedKeys(resources) {
		r.recordOf(id{kind, name})
	}
	for _, rec := range r.records {
		var now fields
		if value, ok := resources[rec.id.name]; ok {
			now = fields{namePath: rec.id.name, valuePath: value}
		}
		if rec.id.kind == kind && !maps.Equal(now, rec.fields) {
			e := r.change(rec, by, now, rec.fields == nil)
			e.text = what + " " + rec.id.name + e.text
			r.history = append(r.history, e)
			if by == theTest {
				t, names := &r.traces[r.step], r.names()
				sets := fields{namePath: names.Replace(rec.id.name), valuePath: timeless(names.Replace(now[valuePath]))}
				t.outside = append(t.outside, testWrite{record: rec, what: kind.Resource, sets: sets})
			}
		}
	}
}
