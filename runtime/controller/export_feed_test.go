package controller

import (
	"context"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/feed"
)

// AuditEvery, DetachAfter and UnreadyAfter set one of the periods of every cache that is declared so far.
func (g *Group) AuditEvery(d time.Duration)   { g.setPeriods(func(p *feed.Periods) { p.Audit = d }) }
func (g *Group) DetachAfter(d time.Duration)  { g.setPeriods(func(p *feed.Periods) { p.Detach = d }) }
func (g *Group) UnreadyAfter(d time.Duration) { g.setPeriods(func(p *feed.Periods) { p.Unready = d }) }

func (g *Group) setPeriods(set func(*feed.Periods)) {
	for _, c := range g.caches.Caches() {
		for _, p := range c.Parts() {
			set(&p.Feed.Periods)
		}
	}
}

// InStep reports whether every cache equals a fresh list, on a standby too.
func (g *Group) InStep(ctx context.Context) bool {
	for _, c := range g.caches.Caches() {
		if ok, _ := c.CaughtUp(ctx); !ok {
			return false
		}
	}
	return true
}
