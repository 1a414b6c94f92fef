package model

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Chart is a Helm chart of the project.
type Chart struct {
	Dir string
	// IsNew is true if the run adds it, with the files that are then the user's.
	IsNew bool
	// OwnManager is true if the program takes the flags of ctrlgen's manager. Any other is taken to have kubebuilder's.
	OwnManager bool
	CRDs       []*apiextensionsv1.CustomResourceDefinition
	// LeftOut names the CRDs among the inputs that the project does not install.
	LeftOut []string
	// ForAll are the manager's roles if it watches all namespaces, and ForChosen if it watches some.
	ForAll, ForChosen []Role
	AccessRoles       []AccessRole
	// OtherRoles names those that markers make and the manager is not bound to. The chart lacks them.
	OtherRoles []string
	// Defaults are what the project's other manifests have.
	Defaults ChartDefaults
}

// ChartDefaults are the first values of a chart.
type ChartDefaults struct {
	Namespaces             []string
	MetricsSecure          bool
	AccessRoles, Aggregate bool
	CertManager            bool
}

// These stand for namespaces in the roles of a chart. No namespace has such a name.
const (
	ReleaseNamespace = "<release>"
	WatchedNamespace = "<watched>"
)
