package leader

import (
	"context"
	"reflect"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

var leaseResource = kube.Resource{
	GroupVersionResource: coordinationv1.SchemeGroupVersion.WithResource("leases"),
	Kind:                 "Lease",
	Namespaced:           true,
	Type:                 reflect.TypeFor[*coordinationv1.Lease](),
}

// defaultFieldManager lets the server name the field manager after the user agent, as for client-go's elector.
const defaultFieldManager = ""

// leases is a client for one Lease.
type leases struct {
	client  *kube.Client
	key     kube.Key
	timeout time.Duration // of each request but a watch
}

func (l leases) String() string { return l.key.String() }

// absent stands for a Lease that does not exist, in what get returns and a watch passes on. It has no resource version.
func (l leases) absent() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: l.key.Name}}
}

func (l leases) get(ctx context.Context) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	lease, err := asLease(l.client.Get(ctx, leaseResource, l.key))
	if apierrors.IsNotFound(err) {
		return l.absent(), nil
	}
	return lease, err
}

// put creates or updates, and fails if the Lease has changed since it was read.
func (l leases) put(ctx context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	if lease.ResourceVersion == "" {
		return asLease(l.client.Create(ctx, leaseResource, lease, defaultFieldManager))
	}
	return asLease(l.client.Update(ctx, leaseResource, lease, defaultFieldManager))
}

// watch calls each with the Lease's present state, if it exists, and with every later one, until ctx ends or the
// watch does.
func (l leases) watch(ctx context.Context, each func(*coordinationv1.Lease)) error {
	stream, err := l.client.WatchOne(ctx, leaseResource, l.key)
	if err != nil {
		return err
	}
	return l.relay(stream, each)
}

// watchAfter is watch for the states after a version.
func (l leases) watchAfter(ctx context.Context, version string, each func(*coordinationv1.Lease)) error {
	stream, err := l.client.Watch(ctx, leaseResource, kube.ScopeOf(l.key), version)
	if err != nil {
		return err
	}
	return l.relay(stream, each)
}

func (l leases) relay(stream *kube.Stream, each func(*coordinationv1.Lease)) error {
	defer stream.Close()
	for {
		event, raw, err := stream.Next()
		if err != nil {
			return err
		}
		switch event {
		case watch.Deleted:
			each(l.absent())
		case watch.Added, watch.Modified:
			lease, err := asLease(raw.Decode(leaseResource), nil)
			if err != nil {
				return err
			}
			each(lease)
		}
	}
}

func asLease(object *kube.Object, err error) (*coordinationv1.Lease, error) {
	if err != nil {
		return nil, err
	}
	if object.Err != nil {
		return nil, object.Err
	}
	return object.Value.(*coordinationv1.Lease), nil
}
