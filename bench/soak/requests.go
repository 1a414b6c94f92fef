package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
)

func patches() []faultproxy.Match {
	return []faultproxy.Match{
		{Verb: "patch", Resource: "orders"}, {Verb: "patch", Resource: "orders/status"},
		{Verb: "patch", Resource: "configmaps"}, {Verb: "patch", Resource: "secrets"},
	}
}

func requests() []faultproxy.Match {
	return append(patches(), []faultproxy.Match{
		{Verb: "delete"}, {Verb: "get"}, {Verb: "list"}, {Verb: "watch"}, {Resource: "leases"}, {},
	}...)
}

func status(code int) func(*rand.Rand) faultproxy.Fault {
	return func(*rand.Rand) faultproxy.Fault { return faultproxy.Fault{Status: code} }
}

func badGateway(*rand.Rand) faultproxy.Fault {
	return faultproxy.Fault{Status: http.StatusBadGateway, Body: "<html><body>502 Bad Gateway</body></html>"}
}

func drop(*rand.Rand) faultproxy.Fault { return faultproxy.Fault{Drop: true} }

func delay(r *rand.Rand) faultproxy.Fault {
	return faultproxy.Fault{Delay: upTo(r, 1500*time.Millisecond)}
}

// answerNotFound has a proxy answer in the server's place for a moment, so that a second opinion is false too. Open
// watches go on.
func (w *world) answerNotFound(ctx context.Context, r *rand.Rand) bool {
	p, _ := w.victim(ctx, r)
	if p == nil {
		return false
	}
	rule := p.proxy.Inject(faultproxy.Match{}, faultproxy.PageNotFound())
	defer rule.Remove()
	return sleep(ctx, upTo(r, 200*time.Millisecond)) && rule.Hits() > 0
}

// spoiling hits the next request that matches one of the targets, of either replica.
func spoiling(targets []faultproxy.Match, choose func(*rand.Rand) faultproxy.Fault) injector {
	return func(w *world, ctx context.Context, r *rand.Rand) bool {
		var hit atomic.Bool
		f, target := choose(r), targets[r.IntN(len(targets))]
		f.Times = 1
		note := func(faultproxy.Request) { hit.Store(true) }
		if f.Status != 0 {
			f.Before = note
		} else {
			f.After = note
		}
		for _, p := range w.pods {
			defer p.proxy.Inject(target, f).Remove()
		}
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		return until(ctx, hit.Load)
	}
}
