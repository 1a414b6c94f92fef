package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dbv1 "github.com/ctrlgen/ctrlgen/examples/database/api/db/v1"
)

// Database is a PostgreSQL server behind a Service of the same name. This is its earlier form.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]{0,51}$')",message="the name must suit a Service and a StatefulSet: at most 52 letters, digits and dashes, with a letter first"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Paused,type=boolean,JSONPath=`.spec.paused`
// +kubebuilder:printcolumn:name=Backup,type=date,JSONPath=`.status.lastBackup.time`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	Spec DatabaseSpec `json:"spec,omitempty"`

	// +kubebuilder:default={"observedGeneration":-1}
	Status dbv1.DatabaseStatus `json:"status,omitempty"`
}

// DatabaseSpec is what the user asks for.
type DatabaseSpec struct {
	// Class names the DatabaseClass, which must exist. Default: standard.
	// +kubebuilder:validation:MinLength=1
	// +ctrlgen:convert:hub=className
	Class string `json:"class,omitempty"`

	// Replicas is the number of Pods. Above one, a PodDisruptionBudget protects them.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// Paused keeps the controller from touching the Database's objects.
	Paused bool `json:"paused,omitempty"`

	// StorageGB is the size of each Pod's volume, in gibibytes.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +ctrlgen:convert:hub=storage,toHub=StorageToHub,fromHub=StorageFromHub
	StorageGB *int32 `json:"storageGB,omitempty"`

	// PodTemplate is laid over the controller's own.
	PodTemplate *dbv1.PodTemplate `json:"podTemplate,omitempty"`
}

// DatabaseList is a list of Database objects.
//
// +kubebuilder:object:root=true
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Database `json:"items"`
}
