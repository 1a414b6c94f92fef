package testcluster

import (
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen.
const Patience = 2 * time.Minute

// Eventually calls check until it returns nil, and fails the test with its last
// error once Patience has run out.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still after %v: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Receive returns the next value of ch, or fails the test once Patience has run out.
func Receive[T any](t testing.TB, ch <-chan T, what string) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(Patience):
		t.Fatalf("waited %v for %s", Patience, what)
		panic("unreachable")
	}
}
