package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DatabaseClass is a sort of Database that the cluster's administrator offers.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:storageversion
// +kubebuilder:printcolumn:name=Image,type=string,JSONPath=`.spec.image`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type DatabaseClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DatabaseClassSpec `json:"spec"`
}

// DatabaseClassSpec is what the Databases of a class have in common.
type DatabaseClassSpec struct {
	// Image is PostgreSQL's, such as postgres:17. Changing it replaces the Pods of every Database of the class.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`
}

// DatabaseClassList is a list of DatabaseClass objects.
//
// +kubebuilder:object:root=true
type DatabaseClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DatabaseClass `json:"items"`
}
