package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Database is a PostgreSQL server behind a Service of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +ctrlgen:conversion:migrate=true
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
	Status DatabaseStatus `json:"status,omitempty"`
}

// DatabaseSpec is what the user asks for.
type DatabaseSpec struct {
	// ClassName names the DatabaseClass, which must exist. Default: standard.
	// +kubebuilder:validation:MinLength=1
	ClassName string `json:"className,omitempty"`

	// Replicas is the number of Pods. Above one, a PodDisruptionBudget protects them.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// Paused keeps the controller from touching the Database's objects.
	Paused bool `json:"paused,omitempty"`

	// Storage is the size of each Pod's volume. Volumes that exist grow to it, and never shrink.
	// +kubebuilder:default="1Gi"
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).isGreaterThan(quantity('0'))",message="must be above zero"
	Storage *resource.Quantity `json:"storage,omitempty"`

	// PodTemplate is laid over the controller's own.
	PodTemplate *PodTemplate `json:"podTemplate,omitempty"`

	// Monitoring has Prometheus scrape port 9187 of each Pod, where a container of podTemplate can serve metrics.
	// It takes effect once the cluster has the kind ServiceMonitor.
	Monitoring bool `json:"monitoring,omitempty"`
}

// DatabaseStatus is what the controllers have seen and done.
type DatabaseStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the first reconcile.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, which is true once the Pods are, and Stalled if the spec cannot be carried out.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Replicas is the number of Pods that exist.
	Replicas int32 `json:"replicas,omitempty"`

	// Selector finds the Pods, for an autoscaler.
	Selector string `json:"selector,omitempty"`

	// LastBackup is the Backup that completed last.
	LastBackup *BackupRecord `json:"lastBackup,omitempty"`
}

// BackupRecord tells of a Backup that has completed.
type BackupRecord struct {
	// Name is that of the Backup, which may have been deleted since.
	Name string `json:"name"`

	// Time is when it completed.
	Time metav1.Time `json:"time"`
}

// DatabaseList is a list of Database objects.
//
// +kubebuilder:object:root=true
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Database `json:"items"`
}
