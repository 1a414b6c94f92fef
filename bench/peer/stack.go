package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
)

// stack sets its own fields one by one, and leaves the server's defaults. So it writes only on a change.
type stack struct{ widgets }

func setupStack(m ctrl.Manager, tuned bool) error {
	return controllerOf(m, tuned, &corev1.Secret{}, &appsv1.Deployment{}, &corev1.Service{}).Complete(&stack{widgets{m.GetClient(), tuned}})
}

func (r *stack) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var w shopv1.Widget
	if err := r.Get(ctx, request.NamespacedName, &w); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	meta := metav1.ObjectMeta{Name: w.Name, Namespace: w.Namespace}
	secret, deployment, service := &corev1.Secret{ObjectMeta: meta}, &appsv1.Deployment{ObjectMeta: meta}, &corev1.Service{ObjectMeta: meta}
	for _, child := range []struct {
		object client.Object
		set    func()
		isSet  bool
	}{
		{secret, func() { setPassword(secret) }, r.tuned && r.hasSecret(ctx, &w)},
		{deployment, func() { setDeployment(deployment, &w) }, r.tuned && r.hasDeployment(ctx, &w)},
		{service, func() { setService(service) }, r.tuned && r.hasService(ctx, &w)},
	} {
		if child.isSet {
			continue
		}
		_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child.object, func() error {
			child.set()
			return ctrl.SetControllerReference(&w, child.object, r.Scheme())
		})
		if err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, r.saveStatus(ctx, &w)
}

// peek reads a child from the cache with no copy, which is all that one costs that needs no change.
func (r *stack) peek(ctx context.Context, w *shopv1.Widget, child client.Object) bool {
	return r.Get(ctx, client.ObjectKeyFromObject(w), child, client.UnsafeDisableDeepCopy) == nil && metav1.IsControlledBy(child, w)
}

func (r *stack) hasSecret(ctx context.Context, w *shopv1.Widget) bool {
	var have corev1.Secret
	return r.peek(ctx, w, &have) && have.Data != nil
}

func (r *stack) hasService(ctx context.Context, w *shopv1.Widget) bool {
	var have, want corev1.Service
	want.Name = w.Name
	setService(&want)
	return r.peek(ctx, w, &have) && have.Spec.ClusterIP == want.Spec.ClusterIP &&
		maps.Equal(have.Spec.Selector, want.Spec.Selector) && slices.Equal(have.Spec.Ports, want.Spec.Ports)
}

func (r *stack) hasDeployment(ctx context.Context, w *shopv1.Widget) bool {
	var have, want appsv1.Deployment
	setDeployment(&want, w)
	if !r.peek(ctx, w, &have) {
		return false
	}
	a, b := &have.Spec.Template.Spec.Containers[0], &want.Spec.Template.Spec.Containers[0]
	return *have.Spec.Replicas == *want.Spec.Replicas && maps.Equal(have.Spec.Selector.MatchLabels, want.Spec.Selector.MatchLabels) &&
		maps.Equal(have.Spec.Template.Labels, want.Spec.Template.Labels) &&
		a.Image == b.Image && slices.Equal(a.Ports, b.Ports) && slices.Equal(a.Env, b.Env) && reflect.DeepEqual(a.EnvFrom, b.EnvFrom)
}

func setPassword(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{"password": []byte(rand.Text())}
	}
}

func setDeployment(deployment *appsv1.Deployment, w *shopv1.Widget) {
	labels, spec := map[string]string{"app": w.Name}, &deployment.Spec
	spec.Replicas, spec.Selector, spec.Template.Labels = new(int32(2)), &metav1.LabelSelector{MatchLabels: labels}, labels
	if len(spec.Template.Spec.Containers) == 0 {
		spec.Template.Spec.Containers = []corev1.Container{{Name: "server"}}
	}
	container := &spec.Template.Spec.Containers[0]
	container.Image = cmp.Or(w.Spec.Data["image"], "example.com/shop:1")
	container.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}}
	container.Env = []corev1.EnvVar{{Name: "COLOUR", Value: w.Spec.Data["colour"]}}
	container.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: w.Name}}}}
}

func setService(service *corev1.Service) {
	service.Spec.ClusterIP, service.Spec.Selector = corev1.ClusterIPNone, map[string]string{"app": service.Name}
	service.Spec.Ports = []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http"), Protocol: corev1.ProtocolTCP}}
}
