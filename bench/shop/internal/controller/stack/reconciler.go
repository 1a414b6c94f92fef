// Package stack is ctrlgen's side of the benchmark of settled objects, with no tuning.
package stack

import (
	"cmp"
	"context"
	"crypto/rand"

	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler gives each Widget a Secret, a Deployment, a Service and a status. It runs in place of the controller widget.
//
// +ctrlgen:reconciles:kind=Widget,status=true,ready=Ready
// +ctrlgen:owns:kind=core/v1.Secret
// +ctrlgen:owns:kind=apps/v1.Deployment
// +ctrlgen:owns:kind=core/v1.Service
type Reconciler struct {
	Deps
}

// Reconcile keeps the children.
func (r *Reconciler) Reconcile(ctx context.Context, w *shopv1.Widget) (ctrl.Result, error) {
	secret := corev1ac.Secret(w.Name, w.Namespace).WithData(map[string][]byte{"password": []byte(rand.Text())})
	if _, err := r.Secrets.Ensure(ctx, w, secret); err != nil {
		return ctrl.Result{}, err
	}

	labels := map[string]string{"app": w.Name}
	container := corev1ac.Container().WithName("server").WithImage(cmp.Or(w.Spec.Data["image"], "example.com/shop:1")).
		WithPorts(corev1ac.ContainerPort().WithName("http").WithContainerPort(8080)).
		WithEnv(corev1ac.EnvVar().WithName("COLOUR").WithValue(w.Spec.Data["colour"])).
		WithEnvFrom(corev1ac.EnvFromSource().WithSecretRef(corev1ac.SecretEnvSource().WithName(w.Name)))
	deployment := appsv1ac.Deployment(w.Name, w.Namespace).WithSpec(appsv1ac.DeploymentSpec().
		WithReplicas(2).
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(corev1ac.PodSpec().WithContainers(container))))
	if _, err := r.Deployments.Apply(ctx, w, deployment); err != nil {
		return ctrl.Result{}, err
	}

	port := corev1ac.ServicePort().WithPort(80).WithTargetPort(intstr.FromString("http"))
	service := corev1ac.Service(w.Name, w.Namespace).WithSpec(corev1ac.ServiceSpec().WithClusterIP("None").WithSelector(labels).WithPorts(port))
	if _, err := r.Services.Apply(ctx, w, service); err != nil {
		return ctrl.Result{}, err
	}
	w.Status.Keys = int32(len(w.Spec.Data))
	return ctrl.Done(), nil
}
