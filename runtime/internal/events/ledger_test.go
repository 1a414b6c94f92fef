package events

import (
	"strconv"
	"testing"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// simulation is a ledger with a clock, and a server that answers as it is told.
type simulation struct {
	*ledger
	now    time.Time
	answer result

	requests int
	// counts holds the count of each Event on the server, and objects how many Events each object has.
	counts  map[int64]int64
	objects map[string]int
}

func newSimulation() *simulation {
	return &simulation{ledger: newLedger(), now: time.Unix(1e9, 0), counts: map[int64]int64{}, objects: map[string]int{}}
}

func (s *simulation) record(eventType, object, note string) {
	s.add(Event{Key: kube.Key{Name: object}, Type: eventType, Reason: "Error", Note: note}, s.now)
}

// wait does what the sink would in that time.
func (s *simulation) wait(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); s.now = s.now.Add(time.Second) {
		if s.now.Truncate(sweepPeriod).Equal(s.now) {
			s.sweep(s.now)
		}
		for r, ok := s.next(s.now); ok; r, ok = s.next(s.now) {
			s.requests++
			switch {
			case s.answer != stored:
			case r.created:
				s.counts[r.serial] = r.count
			default:
				s.counts[r.serial] = 1
				s.objects[r.event.Key.Name]++
			}
			s.done(r, s.answer)
		}
	}
}

func (s *simulation) total() (n int64) {
	for _, count := range s.counts {
		n += count
	}
	return n
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAMassFailureIsBoundedAndLeavesNoObjectOut(t *testing.T) {
	for name, varies := range map[string]bool{"one text": false, "a text that varies": true} {
		t.Run(name, func(t *testing.T) {
			const objects, rounds, pause = 3000, 15, 20 * time.Second
			s := newSimulation()
			for round := range rounds {
				note := "failed"
				if varies {
					note += strconv.Itoa(round)
				}
				for object := range objects {
					s.record(Warning, strconv.Itoa(object), note)
				}
				s.wait(pause)
			}
			if limit := requestBurst + requestsPerSecond*int(rounds*pause/time.Second); s.requests > limit {
				t.Errorf("%d requests, want at most %d", s.requests, limit)
			}
			equal(t, "objects with an event", len(s.objects), objects)

			s.wait(time.Hour)
			if !varies {
				equal(t, "Events", len(s.counts), objects)
				equal(t, "failures counted", s.total(), objects*rounds)
			}
			equal(t, "state left over", len(s.series)+len(s.topics)+s.bySeen.Len(), 0)
		})
	}
}

func TestWarningsWhoseTextVariesShareEvents(t *testing.T) {
	const retries = 24
	s := newSimulation()
	for i := range retries {
		s.record(Warning, "a", "request "+strconv.Itoa(i))
		s.wait(time.Second)
	}
	equal(t, "Events at first", len(s.counts), noteBurst)
	for i := range retries {
		s.record(Warning, "a", "later request "+strconv.Itoa(i))
		s.wait(notePeriod / 2)
	}
	equal(t, "Events at last", len(s.counts), noteBurst+retries/2-1)
	equal(t, "failures counted", s.total(), 2*retries)
}

func TestNormalEventsWaitForNothing(t *testing.T) {
	s := newSimulation()
	for i := range 2 * requestBurst {
		s.record(Warning, strconv.Itoa(i), "failed")
		s.record(Normal, "a", "made "+strconv.Itoa(i))
	}
	s.wait(time.Second)
	equal(t, "normal Events", s.objects["a"], 2*requestBurst)
}

func TestOnlyAFailedRequestIsRepeated(t *testing.T) {
	for answer, want := range map[result]int{failed: 1, refused: 0, unwanted: 0} {
		s := newSimulation()
		s.answer = answer
		s.record(Warning, "a", "failed")
		s.wait(time.Second)
		s.answer = stored
		s.wait(sweepPeriod)
		equal(t, "Events after answer "+strconv.Itoa(int(answer)), s.objects["a"], want)
	}
}
