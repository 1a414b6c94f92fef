package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

func TestResultsAreComparableAndOnlyDoneIsDone(t *testing.T) {
	type facts struct {
		text                              string
		done, waiting, stalled, unchanged bool
	}
	for result, want := range map[ctrl.Result]facts{
		{}:                                   {text: "done", done: true},
		ctrl.Done().WithReason("Kept", "ok"): {text: "done (Kept: ok)", done: true},
		ctrl.Waiting("Lost", "no disk"):      {text: "waiting (Lost: no disk)", waiting: true},
		ctrl.Stalled("Lost", "no disk"):      {text: "stalled (Lost: no disk)", stalled: true},
		ctrl.Unchanged():                     {text: "unchanged", unchanged: true},
		ctrl.Unchanged().After(time.Second):  {text: "unchanged, again after 1s", unchanged: true},
	} {
		if got := (facts{result.String(), result.IsDone(), result.IsWaiting(), result.IsStalled(), result.IsUnchanged()}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAReasonChangesNothingElseOfAnError(t *testing.T) {
	cause := errors.New("no quota")
	err := ctrl.WithReason("Quota", fmt.Errorf("making a disk: %w", ctrl.TerminalError(cause)))
	if !errors.Is(err, cause) || !ctrl.IsTerminal(err) || err.Error() != "making a disk: no quota" {
		t.Errorf("got %v", err)
	}
	if ctrl.IsTerminal(ctrl.WithReason("Quota", cause)) || ctrl.WithReason("Quota", nil) != nil {
		t.Error("a reason made an error terminal, or made one of nil")
	}
}

func TestG9StalledAndUnchangedAreRequeuedOnlyWithAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled, unchanged := ctrl.Stalled("Lost", ""), ctrl.Unchanged()
		want := map[ctrl.Result]int{stalled: 1, unchanged: 1, stalled.After(time.Hour): 3, unchanged.After(time.Hour): 3}
		queue, calls := workqueue.NewTyped[ctrl.Result](), map[ctrl.Result]int{}
		workers, cancel := start(t, queue, ctrl.Options{Workers: 1}, func(_ context.Context, key ctrl.Result) (ctrl.Result, error) {
			calls[key]++
			return key, nil
		})
		for key := range want {
			queue.Add(key)
		}
		time.Sleep(150 * time.Minute)
		cancel()
		if err := workers.Wait(); err != nil || !maps.Equal(calls, want) {
			t.Errorf("the calls are %v, and the error %v", calls, err)
		}
	})
}
