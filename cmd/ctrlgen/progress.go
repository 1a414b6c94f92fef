package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// progress keeps one line of a terminal up to date, once a run has gone on for long enough to wonder about.
type progress struct {
	activity atomic.Value
	done     chan struct{}
	drawing  sync.WaitGroup
}

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// startProgress draws nothing unless w is a terminal.
func startProgress(w io.Writer) *progress {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		w = io.Discard
	}
	return drawProgress(w)
}

func drawProgress(w io.Writer) *progress {
	p := &progress{done: make(chan struct{})}
	p.set("reading the project")
	start := time.Now()
	p.drawing.Go(func() {
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-time.After(wait):
				fmt.Fprintf(w, "%s%s (%.1fs)", eraseLine, p.activity.Load(), time.Since(start).Seconds())
			case <-p.done:
				if wait != progressDelay {
					fmt.Fprint(w, eraseLine)
				}
				return
			}
		}
	})
	return p
}

func (p *progress) set(activity string) { p.activity.Store(activity) }

// stop erases the line.
func (p *progress) stop() {
	close(p.done)
	p.drawing.Wait()
}
