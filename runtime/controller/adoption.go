package controller

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/events"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// adoptionOf returns how the children of opts are adopted, or nil if they are not.
func adoptionOf[V any](h *Handle, opts OwnsOptions[V]) *children.Adoption {
	if !opts.Adopt && opts.AdoptFunc == nil || !h.decl.declared() {
		return nil
	}
	adoption := h.reconciler.newAdoption()
	if opts.AdoptFunc != nil {
		if owner := h.decl.valueType; !owner.Implements(reflect.TypeFor[metav1.Object]()) {
			h.decl.faultf("AdoptFunc cannot get a %v as the owner: embed metav1.ObjectMeta in it", owner)
		}
		adoption.Accept = func(owner metav1.Object, object any) bool { return opts.AdoptFunc(owner, object.(V)) }
	}
	return adoption
}

func (r *reconciler) newAdoption() *children.Adoption {
	owners := r.decl.primary
	return &children.Adoption{
		OwnerForm: owners.Form(),
		ReadOwner: func(ctx context.Context, owner metav1.Object) (*store.Item, error) {
			live, err := r.writerFor(ctx, owners, owner).Reread(ctx, r.decl.normal(ctrl.KeyOf(owner)))
			return live.Item, err
		},
		Tell: func(owner metav1.Object, reason, note string) {
			r.record(owners.Resource().GroupVersionKind(), kube.IdentityOf(owner), events.Normal, reason, note)
		},
	}
}
