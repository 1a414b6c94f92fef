package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Extension is software that every Site should have.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +ctrlgen:controller
type Extension struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ExtensionSpec `json:"spec"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// ExtensionSpec describes an Extension.
type ExtensionSpec struct {
	// Version is the one to install.
	Version string `json:"version"`
}

// ExtensionList is a list of Extensions.
//
// +kubebuilder:object:root=true
type ExtensionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Extension `json:"items"`
}
