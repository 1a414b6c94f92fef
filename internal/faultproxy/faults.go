package faultproxy

import (
	"context"
	"slices"
	"time"
)

// Fault says what happens to a matching request, in the order of its fields.
type Fault struct {
	// Times is how many requests are affected. Default: all, until Remove.
	Times int
	// Before runs before the request goes on, and may block.
	Before func(Request)
	// Status, such as 429 or 500, is answered in place of asking the server. After, Delay and Drop then do not apply.
	Status int
	// Body is the body of that answer, as a proxy in the server's place would write it.
	// The default is a metav1.Status.
	Body string
	// AsEvent accepts a watch, and sends Status as its one event.
	AsEvent bool
	// After runs when the server has acted and before its reply goes on, and may block.
	After func(Request)
	// Delay holds the reply back.
	Delay time.Duration
	// Drop breaks the stream in place of passing the reply on.
	Drop bool
}

// Rule is an injected fault.
type Rule struct {
	proxy *Proxy
	match Match
	fault Fault
	hits  int
}

// Inject applies a fault to matching requests. Of several rules, the oldest that
// matches and is not used up applies.
func (p *Proxy) Inject(m Match, f Fault) *Rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	rule := &Rule{proxy: p, match: m, fault: f}
	p.rules = append(p.rules, rule)
	return rule
}

// Hits returns how many requests the rule has affected.
func (r *Rule) Hits() int {
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	return r.hits
}

// Remove ends the rule.
func (r *Rule) Remove() {
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	r.proxy.rules = without(r.proxy.rules, r)
}

func (p *Proxy) faultFor(r Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, rule := range p.rules {
		if rule.match.matches(r) {
			rule.hits++
			if rule.hits == rule.fault.Times {
				p.rules = without(p.rules, rule)
			}
			return rule.fault
		}
	}
	return Fault{}
}

// A barrier holds traffic back, for a while or until it is lifted.
type barrier struct {
	match     Match
	partition bool          // holds all requests and replies, not only watch events
	delay     time.Duration // 0: until lifted
	lifted    chan struct{}
}

// HoldWatches keeps back the events of matching watches, open or yet to be opened,
// until release. None is lost, unless Relist or CutWatches ends the watch first.
func (p *Proxy) HoldWatches(m Match) (release func()) { return p.raise(&barrier{match: m}) }

// DelayWatches makes the events of matching watches arrive d late, until stop.
func (p *Proxy) DelayWatches(m Match, d time.Duration) (stop func()) {
	return p.raise(&barrier{match: m, delay: max(d, 1)})
}

// Partition lets nothing pass in either direction until heal. As on a network that
// loses every packet, requests hang, and go on if their client has not given up.
func (p *Proxy) Partition() (heal func()) { return p.raise(&barrier{partition: true}) }

func (p *Proxy) raise(b *barrier) (lift func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.lifted = make(chan struct{})
	p.barriers = append(p.barriers, b)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if slices.Contains(p.barriers, b) {
			p.barriers = without(p.barriers, b)
			close(b.lifted)
		}
	}
}

// admit waits until no barrier holds back traffic of r, and reports false if ctx
// ends first. arrived is when a watch event came, and zero for anything else.
func (p *Proxy) admit(ctx context.Context, r Request, arrived time.Time) bool {
	for ctx.Err() == nil {
		b := p.barrierFor(r, arrived)
		if b == nil {
			return true
		}
		var due <-chan time.Time
		if b.delay > 0 {
			due = time.After(time.Until(arrived.Add(b.delay)))
		}
		select {
		case <-ctx.Done():
		case <-b.lifted:
		case <-due:
		}
	}
	return false
}

func (p *Proxy) barrierFor(r Request, arrived time.Time) *barrier {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.barriers {
		if b.partition || !arrived.IsZero() && b.match.matches(r) && (b.delay == 0 || time.Since(arrived) < b.delay) {
			return b
		}
	}
	return nil
}

// An openWatch is a watch that is being relayed.
type openWatch struct {
	request Request
	cut     context.CancelFunc
}

// CutWatches ends the matching open watches, and returns their number. Their
// clients can resume where they were.
func (p *Proxy) CutWatches(m Match) int { return p.cut(m, false) }

// Relist ends the matching open watches, and returns their number. The attempt to
// resume each is answered with 410 Expired, so that its client must list again.
func (p *Proxy) Relist(m Match) int { return p.cut(m, true) }

func (p *Proxy) cut(m Match, expire bool) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.watches {
		if m.matches(w.request) {
			if expire {
				p.expired[w.request.stream()]++
			}
			w.cut()
			delete(p.watches, w)
			n++
		}
	}
	return n
}

// Watches returns the number of matching open watches.
func (p *Proxy) Watches(m Match) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.watches {
		if m.matches(w.request) {
			n++
		}
	}
	return n
}

// expires reports whether r tries to resume a watch that Relist ended. A client
// that lists again unasked counts too.
func (p *Proxy) expires(r Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Verb != "watch" || p.expired[r.stream()] == 0 {
		return false
	}
	p.expired[r.stream()]--
	return !r.Streaming()
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
