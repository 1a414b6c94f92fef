package deploy

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// kubebuilderNamespace is the one that kubebuilder's manifests have for the manager's, until kustomize replaces it.
const kubebuilderNamespace = "system"

func (s survey) chart(dir string, request Request, crds []*apiextensionsv1.CustomResourceDefinition) model.Chart {
	permissions := slices.Clone(request.Permissions)
	if len(s.Config.Roles) > 0 {
		permissions = s.feed(permissions, new(diag.List))[0] // the roles have reported their faults
	}
	own := s.account().Namespace
	for i, p := range permissions {
		permissions[i].Role = ""
		if p.Reach == model.ReachAdmitted {
			permissions[i].Reach = model.ReachWatched
		}
		if p.Namespace == own || p.Namespace == kubebuilderNamespace {
			permissions[i].Namespace = model.ReleaseNamespace
		}
	}

	chart := model.Chart{
		Dir: dir, IsNew: request.NewChart, OwnManager: request.Managed && !request.Hosted,
		CRDs: crds, AccessRoles: model.AccessRoles(crds),
		ForAll:    model.Roles(permissions, ""),
		ForChosen: model.Roles(model.Narrow(permissions, []string{model.WatchedNamespace}), ""),
	}
	for _, crd := range request.Inputs.CRDs {
		if !slices.Contains(crds, crd.CustomResourceDefinition) {
			chart.LeftOut = append(chart.LeftOut, crd.Name)
		}
	}
	chart.Defaults.MetricsSecure = !chart.OwnManager || len(s.managers()) == 0 || s.securesMetrics()
	chart.Defaults.Aggregate = s.Config.RBAC.Aggregate
	if s.Config.RBAC.LeastPrivilege {
		chart.ForAll = model.Roles(model.Narrow(permissions, nil), "")
		chart.Defaults.Namespaces = s.watchedNamespaces()
	}
	return chart
}
