package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Website serves the files of a ConfigMap under a host name.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Website struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WebsiteSpec `json:"spec"`

	// ---
	// With this default, Flux and `helm --wait` wait for the controller. Remove it if the kind is to have none.
	// +kubebuilder:default={"observedGeneration":-1}
	Status WebsiteStatus `json:"status,omitempty"`
}

// WebsiteSpec is what the user asks for.
type WebsiteSpec struct {
	// Host is the name under which the site is published.
	// +kubebuilder:validation:Format=hostname
	Host string `json:"host"`

	// ConfigMapName names the ConfigMap that holds the site's files.
	// +kubebuilder:validation:MinLength=1
	ConfigMapName string `json:"configMapName"`

	// Image is the web server.
	// +kubebuilder:default="nginx:1.29"
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image,omitempty"`

	// Replicas is the number of Pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`
}

// WebsiteStatus is what the controller has seen and done.
type WebsiteStatus struct {
	// Address is where the host name points.
	Address string `json:"address,omitempty"`

	// ObservedGeneration is the generation that this status describes, or -1 before the first reconcile.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, which is true once the spec has been carried out, and Stalled if that has failed for good.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// WebsiteList is a list of Website objects.
//
// +kubebuilder:object:root=true
type WebsiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Website `json:"items"`
}
