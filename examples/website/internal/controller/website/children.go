package website

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	webv1alpha1 "github.com/ctrlgen/ctrlgen/examples/website/api/web/v1alpha1"
)

func podLabels(site *webv1alpha1.Website) map[string]string {
	return map[string]string{"web.example.com/website": site.Name}
}

func serviceFor(site *webv1alpha1.Website) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(site.Name, site.Namespace).WithSpec(corev1ac.ServiceSpec().
		WithSelector(podLabels(site)).
		WithPorts(corev1ac.ServicePort().WithPort(80)))
}

func deploymentFor(site *webv1alpha1.Website, content *corev1.ConfigMap) *appsv1ac.DeploymentApplyConfiguration {
	// A Deployment replaces its Pods when their template changes, so the template holds a digest of the content.
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", content.Data, content.BinaryData))
	pod := corev1ac.PodTemplateSpec().
		WithLabels(podLabels(site)).
		WithAnnotations(map[string]string{"web.example.com/content": fmt.Sprintf("%x", digest)}).
		WithSpec(corev1ac.PodSpec().
			WithVolumes(corev1ac.Volume().WithName("content").
				WithConfigMap(corev1ac.ConfigMapVolumeSource().WithName(content.Name))).
			WithContainers(corev1ac.Container().WithName("server").WithImage(site.Spec.Image).
				WithEnvFrom(corev1ac.EnvFromSource().WithSecretRef(corev1ac.SecretEnvSource().WithName(site.Name))).
				WithVolumeMounts(corev1ac.VolumeMount().WithName("content").WithMountPath("/usr/share/nginx/html"))))

	return appsv1ac.Deployment(site.Name, site.Namespace).WithSpec(appsv1ac.DeploymentSpec().
		WithReplicas(*site.Spec.Replicas).
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(podLabels(site))).
		WithTemplate(pod))
}
