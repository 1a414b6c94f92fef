package feed

import (
	"context"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// contestDelay lets a lagging watch report the deletion itself, which it usually does next.
const contestDelay = 100 * time.Millisecond

// settleContests asks the server about each object that was taken for deleted and has
// shown a sign of life since, until ctx ends.
func (f *Feed) settleContests(ctx context.Context) {
	for await.Receive(ctx, f.store.Contested()) && await.Receive(ctx, time.After(contestDelay)) {
		for _, key := range f.store.TakeContested() {
			var retry pace
			for ctx.Err() == nil && f.store.Hides(key) {
				err := f.lookUp(ctx, key)
				if err == nil {
					break
				}
				f.store.Logger().V(1).Info("Cannot check a deletion", "object", kube.Name(key), "err", err)
				await.Receive(ctx, time.After(retry.slow()))
			}
		}
	}
}

// lookUp shows the store an object if it exists. It lists, for a cache has no right to get.
func (f *Feed) lookUp(ctx context.Context, key kube.Key) error {
	req := f.store.Begin()
	items, _, err := list(ctx, f, f.store.Scope.Only(key), f.store.DecodeListed)
	for _, item := range items {
		f.store.LearnListed(req, item)
	}
	return err
}
