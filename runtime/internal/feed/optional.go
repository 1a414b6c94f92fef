package feed

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// errWithdrawn is the problem of an optional resource that is not served and still has objects.
// Deleting a CRD deletes its objects first, so this one is likely to come back.
var errWithdrawn = errors.New("its version is not served just now, and its objects are kept for a while")

// Explains reports whether err is what a request gets because an optional resource is
// known to be missing. An informer does not tell, so there an empty store has to do.
func (f *Feed) Explains(err error) bool {
	if f.Informer != nil {
		return is404(err) && f.Optional && f.store.Table.Len() == 0
	}
	return f.Health.missing.Load() && (is404(err) || kube.Denied(err) && !f.sighted.Load())
}

func is404(err error) bool { return apierrors.IsNotFound(err) || errors.Is(err, kube.ErrNotServed) }

// NotServed reports whether a request failed with err because the server lacks the resource.
// Neither code proves that: a proxy may answer 404, and the server checks permissions
// before it looks for the resource. So discovery decides.
func (f *Feed) NotServed(ctx context.Context, err error) bool {
	if !is404(err) && !apierrors.IsForbidden(err) {
		return false
	}
	served, discoveryErr := f.Client.Serves(ctx, f.store.Form.Resource)
	if apierrors.IsForbidden(discoveryErr) {
		return is404(err) // there is no better word to be had
	}
	return discoveryErr == nil && !served
}

// stillMissing is the one request with which a missing resource is awaited. It leaves
// it to a list to decide if discovery is forbidden.
func (f *Feed) stillMissing(ctx context.Context) (bool, error) {
	served, err := f.Client.Offers(ctx, f.store.Form.Resource)
	switch {
	case apierrors.IsNotFound(err):
		return true, nil
	case apierrors.IsForbidden(err):
		return false, nil
	default:
		return err == nil && !served, err
	}
}

func (f *Feed) detach() {
	f.sighted.Store(false)
	f.Health.uninstalled(f.store.Detach)
}
