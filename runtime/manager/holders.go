package manager

import (
	"context"
	"errors"
	"reflect"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// holderTimeout is how long the server has to say who holds a lease.
const holderTimeout = 5 * time.Second

var leaseResource = kube.Resource{
	GroupVersionResource: coordinationv1.SchemeGroupVersion.WithResource("leases"),
	Kind:                 "Lease",
	Namespaced:           true,
	Type:                 reflect.TypeFor[*coordinationv1.Lease](),
}

// mainHolder asks the server whose identity the main lease has. That is empty if it was released. A holder that has died
// stays in it until another takes over.
func (m *Manager) mainHolder(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, holderTimeout)
	defer cancel()
	object, err := m.unthrottled.Get(ctx, leaseResource, kube.Key{Namespace: m.options.leaseNamespace(), Name: m.mainLease.name})
	if err != nil {
		return "", err
	}
	return holderOf(object)
}

// holders asks the same of every Lease in that namespace, and returns those that have a holder, by name.
func (m *Manager) holders(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, holderTimeout)
	defer cancel()
	holders := map[string]string{}
	var decodeErr error
	_, err := m.unthrottled.List(ctx, leaseResource, kube.Scope{Namespace: m.options.leaseNamespace()}, 0, func(raw kube.Raw) {
		holder, err := holderOf(raw.Decode(leaseResource))
		decodeErr = errors.Join(decodeErr, err)
		if holder != "" {
			holders[raw.Identity().Key.Name] = holder
		}
	})
	if err := errors.Join(err, decodeErr); err != nil {
		return nil, err
	}
	return holders, nil
}

func holderOf(object *kube.Object) (string, error) {
	if object.Err != nil {
		return "", object.Err
	}
	return ptr.Deref(object.Value.(*coordinationv1.Lease).Spec.HolderIdentity, ""), nil
}
