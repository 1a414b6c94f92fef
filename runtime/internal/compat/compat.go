// Package compat stands in for what the standard library has gained since Go 1.24, with which the runtime must build.
// For new(value) there is ptr.To.
package compat

import (
	"errors"
	"sync"
)

// WaitGroup is a [sync.WaitGroup] that can start its goroutines.
type WaitGroup struct{ sync.WaitGroup }

// Go runs f on a goroutine that Wait waits for.
func (g *WaitGroup) Go(f func()) {
	g.Add(1)
	go func() {
		defer g.Done()
		f()
	}()
}

// AsType returns the first error in err's tree that is an E.
func AsType[E error](err error) (found E, ok bool) {
	ok = errors.As(err, &found)
	return found, ok
}
