package queue

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

func seconds(failures int) time.Duration { return time.Duration(failures) * time.Second }

// TestOrderAndExclusion drives the queue and a plain model of it with the same
// random operations.
func TestOrderAndExclusion(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		q := New[int](seconds)
		var lanes [2][]int
		running, again := []int{}, map[int]Lane{}
		passedOver := 0
		add := func(key int, lane Lane) {
			switch previous, dirty := again[key]; {
			case slices.Contains(running, key):
				if !dirty || lane < previous {
					again[key] = lane
				}
			case slices.Contains(lanes[Fresh], key), lane == Backlog && slices.Contains(lanes[Backlog], key):
			default:
				lanes[Backlog] = slices.DeleteFunc(lanes[Backlog], func(other int) bool { return other == key })
				lanes[lane] = append(lanes[lane], key)
			}
		}
		for step := 0; step < 500 || len(running)+len(lanes[Fresh])+len(lanes[Backlog]) > 0; step++ {
			switch op := random.IntN(4); {
			case op < 2 && step < 500:
				key, lane := random.IntN(40), Lane(random.IntN(4)/3)
				q.Add(key, lane, Cause{})
				add(key, lane)
			case op == 2 && len(lanes[Fresh])+len(lanes[Backlog]) > 0:
				lane := Fresh
				if len(lanes[Backlog]) > 0 && (len(lanes[Fresh]) == 0 || passedOver == Share-1) {
					lane = Backlog
				}
				if passedOver++; lane == Backlog || len(lanes[Backlog]) == 0 {
					passedOver = 0
				}
				key, _ := q.Get()
				if slices.Contains(running, key) || key != lanes[lane][0] {
					t.Fatalf("seed %d, step %d: got %d, with lanes %v and %v running", seed, step, key, lanes, running)
				}
				lanes[lane], running = lanes[lane][1:], append(running, key)
			case op == 3 && len(running) > 0:
				i := random.IntN(len(running))
				key := running[i]
				running = slices.Delete(running, i, i+1)
				q.Turn(key).Next.Action = retry.Forget
				q.Done(key)
				if lane, dirty := again[key]; dirty {
					delete(again, key)
					add(key, lane)
				}
			}
		}
		if q.Len() != 0 {
			t.Fatalf("seed %d: %d keys are left", seed, q.Len())
		}
	}
}

// TestG1UnderConcurrency checks, with timers in play, that no key runs twice at
// once and that every Add is followed by a reconcile.
func TestG1UnderConcurrency(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			q := New[int](seconds)
			var inside, wanted [10]atomic.Bool
			var workers sync.WaitGroup
			for worker := range uint64(6) {
				random := rand.New(rand.NewPCG(seed, worker+1))
				workers.Go(func() {
					for key, ok := q.Get(); ok; key, ok = q.Get() {
						if inside[key].Swap(true) {
							t.Errorf("seed %d: key %d runs twice", seed, key)
						}
						wanted[key].Store(false)
						time.Sleep(time.Duration(random.IntN(3)) * time.Second)
						q.Turn(key).Next = retry.Step{Action: retry.Action(random.IntN(4)), Delay: time.Second}
						inside[key].Store(false)
						q.Done(key)
					}
				})
			}
			random := rand.New(rand.NewPCG(seed, 0))
			for range 300 {
				key, lane := random.IntN(len(inside)), Lane(random.IntN(2))
				if lane == Fresh {
					wanted[key].Store(true)
				}
				q.Add(key, lane, Cause{})
				time.Sleep(time.Duration(random.IntN(2)) * time.Second)
			}
			time.Sleep(time.Hour)
			q.Close()
			workers.Wait()
			for key := range wanted {
				if wanted[key].Load() {
					t.Errorf("seed %d: key %d lost its reconcile", seed, key)
				}
			}
		})
	}
}

func TestG10AFreshKeyPassesALongBacklog(t *testing.T) {
	q := New[int](seconds)
	for key := range 20_000 {
		q.Add(key, Backlog, Cause{Type: "start"})
	}
	for _, fresh := range []int{-1, 19_999} {
		q.Add(fresh, Fresh, Cause{Type: "changed"})
		if key, _ := q.Get(); key != fresh || q.Turn(key).Causes[0].Type != "changed" {
			t.Errorf("got %d, want %d", key, fresh)
		}
	}
}

