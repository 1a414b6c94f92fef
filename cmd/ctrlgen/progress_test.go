package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsOnlyOnLongRuns(t *testing.T) {
	for duration, want := range map[time.Duration]string{
		400 * time.Millisecond: "",
		650 * time.Millisecond: eraseLine + "loading (0.5s)" + eraseLine + "loading (0.6s)" + eraseLine,
	} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			p := drawProgress(&terminal)
			p.set("loading")
			time.Sleep(duration)
			p.stop()
			if got := terminal.String(); got != want {
				t.Errorf("after %v: got %q, want %q", duration, got, want)
			}
		})
	}
}
