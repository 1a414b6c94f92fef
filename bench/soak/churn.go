package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
)

const (
	slots       = 60
	maxParts    = 3
	churnPeriod = 25 * time.Millisecond
)

// churn plays the users. Each slot holds at most one live order. An even slot uses its name again and again,
// and an odd one takes a new name each time, so that whatever the runtime keeps for a key piles up.
type churn struct {
	*world
	random *rand.Rand
	epochs [slots]int
	// paused is held for each step, and by a fault that runs alone.
	paused sync.Mutex
}

// run makes changes until stop ends. A request that is under way is finished, so that none lands during an audit.
func (c *churn) run(ctx, stop context.Context) {
	for sleep(stop, churnPeriod) {
		c.paused.Lock()
		c.once(ctx)
		c.paused.Unlock()
	}
}

func (c *churn) once(ctx context.Context) {
	// Requests fail while the server restarts, and the audit goes by what the server holds.
	if what, err := c.step(ctx); err == nil {
		c.count(what)
	}
}

func (c *churn) step(ctx context.Context) (what string, err error) {
	slot, action := c.random.IntN(slots), c.random.IntN(10)
	name := fmt.Sprintf("order-%d-%d", slot, c.epochs[slot])
	part := fmt.Sprintf("%s.%d", name, c.random.IntN(maxParts))
	spec := soakv1.OrderSpec{Parts: 1 + c.random.Int32N(maxParts), Text: fmt.Sprint(c.random.Uint32())}
	configMaps := c.kube.CoreV1().ConfigMaps(namespace)
	switch action {
	case 0, 1:
		err = c.delete(ctx, name)
		if err == nil && slot%2 == 1 {
			c.epochs[slot]++
		}
		return countDeleted, err
	case 2:
		return countTampered, configMaps.Delete(ctx, part, metav1.DeleteOptions{})
	case 3:
		_, err = configMaps.Patch(ctx, part, types.MergePatchType, []byte(`{"data":{"text":"drift"}}`),
			metav1.PatchOptions{})
		return countTampered, err
	}
	patch := fmt.Appendf(nil, `{"spec":{"parts":%d,"text":%q}}`, spec.Parts, spec.Text)
	_, err = c.orders.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		return countEdited, err
	}
	_, err = c.orders.Create(ctx, &soakv1.Order{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec},
		metav1.CreateOptions{})
	return countCreated, err
}

// delete names the version of an order that has no finalizer yet. The server looks for finalizers before it deletes, and
// would not honour one that is added in between.
func (c *churn) delete(ctx context.Context, name string) error {
	order, err := c.orderMetadata.Get(ctx, name, metav1.GetOptions{}) // its spec may not decode
	if err != nil {
		return err
	}
	var options metav1.DeleteOptions
	if len(order.Finalizers) == 0 {
		options = *metav1.NewRVDeletionPrecondition(order.ResourceVersion)
	}
	return c.orders.Delete(ctx, name, options)
}

func (c *churn) deleteAll(ctx context.Context) error {
	return c.orders.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// place creates an order that the churn leaves alone. A server that has just started may refuse the first tries.
func (w *world) place(ctx context.Context, r *rand.Rand, spec soakv1.OrderSpec) (placed *soakv1.Order, err error) {
	spec.Parts, spec.Text = 1, "placed"
	err = w.eventually(ctx, func() (err error) {
		order := &soakv1.Order{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("placed-", r.Uint32())}, Spec: spec}
		placed, err = w.orders.Create(ctx, order, metav1.CreateOptions{})
		return err
	})
	return placed, err
}
