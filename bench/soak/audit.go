package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
	"github.com/ctrlgen/ctrlgen/bench/soak/orders/store"
)

// state is everything in the namespace and in the store, whoever made it.
type state struct {
	orders     []soakv1.Order
	configMaps []corev1.ConfigMap
	secrets    []corev1.Secret
	records    map[string]store.Record
}

func (w *world) state(ctx context.Context) (state, error) {
	orders, ordersErr := w.orders.List(ctx, metav1.ListOptions{})
	configMaps, configMapsErr := w.kube.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})
	secrets, secretsErr := w.kube.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
	records, recordsErr := w.store.Records()
	if err := errors.Join(ordersErr, configMapsErr, secretsErr, recordsErr); err != nil {
		return state{}, err
	}
	return state{orders.Items, configMaps.Items, secrets.Items, records}, nil
}

// saveState writes down the cluster and its audit, which end with the server. It works after ctx has ended.
func (w *world) saveState(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	s, err := w.state(ctx)
	if err != nil {
		return fmt.Errorf("reading the last state: %w", err)
	}
	content, err := json.MarshalIndent(map[string]any{
		"findings": s.audit(), "orders": s.orders, "configMaps": s.configMaps, "secrets": s.secrets,
	}, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.dir, "state.json"), content, 0o666)
}

// converge waits until the audit finds nothing, and returns the number of orders.
func (w *world) converge(ctx context.Context) (orders int, err error) {
	err = w.eventually(ctx, func() error {
		s, err := w.state(ctx)
		orders = len(s.orders)
		return errors.Join(err, s.check())
	})
	return orders, err
}

// eventually returns check's last error if patience runs out.
func (w *world) eventually(ctx context.Context, check func() error) error {
	return within(ctx, w.patience, check)
}

func within(ctx context.Context, limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; {
		if err := check(); err == nil || time.Now().After(deadline) || !sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// check returns the first findings of the audit as an error.
func (s state) check() error {
	findings := s.audit()
	if len(findings) == 0 {
		return nil
	}
	return fmt.Errorf("%d findings:\n\t%s", len(findings), strings.Join(findings[:min(len(findings), 20)], "\n\t"))
}

func ownerOf(obj metav1.Object) types.UID {
	if ref := metav1.GetControllerOf(obj); ref != nil {
		return ref.UID
	}
	return ""
}

// audit returns every way in which the state differs from what the orders ask for.
func (s state) audit() (findings []string) {
	found := func(format string, args ...any) { findings = append(findings, fmt.Sprintf(format, args...)) }
	type child struct {
		kind, name string
		owner      types.UID
	}
	// What an order accounts for is struck off, and the rest has leaked.
	children := map[child]string{}
	for _, c := range s.configMaps {
		children[child{"ConfigMap", c.Name, ownerOf(&c)}] = c.Data["text"]
	}
	for _, c := range s.secrets {
		children[child{"Secret", c.Name, ownerOf(&c)}] = string(c.Data["password"])
	}
	strike := func(c child) string {
		value, ok := children[c]
		if !ok {
			found("%s %s is missing", c.kind, c.name)
		}
		delete(children, c)
		return value
	}

	recordOf := map[types.UID]string{}
	for _, o := range s.orders {
		recordOf[o.UID] = o.Status.RecordID
		switch ready := meta.FindStatusCondition(o.Status.Conditions, "Ready"); {
		case o.DeletionTimestamp != nil:
			found("order %s is stuck on its finalizer", o.Name)
		case len(o.Finalizers) != 1:
			found("order %s has the finalizers %q", o.Name, o.Finalizers)
		case ready == nil || ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != o.Generation ||
			o.Status.ObservedGeneration != o.Generation:
			found("order %s is not ready at generation %d: %+v", o.Name, o.Generation, o.Status)
		}
		for i := range o.Spec.Parts {
			name := fmt.Sprintf("%s.%d", o.Name, i)
			if text := strike(child{"ConfigMap", name, o.UID}); text != o.Spec.Text+o.Spec.Suffix {
				found("ConfigMap %s says %q, not %q", name, text, o.Spec.Text+o.Spec.Suffix)
			}
		}
		want := store.Record{
			Order:      o.Name,
			UID:        o.UID,
			Generation: o.Generation,
			Text:       o.Spec.Text,
			Password:   strike(child{"Secret", o.Name, o.UID}),
		}
		if got := s.records[o.Status.RecordID]; got != want {
			found("the record of %s is %+v, not %+v", o.Name, got, want)
		}
	}
	for c := range children {
		found("%s %s has leaked", c.kind, c.name)
	}
	for id, record := range s.records {
		if own, alive := recordOf[record.UID]; !alive {
			found("record %s of %s has leaked", id, record.Order)
		} else if own != id {
			found("record %s of %s is doubled", id, record.Order)
		}
	}
	slices.Sort(findings)
	return findings
}
