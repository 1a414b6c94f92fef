package webhook

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
)

// A Service goes on sending calls to a replica for a while after that has turned unready. The first two count from the start of the
// shutdown, and quietPeriod from the last call.
const (
	shortestDrain = 5 * time.Second
	longestDrain  = 8 * time.Second
	quietPeriod   = time.Second
)

// drain lets a server that is shutting down answer until its callers have gone elsewhere.
type drain struct {
	began, lastCall atomic.Pointer[time.Time]
}

func (d *drain) begin() {
	now := time.Now()
	d.began.CompareAndSwap(nil, &now)
}

func (d *drain) hasBegun() bool { return d.began.Load() != nil }

// watch makes callers give up their connections during the drain, which would otherwise stay with this replica. They
// are told in a reply: a connection that is closed while it is idle may just be getting a call, and that is not retried.
func (d *drain) watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.hasBegun() {
			now := time.Now()
			d.lastCall.Store(&now)
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// wait returns when the drain is over, or abort is closed.
func (d *drain) wait(abort <-chan struct{}) {
	d.begin()
	began := *d.began.Load()
	for {
		left := shortestDrain - time.Since(began)
		if last := d.lastCall.Load(); last != nil {
			left = max(left, quietPeriod-time.Since(*last))
		}
		left = min(left, longestDrain-time.Since(began))
		if left <= 0 || await.Within(left, abort, nil) {
			return
		}
	}
}

// closeServer lets the calls that are under way end. None takes longer than the API server waits.
func closeServer(server *http.Server, abort <-chan struct{}) {
	const longestCall = 30 * time.Second
	closed := make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		defer close(closed)
		_ = server.Shutdown(ctx) // it fails only if it is cancelled
	}()
	await.Within(longestCall, closed, abort)
	server.Close()
}
