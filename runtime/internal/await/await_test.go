package await

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWithin(t *testing.T) {
	for name, c := range map[string]struct {
		work, abort, waited time.Duration
		done                bool
	}{
		"the work ends":     {work: time.Second, abort: time.Hour, waited: time.Second, done: true},
		"the time runs out": {work: time.Hour, abort: time.Hour, waited: time.Minute},
		"it is aborted":     {work: time.Hour, abort: time.Second, waited: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			var group sync.WaitGroup
			group.Go(func() { time.Sleep(c.work) })
			defer group.Wait()
			abort := make(chan struct{})
			time.AfterFunc(c.abort, func() { close(abort) })

			start := time.Now()
			done := Within(time.Minute, Group(&group), abort)
			if done != c.done || time.Since(start) != c.waited {
				t.Errorf("%s: got %t after %v, want %t after %v", name, done, time.Since(start), c.done, c.waited)
			}
		})
	}
}
