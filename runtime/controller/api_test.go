package controller_test

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
)

const testGroup = "test.example.com"

// Widget is a kind as a Go author writes it. Its CRD accepts any content, so
// that tests can store what the type lacks or cannot decode.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              WidgetSpec   `json:"spec"`
	Status            WidgetStatus `json:"status"`
}

type WidgetSpec struct {
	Size int32             `json:"size,omitempty"`
	Data map[string]string `json:"data,omitempty"`
	Refs []WidgetRef       `json:"refs,omitempty"`
}

type WidgetRef struct {
	Name      string  `json:"name"`
	Namespace *string `json:"namespace,omitempty"`
}

type WidgetStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ID                 string             `json:"id,omitempty"`
	Note               string             `json:"note,omitempty"`
	Passes             int                `json:"passes,omitempty"`
}

func (w *Widget) DeepCopyObject() runtime.Object { return fields.Clone(w) }

// Gadget is a kind as it is generated from YAML: pointers throughout, and
// conditions of its own type. It is cluster-scoped, with no status subresource.
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            *GadgetStatus `json:"status,omitempty"`
}

type GadgetStatus struct {
	ObservedGeneration *int64            `json:"observedGeneration,omitempty"`
	Conditions         []GadgetCondition `json:"conditions,omitempty"`
}

type GadgetCondition struct {
	Type               *string `json:"type,omitempty"`
	Status             *string `json:"status,omitempty"`
	Message            string  `json:"message,omitempty"`
	LastTransitionTime *string `json:"lastTransitionTime,omitempty"`
}

func (g *Gadget) DeepCopyObject() runtime.Object { return fields.Clone(g) }

var (
	widgets     = cache.Kind[*Widget]{Group: testGroup, Version: "v1", Kind: "Widget", Resource: "widgets", Namespaced: true, StatusSubresource: true}
	gadgets     = cache.Kind[*Gadget]{Group: testGroup, Version: "v1", Kind: "Gadget", Resource: "gadgets"}
	configMaps  = cache.Kind[*corev1.ConfigMap]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
	secrets     = cache.Kind[*corev1.Secret]{Version: "v1", Kind: "Secret", Resource: "secrets", Namespaced: true}
	services    = cache.Kind[*corev1.Service]{Version: "v1", Kind: "Service", Resource: "services", Namespaced: true, StatusSubresource: true}
	pods        = cache.Kind[*corev1.Pod]{Version: "v1", Kind: "Pod", Resource: "pods", Namespaced: true, StatusSubresource: true}
	deployments = cache.Kind[*appsv1.Deployment]{Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments", Namespaced: true, StatusSubresource: true}
)

func crdOf[K cache.Object](kind cache.Kind[K]) *apiextensionsv1.CustomResourceDefinition {
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name: kind.Version, Served: true, Storage: true,
		Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
	}
	if kind.StatusSubresource {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	scope := apiextensionsv1.ClusterScoped
	if kind.Namespaced {
		scope = apiextensionsv1.NamespaceScoped
	}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: kind.Resource + "." + kind.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: scope, Versions: []apiextensionsv1.CustomResourceDefinitionVersion{version},
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: kind.Resource, Singular: strings.ToLower(kind.Kind)},
		},
	}
}
