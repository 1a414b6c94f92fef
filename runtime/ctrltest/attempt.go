package ctrltest

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// attempt runs do and its cleanups like a subtest, but returns their failures and does not fail t.
func attempt(t testing.TB, do func(testing.TB)) error {
	a := &trial{TB: t}
	a.call(func() { do(a) })
	for _, cleanup := range slices.Backward(a.cleanups) {
		a.call(cleanup)
	}
	return a.err
}

// trial has the methods of a test that an Env uses.
type trial struct {
	testing.TB
	cleanups []func()
	err      error
}

func (a *trial) call(do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false
		defer func() {
			if cause := recover(); cause != nil {
				a.Errorf("panic: %v\n%s", cause, debug.Stack())
			} else if !returned && a.err == nil {
				a.Errorf("a step has ended its goroutine: fail with env.Fatalf, not through the test")
			}
		}()
		do()
		returned = true
	}()
	<-done
}

func (a *trial) Cleanup(cleanup func()) { a.cleanups = append(a.cleanups, cleanup) }

func (a *trial) Failed() bool { return a.err != nil }

func (a *trial) Errorf(format string, args ...any) {
	a.err = errors.Join(a.err, errors.New(strings.TrimPrefix(fmt.Sprintf(format, args...), "ctrltest: ")))
}

func (a *trial) Fatalf(format string, args ...any) {
	a.Errorf(format, args...)
	runtime.Goexit()
}

func (a *trial) Fatal(args ...any) { a.Fatalf("%s", fmt.Sprint(args...)) }
