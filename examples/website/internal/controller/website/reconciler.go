// Package website reconciles Website objects.
package website

import (
	"context"
	"crypto/rand"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	webv1alpha1 "github.com/ctrlgen/ctrlgen/examples/website/api/web/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/website/internal/dns"
)

// Reconciler runs a web server for each Website, and publishes its address.
//
// +ctrlgen:reconciles:kind=Website,ready=Ready,finalizer=web.example.com/dns
// +ctrlgen:owns:kind=apps/v1.Deployment,takeOver=true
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
	deployment, err := r.Deployments.Apply(ctx, site, deploymentFor(site, content))
	if err != nil {
		return ctrl.Result{}, err
	}

	if !rolledOut(deployment) {
		return ctrl.Waiting("RollingOut", "not every Pod is up to date and available"), nil
	}
	return ctrl.Done(), r.DNS.Set(ctx, string(site.UID), site.Spec.Host, site.Status.Address)
}

// Finalize runs once the Website is being deleted, and again until it is done.
func (r *Reconciler) Finalize(ctx context.Context, site *webv1alpha1.Website) (ctrl.Result, error) {
	return ctrl.Done(), r.DNS.Remove(ctx, string(site.UID))
}

// rolledOut reports whether the Pods that were asked for are available, and no older one is left.
func rolledOut(d *appsv1.Deployment) bool {
	want, got := *d.Spec.Replicas, d.Status
	return got.ObservedGeneration == d.Generation &&
		got.Replicas == want && got.UpdatedReplicas == want && got.AvailableReplicas == want
}
