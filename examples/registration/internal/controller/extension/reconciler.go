// Package extension reconciles Extensions.
package extension

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	registrationv1alpha1 "github.com/ctrlgen/ctrlgen/examples/registration/api/registration/v1alpha1"
	registrationac "github.com/ctrlgen/ctrlgen/examples/registration/pkg/generated/applyconfiguration/registration/v1alpha1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler keeps one Installation of an Extension for each Site. The site controller tells it when a Site changes.
//
// +ctrlgen:reconciles:kind=Extension,ready=Ready,finalizer=registration.example.com/installations
// +ctrlgen:owns:kind=Installation,takeOver=true,prune=true
// +ctrlgen:reads:kind=Site
// +ctrlgen:options:clientsets=false
type Reconciler struct {
	Deps
}

// Reconcile applies the Installations that should exist. The others are pruned.
func (r *Reconciler) Reconcile(ctx context.Context, extension *registrationv1alpha1.Extension) (ctrl.Result, error) {
	sites, err := r.Sites.List(labels.Everything())
	if err != nil {
		return ctrl.Result{}, err
	}
	var wanted int32
	for _, site := range sites {
		if site.DeletionTimestamp != nil {
			continue
		}
		name := installationName(extension.Name, site.Name)
		desired := registrationac.Installation(name).WithSpec(registrationac.InstallationSpec().
			WithExtension(extension.Name).WithVersion(extension.Spec.Version).
			WithSite(site.Name).WithRegion(site.Spec.Region))
		if _, err := r.Installations.Apply(ctx, extension, desired); err != nil {
			return ctrl.Result{}, err
		}
		wanted++
	}
	extension.Status.Installations = wanted
	return ctrl.Done(), nil
}

// Finalize holds an Extension until its Installations are gone, which their own finalizers may delay.
func (r *Reconciler) Finalize(ctx context.Context, extension *registrationv1alpha1.Extension) (ctrl.Result, error) {
	remaining, err := r.Installations.Prune(ctx, extension)
	if err != nil {
		return ctrl.Result{}, err
	}
	extension.Status.Installations = int32(remaining)
	if remaining > 0 {
		return ctrl.Waiting("Uninstalling", fmt.Sprintf("Installations that remain: %d", remaining)), nil
	}
	return ctrl.Done(), nil
}

// installationName ends in a digest, for two pairs can join to one name, and the name can be too long.
func installationName(extension, site string) string {
	const longestPrefix = 200
	prefix, digest := extension+"-"+site, sha256.Sum256([]byte(extension+"/"+site))
	return fmt.Sprintf("%s-%x", strings.TrimRight(prefix[:min(len(prefix), longestPrefix)], "."), digest[:5])
}
