package model

import (
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Deployment says how the project's manager gets onto a cluster, and which part of that is ctrlgen's to write.
type Deployment struct {
	// Name is the project's, as a DNS label.
	Name string
	// RoleFiles start with the one that grants the manager its permissions. There are none if the project keeps its RBAC by hand.
	RoleFiles []RoleFile
	// WithoutRBAC is true if the project skips that output.
	WithoutRBAC bool
	// WithoutKustomize is true if it skips that one.
	WithoutKustomize bool
	// EarlierRBAC are the files that ctrlgen has left in the RBAC folder.
	EarlierRBAC []project.File
	// Installation is nil if the project deploys by its own manifests, as kubebuilder's scaffold does.
	Installation *Installation
	// AccessRoles are for others than the manager, and are bound to nobody.
	AccessRoles []AccessRole
	// Charts are the project's Helm charts.
	Charts []Chart
	// Admission is nil if the project has no webhook, for admission or for conversion.
	Admission *Admission
	// RemovedConfigurations are those that an earlier run wrote, and that have lost their last webhook.
	RemovedConfigurations []Configuration
	// ListsGoneAdmission is the user's kustomization that lists the webhooks' manifests, if those go in this run.
	ListsGoneAdmission string
}

// InstallsAdmission reports whether the generated kustomization of the RBAC folder lists the webhooks' manifests. The one
// above it is the user's, and so a project gains webhooks with no edit.
func (d Deployment) InstallsAdmission() bool {
	return d.Admission != nil && !d.Admission.InKustomization && !d.WithoutKustomize && d.Installation != nil && d.Installation.InstallsRBAC
}

// RoleFile is where the generated roles go.
type RoleFile struct {
	Path  string
	Roles []Role
	// Licence is the comment that the file has above its roles, and keeps.
	Licence []byte
	// Changes say what the roles gain and lose, if the run takes the file over.
	Changes []string
	// RoleName is that of the role for the permissions that name none.
	RoleName string
	// Adopts is true if the file may be replaced although it has no header.
	Adopts bool
	// Beside is the user's file whose place this one would have had, or "".
	Beside string
	// Unbound is true if the file is new, and the user must deploy and bind its role.
	Unbound bool
}

// Installation is all that runs the manager on a cluster, beside its roles.
type Installation struct {
	Account Account
	// LeaseRoles allow leader election in the account's namespace.
	LeaseRoles []Role
	// UserRBAC are the user's manifests in the RBAC folder. InstallsRBAC is false if nothing there is installed.
	UserRBAC     []string
	InstallsRBAC bool
	// CRDFiles hold the project's CRDs once the run is applied. ListsCRDs is false if the user keeps that list.
	CRDFiles  []string
	ListsCRDs bool
	// CRDsElsewhere is true if CRD inputs lie outside the CRD folder.
	CRDsElsewhere bool
	// Manifest is the file of the manager's Deployment. HasManifest is true if it exists.
	Manifest    string
	HasManifest bool
	// HasKustomization is true if the user has one in the folder of the manifests.
	HasKustomization bool
	// Samples are for the kinds that have none yet.
	Samples []Sample
}

// Account is the manager's service account. Exists is true if a manifest declares it already.
type Account struct {
	Name, Namespace string
	Exists          bool
}

// SampleCaution stands above a sample that is not valid.
const SampleCaution = "# The CRD has a rule that this sample does not meet yet. `kubectl apply --dry-run=server` names it."

// Sample is an object of one of the project's kinds.
type Sample struct {
	Path     string
	Manifest []byte
	// Valid is false if the CRD has a rule that it does not meet.
	Valid bool
}
