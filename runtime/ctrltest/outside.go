package ctrltest

import "github.com/ctrlgen/ctrlgen/runtime/internal/explore"

// Outside is the state of a fake of an outside system, such as a DNS provider: a value for each resource, by
// its ID. It outlasts the controller's restarts. [Explore] disturbs its calls, and compares its resources.
// Its methods may be called from any goroutine.
type Outside struct {
	system *explore.System

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Outside returns the system of that name, which is empty at first. Each run of [Explore] has its own.
func (e *Env) Outside(name string) *Outside {
	e.outsideMu.Lock()
	defer e.outsideMu.Unlock()
	if e.outside[name] == nil {
		system := explore.NewSystem(name)
		if e.exploring != nil {
			e.exploring.Join(system)
		}
		if e.outside == nil {
			e.outside = map[string]*Outside{}
		}
		e.outside[name] = &Outside{system: system}
	}
	return e.outside[name]
}

// Write makes a call that may change the resources, and returns do's error. call names it in subtests, and so
// holds nothing random. Explore makes it fail before or after do, and crashes the controller there.
// do must not call the same system.
func (o *Outside) Write(call string, do func(resources map[string]string) error) error {
	return o.system.Call(call, true, do)
}

// Read is Write for a call that changes nothing. Explore makes it fail.
func (o *Outside) Read(call string, do func(resources map[string]string) error) error {
	return o.system.Call(call, false, do)
}

// Observe is for a system that cannot be called through Write and Read, such as a folder. Explore compares what
// resources returns whenever the controller is at rest, and disturbs no call. A later function replaces this one.
// A system that is observed has no Write or Read: using both ways is an error.
func (o *Outside) Observe(resources func() map[string]string) { o.system.Observe(resources) }