func TestG9Schedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New[int](seconds)
		q.Add(1, Fresh, Cause{})
		q.Get()
		for i, step := range []struct {
			next      retry.Step
			meanwhile func()
			want      time.Duration
		}{
			{next: retry.Step{Action: retry.Backoff}, want: time.Second},
			{next: retry.Step{Action: retry.Backoff}, want: 2 * time.Second, meanwhile: func() { q.Add(1, Backlog, Cause{Type: "a resync respects the backoff"}) }},
			{next: retry.Step{Action: retry.Backoff}, want: 0, meanwhile: func() { q.Add(1, Fresh, Cause{Type: "a change does not"}) }},
			{next: retry.Step{Action: retry.Backoff}, want: 4 * time.Second},
			{next: retry.Step{Action: retry.Backoff, Delay: 2 * time.Second}, want: 2 * time.Second},
			{next: retry.Step{Action: retry.Backoff, Waiting: true}, want: 5 * time.Second},
			{next: retry.Step{Action: retry.Backoff, Waiting: true}, want: 6 * time.Second},
			{next: retry.Step{Action: retry.Backoff}, want: time.Second},
			{next: retry.Step{Action: retry.Backoff, Waiting: true}, want: 8 * time.Second},
			{next: retry.Step{Action: retry.After, Delay: time.Minute}, want: time.Minute},
			{next: retry.Step{Action: retry.Backoff}, want: time.Second},
			{next: retry.Step{Action: retry.After, Delay: time.Minute}, want: 0, meanwhile: func() { q.Add(1, Fresh, Cause{Type: "this replaces the timer"}) }},
			{next: retry.Step{Action: retry.Park}, want: time.Hour, meanwhile: func() {
				q.Add(1, Backlog, Cause{Type: "resync"})
				time.AfterFunc(time.Hour, func() { q.Add(1, Fresh, Cause{Type: "changed"}) })
			}},
		} {
			q.Turn(1).Next = step.next
			q.Done(1)
			if step.meanwhile != nil {
				step.meanwhile()
			}
			start := time.Now()
			if q.Get(); time.Since(start) != step.want {
				t.Errorf("step %d: the key came back after %v, want %v", i, time.Since(start), step.want)
			}
		}
	})
}

func TestG11AShutdownStartsTheBackoffAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New[int](seconds)
		fail := func() time.Duration {
			q.Turn(1).Next = retry.Step{Action: retry.Backoff}
			q.Done(1)
			start := time.Now()
			q.Get()
			return time.Since(start)
		}
		q.Add(1, Fresh, Cause{})
		q.Get()
		for range 60 {
			fail()
		}
		q.Drain(false, func(int) bool { return true })
		if got := fail(); got != time.Second {
			t.Errorf("the key came back after %v", got)
		}
	})
}

func TestAKeyKeepsAllItsCauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New[int](seconds)
		turn := func(what string, want ...Cause) {
			t.Helper()
			q.Get()
			if got := q.Turn(1).Causes; !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", what, got, want)
			}
		}
		resync, updated := Cause{Type: Resync}, Cause{Type: Updated}
		child := Cause{Type: Deleted, Kind: "Pod", Key: types.NamespacedName{Name: "a"}}

		q.Add(1, Backlog, resync)
		q.Add(1, Fresh, updated)
		q.Add(1, Fresh, child)
		q.Add(1, Fresh, updated)
		turn("while queued", updated, resync, child)

		q.Add(1, Fresh, child)
		q.Add(1, Backlog, resync)
		q.Done(1)
		turn("while running", child, resync)

		q.Add(1, Backlog, resync)
		q.Done(1)
		turn("after a backoff", Cause{Type: Retry})

		q.Done(1)
		q.Add(1, Fresh, updated)
		turn("ahead of a backoff", updated)

		var many []Cause
		for i := range 1000 {
			child.Key.Name = strconv.Itoa(i)
			many = append(many, child)
			q.Add(1, Fresh, child)
		}
		q.Add(1, Fresh, updated)
		q.Done(1)
		turn("too many to name", append(many[:MaxNamed], Cause{Type: Deleted, Kind: "Pod"}, updated)...)
	})
}
