package queue

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/retry"
)

func TestAForecastIsWhatThenHappens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		q := New[string](func(failures int) time.Duration { return time.Duration(failures) * time.Second })
		defer q.Close()
		steps := []retry.Step{
			{}, {}, {Waiting: true}, {Delay: 2 * time.Second},
			{Action: retry.Forget}, {Action: retry.Park}, {Action: retry.After, Delay: time.Minute},
		}
		q.Add("a", Fresh, Cause{Type: Created})
		q.Get()
		for range 500 {
			if random.IntN(3) == 0 {
				q.Add("a", Lane(random.IntN(2)), Cause{Type: Updated})
			}
			next := steps[random.IntN(len(steps))]
			wait, returns := q.Forecast("a", next)
			q.Turn("a").Next = next
			q.Done("a")

			const never = time.Hour
			start := time.Now()
			wake := time.AfterFunc(never, func() { q.Add("a", Fresh, Cause{Type: Updated}) })
			q.Get()
			wake.Stop()
			if waited := time.Since(start); returns && waited != wait || !returns && waited != never {
				t.Fatalf("after %+v the forecast was %v, %v, and the key waited %v", next, wait, returns, waited)
			}
		}
	})
}

func TestKeysOutliveTheShrinkingOfTheQueue(t *testing.T) {
	q := New[int](func(int) time.Duration { return time.Hour })
	defer q.Close()
	const keys, parkEvery = 1000, 100
	for key := range keys {
		q.Add(key, Backlog, Cause{Type: Created})
	}
	full := reflect.ValueOf(q.entries).UnsafePointer()
	for range keys {
		key, _ := q.Get()
		q.Turn(key).Next = retry.Step{Action: retry.Forget}
		if key%parkEvery == 0 {
			q.Turn(key).Next = retry.Step{Action: retry.Park}
		}
		q.Done(key)
	}
	if q.Len() != keys/parkEvery {
		t.Errorf("%d keys are left", q.Len())
	}
	if reflect.ValueOf(q.entries).UnsafePointer() == full {
		t.Error("the queue keeps the map that has held all keys")
	}
}
