package main

import (
	"context"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// work is one call.
type work struct {
	name, path string
	body       []byte
	patches    bool
}

func works() []work {
	defaulted := newPod(nil)
	_ = hooks{}.Default(context.Background(), defaulted) // it cannot fail
	return []work{
		{"default a new Pod", defaultPath, review(nil, newPod(nil)), true},
		{"default one that needs no change", defaultPath, review(nil, defaulted), false},
		{"validate an update", validatePath, review(newPod(nil), newPod(map[string]string{"version": "2"})), false},
	}
}

// newPod has two containers with ten variables each. Its managedFields name those, as in any real request.
func newPod(labels map[string]string) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop", Labels: labels},
		Spec:       corev1.PodSpec{ServiceAccountName: "web"},
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "app", "web")
	type set = map[string]any
	containers := set{}
	for _, name := range []string{"web", "proxy"} {
		container := corev1.Container{
			Name: name, Image: "example.com/" + name + ":1.0", Ports: []corev1.ContainerPort{{ContainerPort: 8080}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("64Mi")}},
		}
		env := set{}
		containers[fmt.Sprintf(`k:{"name":%q}`, name)] = set{".": set{}, "f:name": set{}, "f:image": set{}, "f:env": env}
		for i := range 10 {
			env[fmt.Sprintf(`k:{"name":"SETTING_%d"}`, i)] = set{".": set{}, "f:name": set{}, "f:value": set{}}
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "a value of the usual length"})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	owned, fields := set{"f:spec": set{"f:containers": containers}}, new(metav1.FieldsV1)
	text, _ := json.Marshal(owned) // maps always encode
	_ = fields.UnmarshalJSON(text)
	pod.ManagedFields = []metav1.ManagedFieldsEntry{
		{Manager: "kubectl", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", FieldsType: "FieldsV1", FieldsV1: fields},
	}
	return pod
}

// review is that of a creation if old is nil.
func review(old, pod *corev1.Pod) []byte {
	request := &admissionv1.AdmissionRequest{
		UID: "1", Name: pod.Name, Namespace: pod.Namespace, Operation: admissionv1.Create,
		Kind:     metav1.GroupVersionKind{Version: "v1", Kind: "Pod"},
		Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
	}
	request.Object.Object = pod
	if old != nil {
		request.Operation, request.OldObject.Object = admissionv1.Update, old
	}
	body, _ := json.Marshal(admissionv1.AdmissionReview{ // API types always encode
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}, Request: request,
	})
	return body
}
