package runtime

import (
	"cmp"
	"time"
)

// Backoff spaces out the retries of one key. Keys do not slow each other.
type Backoff struct {
	// Base is the delay after the first failure. It doubles with each further
	// one. The default is 10 milliseconds.
	Base time.Duration
	// Max caps the delay. The default is 5 minutes.
	Max time.Duration
}

// Delay returns the time to wait after a number of failures in a row.
func (b Backoff) Delay(failures int) time.Duration {
	delay := cmp.Or(max(b.Base, 0), 10*time.Millisecond)
	limit := cmp.Or(max(b.Max, 0), 5*time.Minute)
	for ; failures > 1; failures-- {
		if delay > limit/2 {
			return limit
		}
		delay *= 2
	}
	return min(delay, limit)
}
