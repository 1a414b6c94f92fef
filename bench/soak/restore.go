package main

import (
	"context"
	"errors"
	"math/rand/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

// undoneSteps of churn lie between a snapshot and its restore. A restore can be seen only while the server's revision is
// below the one that a cache has reached, so they must outnumber the writes of a server and a replica that start.
const undoneSteps = 150

// restoreEtcd undoes some churn. The store is not restored, so the reconciler must take its records back to the restored
// orders.
func (w *world) restoreEtcd(ctx context.Context, r *rand.Rand) error {
	snapshot, err := w.etcd.Snapshot(ctx)
	if err != nil {
		return err
	}
	saved, err := w.liveOrders(ctx)
	if err != nil {
		return err
	}
	for range undoneSteps {
		w.churn.once(ctx)
	}
	if _, err := w.converge(ctx); err != nil {
		return err
	}
	live, err := w.liveOrders(ctx)
	if err != nil {
		return err
	}
	undone := live.Difference(saved)
	if err := errors.Join(w.store.BeginRewind(undone.UnsortedList()), w.restoreUnseen(ctx, snapshot)); err != nil {
		return err
	}
	// A watch from before the restore would never report this one.
	if _, err := w.place(ctx, r, soakv1.OrderSpec{}); err != nil {
		return err
	}
	err = w.eventually(ctx, func() error {
		s, err := w.state(ctx)
		if err != nil {
			return err
		}
		return errors.Join(w.writeOff(ctx, s, undone), s.check())
	})
	return errors.Join(err, w.store.EndRewind())
}

// restoreUnseen keeps the replicas from the server until that is ready, as a load balancer would. The errors of a server
// that is starting could make them list again by luck.
func (w *world) restoreUnseen(ctx context.Context, snapshot testcluster.Snapshot) error {
	for _, p := range w.pods {
		defer p.proxy.Partition()()
	}
	return w.etcd.Restore(ctx, w.server, snapshot)
}

func (w *world) liveOrders(ctx context.Context) (sets.Set[types.UID], error) {
	uids := sets.New[types.UID]()
	return uids, w.eventually(ctx, func() error {
		s, err := w.state(ctx)
		for _, o := range s.orders {
			uids.Insert(o.UID)
		}
		return err
	})
}

// writeOff removes what is left of the orders that a restore has undone, as an operator and the garbage collector would.
// No finalizer runs for them, and a replica may reconcile them until it sees the restore.
func (w *world) writeOff(ctx context.Context, s state, undone sets.Set[types.UID]) (err error) {
	for id, record := range s.records {
		if undone.Has(record.UID) {
			err = errors.Join(err, w.store.Delete(id))
		}
	}
	for _, c := range s.configMaps {
		if undone.Has(ownerOf(&c)) {
			options := metav1.NewPreconditionDeleteOptions(string(c.UID))
			err = errors.Join(err, w.kube.CoreV1().ConfigMaps(namespace).Delete(ctx, c.Name, *options))
		}
	}
	for _, c := range s.secrets {
		if undone.Has(ownerOf(&c)) {
			options := metav1.NewPreconditionDeleteOptions(string(c.UID))
			err = errors.Join(err, w.kube.CoreV1().Secrets(namespace).Delete(ctx, c.Name, *options))
		}
	}
	return err
}
