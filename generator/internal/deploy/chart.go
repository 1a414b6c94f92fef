package deploy

import (
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// kubebuilderNamespace is the one that kubebuilder's manifests have for the manager's, until kustomize replaces it.
const kubebuilderNamespace = "system"

func (s survey) chart(
	dir string,
	d model.Deployment,
	request Request,
	crds []*apiextensionsv1.CustomResourceDefinition,
	diags *diag.List,
) model.Chart {
	permissions, otherRoles := s.chartPermissions(d, request)
	chart := model.Chart{
		Dir:         dir,
		IsNew:       request.NewChart,
		OwnManager:  request.Managed && !request.Hosted,
		CRDs:        s.withoutPatched(crds, dir, request, diags),
		AccessRoles: model.AccessRoles(crds),
		OtherRoles:  otherRoles,
		ForAll:      model.Roles(permissions, ""),
		ForChosen:   model.Roles(model.Narrow(permissions, []string{model.WatchedNamespace}), ""),
	}
	for _, crd := range request.Inputs.CRDs {
		if !slices.Contains(crds, crd.CustomResourceDefinition) {
			chart.LeftOut = append(chart.LeftOut, crd.Name)
		}
	}
	chart.Defaults = model.ChartDefaults{
		MetricsSecure: !chart.OwnManager || len(s.managers()) == 0 || s.securesMetrics(),
		AccessRoles:   s.Config.RBAC.AccessRoles,
		Aggregate:     s.Config.RBAC.Aggregate,
		CertManager:   d.Admission != nil && d.Admission.HasCertDir,
	}
	if s.Config.RBAC.LeastPrivilege {
		chart.ForAll = model.Roles(model.Narrow(permissions, nil), "")
		chart.Defaults.Namespaces = s.watchedNamespaces()
	}
	return chart
}

// chartPermissions returns the manager's, and the names of the roles that markers make for somebody else.
func (s survey) chartPermissions(d model.Deployment, request Request) (permissions []model.Permission, otherRoles []string) {
	declared := request.Permissions
	if len(s.Config.Roles) > 0 {
		declared = s.feed(declared, new(diag.List))[0] // the roles have reported their faults
	}
	account := s.account()
	held := append(s.rolesBoundTo(account), "")
	if len(d.RoleFiles) > 0 {
		held = append(held, d.RoleFiles[0].RoleName)
	}
	for _, p := range declared {
		if d.Installation == nil && !slices.Contains(held, p.Role) { // an installation binds every role
			otherRoles = append(otherRoles, p.Role)
			continue
		}
		p.Role = ""
		if p.Reach == model.ReachAdmitted {
			p.Reach = model.ReachWatched
		}
		if p.Namespace == account.Namespace || p.Namespace == kubebuilderNamespace {
			p.Namespace = model.ReleaseNamespace
		}
		permissions = append(permissions, p)
	}
	slices.Sort(otherRoles)
	return permissions, slices.Compact(otherRoles)
}

// withoutPatched leaves out the CRDs that get their conversion webhook from a kustomize patch. Installed without it, they
// would have the server drop the fields that the stored version lacks.
func (s survey) withoutPatched(
	crds []*apiextensionsv1.CustomResourceDefinition,
	dir string,
	request Request,
	diags *diag.List,
) []*apiextensionsv1.CustomResourceDefinition {
	kept := slices.Clone(crds)
	for _, crd := range request.Built.All {
		if !crd.PatchedWebhook || crd.Conversion != nil {
			continue
		}
		kept = slices.DeleteFunc(kept, func(other *apiextensionsv1.CustomResourceDefinition) bool { return other.Name == crd.Name })
		if own := path.Join(dir, "templates", crd.Name+".yaml"); !s.Exists(own) {
			pos := request.API.Program.Position(crd.Kinds[0].Pos())
			diags.Warnf(pos, "the chart lacks the CRD %s, since its conversion webhook comes from a kustomize patch", crd.Name).
				Fix("write it, with its spec.conversion, into %s; or replace the patch with +%s", own, marker.ConversionName)
		}
	}
	return kept
}
