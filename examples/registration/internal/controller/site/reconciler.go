// Package site reconciles Sites.
package site

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	registrationv1alpha1 "github.com/ctrlgen/ctrlgen/examples/registration/api/registration/v1alpha1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler hands each change of a Site to the extension controller, and reports how far that has got.
// Its selector is the one that narrows that controller's children, so the two share all three caches.
//
// +ctrlgen:reconciles:kind=Site,ready=Ready,deleted=true
// +ctrlgen:reads:kind=Extension
// +ctrlgen:watches:kind=Installation,selector=ctrlgen.dev/controller=extension,map=siteOf
// +ctrlgen:index:name=InstallationsBySite,on=Installations,by=siteName
// +ctrlgen:uses:controller=extension
// +ctrlgen:options:clientsets=false
type Reconciler struct {
	Deps
}

// Reconcile is done once the Site has an Installation of each Extension.
func (r *Reconciler) Reconcile(_ context.Context, site *registrationv1alpha1.Site) (ctrl.Result, error) {
	extensions, err := r.Extensions.List(labels.Everything())
	if err != nil {
		return ctrl.Result{}, err
	}
	if site.Generation != site.Status.ObservedGeneration {
		r.enqueue(extensions)
	}
	installations, err := r.InstallationsBySite.Get(site.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	site.Status.Installations = int32(len(installations))
	for _, extension := range extensions {
		current := func(i *registrationv1alpha1.Installation) bool {
			return i.Spec.Extension == extension.Name && i.Spec.Region == site.Spec.Region
		}
		if extension.DeletionTimestamp == nil && !slices.ContainsFunc(installations, current) {
			return ctrl.Waiting("Installing", fmt.Sprintf("Extension %s is not installed yet", extension.Name)), nil
		}
	}
	return ctrl.Done(), nil
}

// Deleted may miss a Site that goes while no replica runs. That does no harm: every Extension is reconciled
// at the start.
func (r *Reconciler) Deleted(context.Context, *registrationv1alpha1.Site) error {
	extensions, err := r.Extensions.List(labels.Everything())
	r.enqueue(extensions)
	return err
}

func (r *Reconciler) enqueue(extensions []*registrationv1alpha1.Extension) {
	for _, extension := range extensions {
		r.ExtensionController.Enqueue(ctrl.KeyOf(extension))
	}
}

func siteOf(i *registrationv1alpha1.Installation) ([]ctrl.Key, error) {
	return []ctrl.Key{{Name: i.Spec.Site}}, nil
}

func siteName(i *registrationv1alpha1.Installation) []string { return []string{i.Spec.Site} }
