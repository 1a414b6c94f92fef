// Package website reconciles Website objects.
package website

import (
	"context"
	"crypto/rand"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	webv1alpha1 "github.com/ctrlgen/ctrlgen/examples/website/api/web/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/website/internal/dns"
)

// Reconciler runs a web server for each Website, and publishes its address.
//
// +ctrlgen:reconciles:kind=Website,ready=Ready,stalled=true,finalizer=web.example.com/dns
// +ctrlgen:owns:kind=apps/v1.Deployment,takeOver=true,ready=true
// +ctrlgen:owns:kind=core/v1.Service,takeOver=true
// +ctrlgen:owns:kind=core/v1.Secret,takeOver=true
// +ctrlgen:watches:kind=core/v1.ConfigMap,ref=.spec.configMapName
type Reconciler struct {
	Deps

	// DNS holds the records, which are outside the cluster.
	DNS dns.Dir
}

// Reconcile runs when the Website, one of its children or its ConfigMap changes.
func (r *Reconciler) Reconcile(ctx context.Context, site *webv1alpha1.Website) (ctrl.Result, error) {
	content, err := r.ConfigMaps.ConfigMaps(site.Namespace).Get(site.Spec.ConfigMapName)
	if apierrors.IsNotFound(err) {
		return ctrl.Waiting("NoContent", err.Error()), nil
	} else if err != nil {
		return ctrl.Result{}, err
	}

	secret := corev1ac.Secret(site.Name, site.Namespace).WithStringData(map[string]string{"ADMIN_PASSWORD": rand.Text()})
	if _, err := r.Secrets.Ensure(ctx, site, secret); err != nil {
		return ctrl.Result{}, err
	}
	service, err := r.Services.Apply(ctx, site, serviceFor(site))
	if err != nil {
		return ctrl.Result{}, err
	}
	site.Status.Address = service.Spec.ClusterIP
	if _, err := r.Deployments.Apply(ctx, site, deploymentFor(site, content)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Done(), r.DNS.Set(ctx, string(site.UID), site.Spec.Host, site.Status.Address)
}

// Finalize runs once the Website is being deleted, and again until it is done.
func (r *Reconciler) Finalize(ctx context.Context, site *webv1alpha1.Website) (ctrl.Result, error) {
	return ctrl.Done(), r.DNS.Remove(ctx, string(site.UID))
}
