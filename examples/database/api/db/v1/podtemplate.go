package v1

import corev1 "k8s.io/api/core/v1"

// PodTemplate is the part of a Pod template that a Database's author may choose. It has no service account, volume,
// host namespace or security context, and no way to read a Secret.
type PodTemplate struct {
	Metadata *PodMetadata `json:"metadata,omitempty"`
	Spec     *PodSpec     `json:"spec,omitempty"`
}

// PodMetadata is added to each Pod.
type PodMetadata struct {
	Labels map[string]string `json:"labels,omitempty"`

	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.matches('security[.](alpha|beta)[.]kubernetes[.]io/'))",message="annotations cannot choose an AppArmor or seccomp profile"
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PodSpec says what else the Pods run, and where.
type PodSpec struct {
	// Containers are merged by name: "database" is the server, and any other is a sidecar.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	Containers []Container `json:"containers,omitempty"`

	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Container changes the server's container, or is a sidecar.
//
// +kubebuilder:validation:XValidation:rule="self.name == 'database' || has(self.image)",message="a sidecar needs an image"
// +kubebuilder:validation:XValidation:rule="self.name != 'database' || !has(self.env) || self.env.all(v, !(v.name in ['PGDATA', 'POSTGRES_USER', 'POSTGRES_PASSWORD']))",message="the server's PGDATA, POSTGRES_USER and POSTGRES_PASSWORD cannot be changed"
type Container struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// +kubebuilder:validation:MinLength=1
	Image string `json:"image,omitempty"`

	// Args of the server are options of postgres.
	// +listType=atomic
	Args []string `json:"args,omitempty"`

	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Env []EnvVar `json:"env,omitempty"`

	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// EnvVar is an environment variable.
type EnvVar struct {
	// +kubebuilder:validation:MinLength=1
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}
