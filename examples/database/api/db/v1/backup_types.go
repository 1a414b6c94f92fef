package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Backup dumps a Database once, into the PersistentVolumeClaim NAME-dump, which goes with the Backup.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must suit a Job: at most 63 characters"
// +kubebuilder:printcolumn:name=Database,type=string,JSONPath=`.spec.databaseName`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Backup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BackupSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	Status BackupStatus `json:"status,omitempty"`
}

// BackupSpec is what the user asks for.
type BackupSpec struct {
	// DatabaseName names a Database in the Backup's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=52
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="databaseName is immutable"
	DatabaseName string `json:"databaseName"`
}

// BackupStatus is what the controller has seen and done. It outlasts the Job.
type BackupStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the first reconcile.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions hold Ready, which is true once the dump is complete, and Stalled if it has failed.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// StartTime is when the Job was created.
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// CompletionTime is when the Job succeeded.
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// Failure is why the Job never will.
	Failure string `json:"failure,omitempty"`
}

// BackupList is a list of Backup objects.
//
// +kubebuilder:object:root=true
type BackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Backup `json:"items"`
}
