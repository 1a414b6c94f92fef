package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
)

// The faults of this file keep the status of a hasty order from being saved. Only the leader's memory then holds the ID of
// its record, which is doubled or leaks if the runtime drops that status.

// rewrite edits an order, and waits until a reconcile has put that in a record.
func (w *world) rewrite(ctx context.Context, order *soakv1.Order) error {
	const text = "rewritten"
	patch := fmt.Appendf(nil, `{"spec":{"text":%q}}`, text)
	if _, err := w.orders.Patch(ctx, order.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	return w.awaitRecord(ctx, order, text)
}

func (w *world) awaitRecord(ctx context.Context, order *soakv1.Order, text string) error {
	return w.eventually(ctx, func() error {
		records, err := w.store.Records()
		for _, record := range records {
			if record.UID == order.UID && record.Text == text {
				return nil
			}
		}
		return errors.Join(fmt.Errorf("no record of %s says %q", order.Name, text), err)
	})
}

// revokeStatus takes away the permission to write statuses. Edits bring the retries forward, so that seconds make as many
// as a long outage.
func (w *world) revokeStatus(ctx context.Context, r *rand.Rand) error {
	if err := w.permit(ctx, func(resource string) bool { return resource != "orders/status" }); err != nil {
		return err
	}
	order, err := w.place(ctx, r, soakv1.OrderSpec{Hasty: true})
	if err != nil {
		return err
	}
	if err := w.awaitRecord(ctx, order, order.Spec.Text); err != nil {
		return err
	}
	for i := range 40 {
		patch := fmt.Appendf(nil, `{"spec":{"text":"%d"}}`, i)
		if _, err := w.orders.Patch(ctx, order.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
		sleep(ctx, 50*time.Millisecond)
	}
	return w.permit(ctx, anyResource)
}

// denyStatus refuses every status of one order, as an admission policy would, until the order is gone. No other order
// changes meanwhile.
func (w *world) denyStatus(ctx context.Context, r *rand.Rand) error {
	for _, p := range w.pods {
		defer p.proxy.Inject(faultproxy.Match{Resource: "orders/status"}, faultproxy.Fault{Status: http.StatusForbidden}).Remove()
	}
	order, err := w.place(ctx, r, soakv1.OrderSpec{Hasty: true})
	if err != nil {
		return err
	}
	return w.liveAndDie(ctx, order)
}

// oversizeStatus has an order ask for a status that etcd cannot store.
func (w *world) oversizeStatus(ctx context.Context, r *rand.Rand) error {
	order, err := w.place(ctx, r, soakv1.OrderSpec{Hasty: true, Padding: 1600 << 10})
	if err != nil {
		return err
	}
	err = w.eventually(ctx, func() error {
		live, err := w.orders.Get(ctx, order.Name, metav1.GetOptions{})
		if err == nil && !meta.IsStatusConditionFalse(live.Status.Conditions, "Ready") {
			err = fmt.Errorf("no condition says that the status of %s is refused", order.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.liveAndDie(ctx, order)
}

// liveAndDie checks that an order is reconciled and finalized although its status is unsaved.
func (w *world) liveAndDie(ctx context.Context, order *soakv1.Order) error {
	if err := w.awaitRecord(ctx, order, order.Spec.Text); err != nil {
		return err
	}
	if err := w.rewrite(ctx, order); err != nil {
		return err
	}
	if err := w.orders.Delete(ctx, order.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	_, err := w.converge(ctx)
	return err
}
