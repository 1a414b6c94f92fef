// Package deploy works out how a project's manager is deployed, and which of its manifests are ctrlgen's to write.
package deploy

import (
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdinput"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
)

// Request says what the manifests must cover.
type Request struct {
	API *model.API
	// Managed is true if the project has ctrlgen controllers, or a manager for them. Otherwise it gets a role at most.
	Managed bool
	// Hosted is true if those run inside the project's own manager, which has its manifests and its lease.
	Hosted bool
	// JoinsWithCertDir is true if the program gives them a mounted certificate.
	JoinsWithCertDir bool
	Permissions      []model.Permission
	Webhooks         []*model.Webhook
	Conversions      model.Conversions
	// WithoutRBAC and WithoutKustomize are true if the project skips the output of that name.
	WithoutRBAC, WithoutKustomize bool
	// WithSamples is true if the run writes samples.
	WithSamples bool
	// Charts are the folders of those that the run writes. NewChart is true if it adds the one among them.
	Charts   []string
	NewChart bool
	// CRDs are those that the run writes, Built those that the project's kinds give, and Inputs those that the user gave.
	CRDs, Built model.CRDs
	Inputs      crdinput.Types
	Samples     *sample.Maker
}

// Describe returns the project's deployment.
func Describe(proj *project.Project, request Request, diags *diag.List) model.Deployment {
	s := newSurvey(proj)
	d := model.Deployment{
		Name:                  proj.Name(),
		WithoutRBAC:           request.WithoutRBAC,
		WithoutKustomize:      request.WithoutKustomize,
		EarlierRBAC:           s.earlierRBAC(),
		RemovedConfigurations: s.removedConfigurations(request.Webhooks),
	}
	permissions := request.Permissions
	if len(request.Webhooks)+len(request.Conversions.Served()) > 0 {
		d.Admission = s.admission(request, diags)
		permissions = slices.Concat(permissions, s.certificatePermissions(*d.Admission, request))
	} else if s.hasAdmission() {
		d.ListsGoneAdmission = s.overlayOf(project.AdmissionDir).Path
	}
	if len(s.Config.Roles) > 0 {
		d = s.describeListed(d, request, permissions, diags)
	} else {
		d = s.describeRoles(d, request, permissions)
	}
	if s.Config.RBAC.LeastPrivilege {
		s.checkNamespaces(diags)
	}
	if d.Admission != nil {
		d.Admission.Role = s.secretRole(d)
	}
	if request.WithSamples {
		s.checkSamples(request, diags)
	}

	var crds []*apiextensionsv1.CustomResourceDefinition
	if len(request.Charts) > 0 || s.Config.RBAC.AccessRoles { // it may have to read large files
		crds = s.installedCRDs(request, diags)
	}
	d.AccessRoles = s.accessRoles(d, request, crds)
	for _, dir := range request.Charts {
		d.Charts = append(d.Charts, s.chart(dir, d, request, crds, diags))
	}
	return d
}

// checksScrapes reports whether ctrlgen's manager is deployed with --metrics-secure, as one that is scaffolded now is.
func (s survey) checksScrapes(d model.Deployment, request Request) bool {
	isScaffolded := d.Installation != nil && !d.Installation.HasManifest && !request.WithoutKustomize
	return request.Managed && !request.Hosted && (isScaffolded || s.securesMetrics())
}

// describeRoles adds the file of roles, and the installation if that is ctrlgen's to write.
func (s survey) describeRoles(d model.Deployment, request Request, permissions []model.Permission) model.Deployment {
	isOfManager := func(file project.File) bool { return file.Path != s.inRBAC(project.AccessFile) }
	if !request.Managed && len(permissions) == 0 && !slices.ContainsFunc(d.EarlierRBAC, isOfManager) {
		return d
	}
	chosen := s.chooseRoleFile(permissions)
	file, name := chosen.Path, chosen.RoleName
	switch {
	case request.Managed && !s.userDeploys(name) && (!request.Hosted || s.bindsAlready()):
		d.Installation = s.installation(request)
	case request.Managed || s.isKubebuilder() || len(permissions) > 0 && s.expectsRole(file):
		if request.Managed && !request.Hosted && !s.userGrantsLeases(file) {
			permissions = append(slices.Clip(permissions), model.LeasePermission(""))
		}
		chosen.Unbound = !s.Exists(file) && !s.userBinds(name) && (request.Managed || chosen.Beside != "")
	default:
		return d
	}
	if s.checksScrapes(d, request) {
		permissions = slices.Concat(permissions, model.MetricsPermissions())
	}
	d.RoleFiles = []model.RoleFile{s.fill(chosen, permissions)}
	return d
}

// fill gives a file the roles for some permissions.
func (s survey) fill(file model.RoleFile, permissions []model.Permission) model.RoleFile {
	hadClusterRole := slices.ContainsFunc(permissions, func(p model.Permission) bool { return p.Namespace == "" && p.Role == "" })
	if s.Config.RBAC.LeastPrivilege {
		permissions = model.Narrow(permissions, s.watchedNamespaces())
	}
	file.Roles = model.Roles(permissions, file.RoleName)
	isUsual := func(role model.Role) bool { return role.Name == file.RoleName && role.Namespace == "" }
	// A kustomization or a binding may refer to it. And an apply would leave the rules of one that is no longer listed.
	if len(file.Roles) == 0 || hadClusterRole && !slices.ContainsFunc(file.Roles, isUsual) {
		file.Roles = slices.Insert(file.Roles, 0, model.Role{Name: file.RoleName})
	}
	if existing, ok := s.Manifests.At(file.Path); ok && file.Adopts && existing.Author == project.User {
		held, _ := ReadRoles(existing.Content)
		file.Changes = append(Changes(held, file.Roles), otherLosses(existing.Content)...)
	}
	return file
}

// expectsRole is false for a project that keeps its roles by hand, under other names than a generator would.
func (s survey) expectsRole(file string) bool {
	return len(s.roles(s.Layout.RBAC).ByUser()) == 0 || s.Layout.Role != "" || s.Exists(s.inRBAC(project.RoleFile)) ||
		s.Exists(file)
}

func (s survey) installation(request Request) *model.Installation {
	inCRDDir := func(name string) bool { return project.Within(name, s.Layout.CRD) }
	inputs := request.Inputs.InputFiles
	in := &model.Installation{
		Account:      s.account(),
		UserRBAC:     s.userRBAC(),
		InstallsRBAC: !request.WithoutRBAC,
		CRDFiles:     s.crdFiles(request),
		// A folder that is the user's input and has their kustomization is left alone.
		ListsCRDs:        !s.Manifests.UserKustomizes(s.Layout.CRD) || !slices.ContainsFunc(inputs, inCRDDir),
		CRDsElsewhere:    slices.ContainsFunc(inputs, func(name string) bool { return !inCRDDir(name) }),
		Manifest:         path.Join(project.ManagerDir, "manager.yaml"),
		HasKustomization: s.Manifests.UserKustomizes(project.ConfigDir),
	}
	if request.WithSamples {
		in.Samples = s.missingSamples(request.API, request.Samples)
	}
	in.LeaseRoles = model.Roles([]model.Permission{model.LeasePermission(in.Account.Namespace)}, s.Name()+"-leader-election")
	if manager, _ := s.manager(); manager.file != "" {
		in.Manifest = manager.file
		in.HasManifest = true
	}
	return in
}
