package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Installation asks for one Extension at one Site.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type Installation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec InstallationSpec `json:"spec"`
}

// InstallationSpec describes an Installation.
type InstallationSpec struct {
	// Extension is the name of the Extension.
	Extension string `json:"extension"`
	// Site is the name of the Site.
	Site string `json:"site"`
	// Version is the Extension's.
	Version string `json:"version"`
	// Region is the Site's.
	Region string `json:"region"`
}

// InstallationList is a list of Installations.
//
// +kubebuilder:object:root=true
type InstallationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Installation `json:"items"`
}
