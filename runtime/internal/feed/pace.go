package feed

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Periods are the long waits of a feed. Only tests change them.
type Periods struct {
	// Audit is how often a sample of the store is compared with the server.
	Audit time.Duration
	// Detach is how long an optional resource keeps its objects while it is not served.
	Detach time.Duration
	// Unready is how long a synced feed may be refused before it is no longer ready.
	Unready time.Duration
}

var defaultPeriods = Periods{Audit: 30 * time.Second, Detach: time.Minute, Unready: 10 * time.Second}

// pace gives the growing pauses between attempts that fail. The zero value is at the start.
type pace struct{ lastQuick, lastSlow time.Duration }

// quick is for a failure that costs the server next to nothing. Its limit bounds the
// time from the fix of a permission or CRD to recovery (G14).
func (p *pace) quick() time.Duration {
	p.lastQuick = min(2*p.lastQuick+25*time.Millisecond, 2*time.Second)
	return wait.Jitter(p.lastQuick, 0.25)
}

// slow is for a server that may be overloaded. client-go's reflector takes steps from
// 0.8 to 30 seconds, stretches each by half on average, and starts over every two
// minutes. These are longer on the whole, and stay well under a minute.
func (p *pace) slow() time.Duration {
	p.lastSlow = min(max(2*p.lastSlow, 1200*time.Millisecond), 40*time.Second)
	return wait.Jitter(p.lastSlow, 0.25)
}
