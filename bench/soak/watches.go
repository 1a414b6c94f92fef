package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
)

func someWatch(r *rand.Rand) faultproxy.Match {
	resources := []string{"orders", "configmaps", "secrets", ""}
	return faultproxy.Match{Resource: resources[r.IntN(len(resources))]}
}

// expireWatch loses a watch's events for a while, and then makes its cache list again.
func (w *world) expireWatch(ctx context.Context, r *rand.Rand) bool {
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	watches := someWatch(r)
	defer p.proxy.HoldWatches(watches)()
	return sleep(ctx, upTo(r, 600*time.Millisecond)) && p.proxy.Relist(watches) > 0
}

// delayWatch hits either replica as often: a standby that lags is the hard case of a handover.
func (w *world) delayWatch(ctx context.Context, r *rand.Rand) bool {
	p, watches := w.pods[r.IntN(len(w.pods))], someWatch(r)
	if p.proxy.Watches(watches) == 0 {
		return false
	}
	// It goes on under the faults that follow.
	lag := upTo(r, time.Second)
	stop := p.proxy.DelayWatches(watches, lag)
	w.background.Go(func() {
		defer stop()
		sleep(ctx, 2*lag)
	})
	return true
}

// cutWatch loses a watch's events for a while, and then lets its cache resume.
func (w *world) cutWatch(ctx context.Context, r *rand.Rand) bool {
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	watches := someWatch(r)
	defer p.proxy.HoldWatches(watches)()
	return sleep(ctx, upTo(r, 300*time.Millisecond)) && p.proxy.CutWatches(watches) > 0
}

// failWatch has the server accept a watch, and then send an error.
func (w *world) failWatch(ctx context.Context, r *rand.Rand) bool {
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	watches := someWatch(r)
	watches.Verb = "watch"
	rule := p.proxy.Inject(watches, faultproxy.Fault{Status: http.StatusInternalServerError, AsEvent: true, Times: 1})
	defer rule.Remove()
	return p.proxy.CutWatches(watches) > 0 && hits(ctx, rule, 500*time.Millisecond)
}

// expirePage makes a cache list in pages, and loses the list after the first.
func (w *world) expirePage(ctx context.Context, r *rand.Rand) bool {
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	defer p.proxy.Inject(faultproxy.Streams(), faultproxy.Fault{Status: http.StatusUnprocessableEntity}).Remove()
	rule := p.proxy.Inject(faultproxy.LaterPages(), faultproxy.ExpiredToken())
	defer rule.Remove()
	return p.proxy.Relist(faultproxy.Match{Resource: "configmaps"}) > 0 && hits(ctx, rule, 3*time.Second)
}

// hits reports whether a rule affects a request in time.
func hits(ctx context.Context, rule *faultproxy.Rule, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return until(ctx, func() bool { return rule.Hits() > 0 })
}
