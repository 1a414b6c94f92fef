// Package order is a reconciler that is correct only as long as the runtime keeps its guarantees.
package order

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
	"github.com/ctrlgen/ctrlgen/bench/soak/orders/store"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// storeLatency makes it likely that a fault finds a reconcile under way.
const storeLatency = 15 * time.Millisecond

// Reconciler fills orders.
//
// +ctrlgen:reconciles:kind=Order,status=true,ready=Ready,finalizer=soak.example.com/cleanup
// +ctrlgen:owns:kind=core/v1.ConfigMap
// +ctrlgen:owns:kind=core/v1.Secret
// +ctrlgen:options:maxBackoff=2s
type Reconciler struct {
	Deps

	Store store.Store
	// Break names a mistake to make on purpose: record, goroutines or heap.
	Break string
}

// Reconcile saves the record's ID before it makes the record, unless the order is hasty. A stale or a dropped status would
// lead to a second one.
func (r *Reconciler) Reconcile(ctx context.Context, o *soakv1.Order) (ctrl.Result, error) {
	defer r.Store.Enter(o.Name)()
	r.leak()
	if len(o.Finalizers) == 0 {
		r.Store.Complain("%s was reconciled without its finalizer", o.Name)
	}
	if o.Status.RecordID == "" || r.Break == "record" {
		o.Status.RecordID = rand.Text()
		if !o.Spec.Hasty {
			if err := r.SaveStatus(ctx, o); err != nil {
				return ctrl.Result{}, err
			}
		}
	}
	o.Status.Padding = strings.Repeat("x", int(o.Spec.Padding))
	password := map[string]string{"password": rand.Text()}
	secret, err := r.Secrets.Ensure(ctx, o, corev1ac.Secret(o.Name, o.Namespace).WithStringData(password))
	if err != nil {
		return ctrl.Result{}, err
	}

	r.Store.Reach(store.BeforeRecord)
	time.Sleep(storeLatency)
	record := store.Record{
		Order:      o.Name,
		UID:        o.UID,
		Generation: o.Generation,
		Text:       o.Spec.Text,
		Password:   string(secret.Data["password"]),
	}
	if err := r.Store.Put(o.Status.RecordID, record); err != nil {
		return ctrl.Result{}, err
	}
	r.Store.Reach(store.AfterRecord)

	var parts []string
	for i := range o.Spec.Parts {
		name := fmt.Sprintf("%s.%d", o.Name, i)
		part := corev1ac.ConfigMap(name, o.Namespace).WithData(map[string]string{"text": o.Spec.Text + o.Spec.Suffix})
		if _, err := r.ConfigMaps.Apply(ctx, o, part); err != nil {
			return ctrl.Result{}, err
		}
		parts = append(parts, name)
		r.Store.Reach(store.AmongChildren)
	}
	_, err = r.ConfigMaps.Prune(ctx, o, parts...)
	return ctrl.Done(), err
}

// Finalize deletes the children too. The soak runs no garbage collector, so a child that the cache missed stays,
// and the audit finds it.
func (r *Reconciler) Finalize(ctx context.Context, o *soakv1.Order) (ctrl.Result, error) {
	defer r.Store.Enter(o.Name)()
	time.Sleep(storeLatency)
	if err := r.Store.Delete(o.Status.RecordID); err != nil {
		return ctrl.Result{}, err
	}
	r.Store.Reach(store.InFinalize)
	if _, err := r.ConfigMaps.Prune(ctx, o); err != nil {
		return ctrl.Result{}, err
	}
	_, err := r.Secrets.Prune(ctx, o)
	return ctrl.Done(), err
}

func (r *Reconciler) leak() {
	switch r.Break {
	case "goroutines":
		go func() { select {} }()
	case "heap":
		kept := make([]byte, 32<<10)
		time.AfterFunc(24*time.Hour, func() { clear(kept) })
	}
}
