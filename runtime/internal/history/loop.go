package history

import (
	"slices"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
)

// An object is in a loop if, LoopCount times within LoopWindow, the same change starts a reconcile that provokes it again.
const (
	LoopCount  = 20
	LoopWindow = time.Minute
)

const maxTallies = 16

// loops looks for the loop of one object.
type loops struct {
	tallies []tally
	// found is the last loop, and lastRound is when there was last a round of any.
	found     *explanation.Loop
	lastRound time.Time
	// warned is set from a warning until there has been no round for LoopWindow.
	warned bool
}

// A tally counts the rounds of one change.
type tally struct {
	kind, name, path string
	since, last      time.Time
	count            int
}

// count takes in the rounds of one reconcile. It returns a loop only once, however long that lasts.
func (l *loops) count(rounds []round, now time.Time) *explanation.Loop {
	if len(rounds) == 0 {
		return nil
	}
	l.warned = l.warned && now.Sub(l.lastRound) <= LoopWindow
	l.lastRound = now
	if l.warned {
		return nil
	}
	l.tallies = slices.DeleteFunc(l.tallies, func(t tally) bool { return now.Sub(t.since) > LoopWindow })
	for _, r := range rounds {
		if l.tally(r, now) == LoopCount {
			found := r.Loop
			found.Time = now
			l.tallies, l.found, l.warned = nil, &found, true
			return l.found
		}
	}
	return nil
}

// tally counts a round once, and returns the count of its change.
func (l *loops) tally(r round, now time.Time) int {
	at := slices.IndexFunc(l.tallies, func(t tally) bool { return t.kind == r.Kind && t.name == r.Name && t.path == r.Field.Path })
	if at < 0 {
		fresh := tally{kind: r.Kind, name: r.Name, path: r.Field.Path, since: now}
		if len(l.tallies) < maxTallies {
			l.tallies = append(l.tallies, fresh)
		}
		// The last place is for newcomers, so that many fields at once cannot push each other out before any has counted.
		at = len(l.tallies) - 1
		l.tallies[at] = fresh
	}
	t := &l.tallies[at]
	if !t.last.Equal(r.provoked) {
		t.last, t.count = r.provoked, t.count+1
	}
	return t.count
}
