package leader

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// leases is a client for one Lease. client-go's would link every built-in API.
type leases struct {
	client          rest.Interface
	namespace, name string
	timeout         time.Duration // of each request but a watch
}

func newLeases(cfg *rest.Config, namespace, name string, timeout time.Duration) (leases, error) {
	scheme := runtime.NewScheme()
	if err := coordinationv1.AddToScheme(scheme); err != nil {
		return leases{}, err
	}
	cfg = rest.CopyConfig(cfg)
	cfg.APIPath, cfg.QPS, cfg.RateLimiter, cfg.Timeout = "/apis", -1, nil, 0
	cfg.ContentConfig = rest.ContentConfig{
		GroupVersion:         new(coordinationv1.SchemeGroupVersion),
		NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
	client, err := rest.RESTClientFor(cfg)
	return leases{client: client, namespace: namespace, name: name, timeout: timeout}, err
}

func (l leases) String() string { return l.namespace + "/" + l.name }

func (l leases) request(verb string) *rest.Request {
	return l.client.Verb(verb).Namespace(l.namespace).Resource("leases")
}

// get returns an absent Lease as one without a resource version.
func (l leases) get(ctx context.Context) (*coordinationv1.Lease, error) {
	lease := new(coordinationv1.Lease)
	err := l.request("GET").Name(l.name).Timeout(l.timeout).Do(ctx).Into(lease)
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: l.name}}, nil
	}
	return lease, err
}

// put creates or updates, and fails if the Lease has changed since it was read.
func (l leases) put(ctx context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	request := l.request("POST")
	if lease.ResourceVersion != "" {
		request = l.request("PUT").Name(l.name)
	}
	written := new(coordinationv1.Lease)
	return written, request.Body(lease).Timeout(l.timeout).Do(ctx).Into(written)
}

// watch begins with the Lease's present state.
func (l leases) watch(ctx context.Context) (watch.Interface, error) {
	return l.request("GET").Param("watch", "true").Param("fieldSelector", "metadata.name="+l.name).Watch(ctx)
}
