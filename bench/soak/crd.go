package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
)

// patchCRD applies one operation of a JSON patch to the orders' version.
func (w *world) patchCRD(ctx context.Context, op, path string, value any) error {
	patch := fmt.Appendf(nil, `[{"op":%q,"path":"/spec/versions/0/%s","value":%#v}]`, op, path, value)
	return w.eventually(ctx, func() error {
		return w.kube.CoreV1().RESTClient().Patch(types.JSONPatchType).
			AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/orders.soak.example.com").
			Body(patch).Do(ctx).Error()
	})
}

// unserveVersion makes the server itself answer 404 for orders that exist.
func (w *world) unserveVersion(ctx context.Context, r *rand.Rand) bool {
	w.outage.Lock()
	defer w.outage.Unlock()
	serve := func(served bool) error {
		if err := w.patchCRD(ctx, "replace", "served", served); err != nil {
			return err
		}
		return w.eventually(ctx, func() error {
			_, err := w.orders.List(ctx, metav1.ListOptions{Limit: 1})
			if served && err == nil || !served && apierrors.IsNotFound(err) {
				return nil
			}
			return errors.Join(fmt.Errorf("the version's served is not %v", served), err)
		})
	}
	return w.must(serve(false)) && sleep(ctx, upTo(r, 2*time.Second)) && w.must(serve(true))
}

// addDefault changes what orders say, and none of their versions. The default is then taken away again.
func (w *world) addDefault(ctx context.Context, r *rand.Rand) error {
	const path = "schema/openAPIV3Schema/properties/spec/properties/suffix/default"
	witness, err := w.place(ctx, r, soakv1.OrderSpec{})
	if err != nil {
		return err
	}
	if _, err := w.converge(ctx); err != nil {
		return err
	}
	suffix := fmt.Sprint("-", r.Uint32())
	if err := w.patchCRD(ctx, "add", path, suffix); err != nil {
		return err
	}
	err = w.eventually(ctx, func() error {
		s, err := w.state(ctx)
		shows := func(o soakv1.Order) bool { return o.UID == witness.UID && o.Spec.Suffix == suffix }
		if err != nil || !slices.ContainsFunc(s.orders, shows) {
			return errors.Join(fmt.Errorf("%s lacks the default", witness.Name), err)
		}
		return s.check()
	})
	if err != nil {
		return err
	}
	return w.patchCRD(ctx, "remove", path, "")
}
