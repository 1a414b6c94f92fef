package diag

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Guard returns work with a panic, which upstream's libraries are fond of, turned into an error.
func Guard(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf(
					"internal error in %s: %v\nthis is a fault of ctrlgen; please report it with the input",
					panicSite(),
					p,
				)
			}
		}()
		return work()
	}
}

func panicSite() string {
	const ownFrames = 3 // runtime.Callers, this function and the deferred one
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s (line %d)", path.Base(frame.Function), frame.Line)
		}
	}
}
