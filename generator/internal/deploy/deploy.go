// Package deploy works out how a project's manager is deployed, and which of its manifests are ctrlgen's to write.
package deploy

import (
	"cmp"
	"path"
	"slices"
	"strings"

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
	// WithoutRBAC is true if the project skips that output.
	WithoutRBAC bool
	// CRDs are those that the run writes, and Inputs those that the user gave.
	CRDs    model.CRDs
	Inputs  crdinput.Types
	Samples *sample.Maker
}

// Describe returns the project's deployment.
func Describe(proj *project.Project, request Request, diags *diag.List) model.Deployment {
	s := survey{proj}
	d := model.Deployment{Name: proj.Name(), WithoutRBAC: request.WithoutRBAC, EarlierRBAC: s.earlierRBAC(), Unserved: s.unserved(request.Webhooks)}
	if len(request.Webhooks)+len(request.Conversions.Served()) == 0 {
		if s.hasAdmission() {
			d.ListsGoneAdmission = s.overlayOf(project.AdmissionDir).Path
		}
		return s.describeRoles(d, request, diags)
	}
	d.Admission = s.admission(request, diags)
	request.Permissions = slices.Concat(request.Permissions, d.Admission.Permissions(request.Webhooks, request.Conversions))
	d = s.describeRoles(d, request, diags)
	d.Admission.Role = s.secretRole(d)
	return d
}

// describeRoles adds the files of roles, and the installation if that is ctrlgen's to write.
func (s survey) describeRoles(d model.Deployment, request Request, diags *diag.List) model.Deployment {
	permissions := request.Permissions
	if len(s.Config.Roles) > 0 {
		return s.describeListed(d, request, diags)
	}
	if !request.Managed && len(permissions) == 0 && len(d.EarlierRBAC) == 0 {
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
	d.RoleFiles = []model.RoleFile{s.fill(chosen, permissions)}
	return d
}

// fill gives a file the roles for some permissions.
func (s survey) fill(file model.RoleFile, permissions []model.Permission) model.RoleFile {
	file.Roles = model.Roles(permissions, file.RoleName)
	if len(file.Roles) == 0 {
		file.Roles = []model.Role{{Name: file.RoleName}} // a kustomization or a binding may refer to it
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
		Samples:          s.missingSamples(request.API, request.Samples),
	}
	in.LeaseRoles = model.Roles([]model.Permission{model.LeasePermission(in.Account.Namespace)}, s.Name()+"-leader-election")
	if found := s.Manifests.Objects(project.ConfigDir, "Deployment"); len(found) > 0 {
		in.Manifest, in.HasManifest = found[0].File, true
	}
	return in
}

func (s survey) account() model.Account {
	account := model.Account{Name: s.Name() + "-manager", Namespace: s.Name() + "-system"}
	found := slices.Concat(
		s.Manifests.Objects(project.ManagerDir, "ServiceAccount"),
		s.Manifests.Objects(s.Layout.RBAC, "ServiceAccount"),
	)
	if len(found) == 0 {
		return account
	}
	return model.Account{
		Name:      cmp.Or(found[0].Metadata.Name, account.Name),
		Namespace: cmp.Or(found[0].Metadata.Namespace, account.Namespace),
		Exists:    true,
	}
}

// crdFiles returns the files that will hold CRDs once the run is applied.
func (s survey) crdFiles(request Request) []string {
	var files []string
	for _, crd := range request.CRDs.All {
		files = append(files, crd.Files...)
	}
	for _, bundle := range request.CRDs.Bundles {
		files = append(files, bundle.Path)
	}
	for _, m := range s.Manifests {
		if m.HoldsCRD && !slices.Contains(request.CRDs.Earlier, m.File) {
			files = append(files, m.Path)
		}
	}
	for _, crd := range request.Inputs.CRDs {
		files = append(files, s.Rel(crd.Pos().Filename))
	}
	return files
}

// missingSamples makes one for each resource that has a CRD and no sample yet.
func (s survey) missingSamples(api *model.API, maker *sample.Maker) []model.Sample {
	var samples []model.Sample
	for _, resource := range api.Resources {
		kind := sampledVersion(api, resource, maker)
		if kind == nil {
			continue
		}
		group := kind.Package.Group
		name := path.Join(project.SamplesDir, strings.ToLower(group+"_"+kind.Package.Version+"_"+kind.Kind)+".yaml")
		inGroup := func(o project.Object) bool { return path.Dir(o.APIVersion) == group }
		if !s.Exists(name) && !slices.ContainsFunc(s.Manifests.Objects(project.SamplesDir, kind.Kind), inGroup) {
			made := maker.Of(kind)
			samples = append(samples, model.Sample{Path: name, Manifest: made.Manifest, Valid: made.Valid})
		}
	}
	return samples
}

// sampledVersion returns the stored version if that is an input, or else the first served one that is, or nil.
func sampledVersion(api *model.API, resource *model.Resource, maker *sample.Maker) *model.Kind {
	var chosen *model.Kind
	for _, kind := range resource.Versions {
		_, version := maker.Definition(kind)
		if version != nil && slices.Contains(api.Packages, kind.Package) && (chosen == nil || version.Storage) {
			chosen = kind
		}
	}
	return chosen
}
