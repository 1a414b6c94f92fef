package feed

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// A watch cannot show that a store has parted from the server. One from a version that
// a restore has undone is accepted and stays silent, and a change of a CRD sends no
// event. A consistent list shows both, and a list of one name is as cheap as a get (G15).

var errParted = errors.New("the cache is out of step with the server, and is being replaced")

// audit compares samples of the store with the server until ctx ends, the first after a pause.
func (f *Feed) audit(ctx context.Context, pause time.Duration) {
	var retry pace
	for await.Receive(ctx, time.After(pause)) {
		pause = f.Periods.Audit
		err := f.auditSample(ctx)
		switch {
		case ctx.Err() != nil || errors.Is(err, errParted):
			return
		case err != nil:
			f.store.Logger().V(1).Info("Cannot compare the cache with the server", "err", err)
			pause = max(pause, retry.slow())
		default:
			retry = pace{}
		}
	}
}

func (f *Feed) auditSample(ctx context.Context) error {
	keys := f.store.Sample()
	if len(keys) == 0 {
		// Any name will do, for the list has a version even if it is empty.
		keys = []kube.Key{{Namespace: cmp.Or(f.store.Scope.Namespace, metav1.NamespaceDefault), Name: "none"}}
	}
	for _, key := range keys {
		key = f.store.Form.Resource.Normal(key)
		if _, err := f.check(ctx, f.store.BeliefOf(key), f.store.Scope.Only(key)); err != nil {
			return err
		}
	}
	return nil
}

// check lists a scope, and asks the watcher for a snapshot if that contradicts the belief.
// It fails with errParted if the list cannot even be merged with what the store holds.
func (f *Feed) check(ctx context.Context, belief store.Belief, scope kube.Scope) ([]*store.Item, error) {
	misread := false
	items, version, err := list(ctx, f, scope, func(raw kube.Raw) *store.Item {
		item := f.store.DecodeListed(raw)
		misread = misread || belief.Misreads(item, raw)
		return item
	})
	if err != nil || f.Informer != nil { // nothing makes an informer list again
		return items, err
	}
	refuted := belief.RefutedBy(items, version)
	if refuted || misread {
		f.askForSnapshot()
	}
	if refuted {
		return nil, errParted
	}
	return items, nil
}
