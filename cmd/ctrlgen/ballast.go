package main

import (
	"os"
	"runtime"
)

// tuneCollector puts off garbage collection while the heap is small, and returns the function that ends this.
// Generation makes much short-lived garbage beside little live data. The ballast counts as live, but is never touched
// and so takes no memory. Unlike a higher GOGC, it adds the same amount to a large run as to a small one.
func tuneCollector() (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	ballast := make([]byte, 64<<20)
	return func() { runtime.KeepAlive(ballast) }
}
