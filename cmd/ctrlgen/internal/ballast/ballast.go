// Package ballast puts off garbage collection while the heap is small. Importing it is enough.
//
// Generation makes much short-lived garbage beside little live data. The ballast counts as live, but is never touched
// and so takes no memory. Unlike a higher GOGC, it adds the same amount to a large run as to a small one.
//
// It is a package of its own so that it is initialized before the Kubernetes libraries, which would else start several collections.
package ballast

import "os"

// Memory is the ballast. It is nil if the user has tuned the collector.
var Memory = allocate()

func allocate() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 64<<20)
}
