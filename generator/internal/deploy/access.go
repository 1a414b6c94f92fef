package deploy

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// accessRoles returns those for people and for a collector of metrics. It leaves out those that the user has written.
func (s survey) accessRoles(d model.Deployment, request Request, crds []*apiextensionsv1.CustomResourceDefinition) []model.AccessRole {
	isAskedFor := s.Config.RBAC.AccessRoles
	if !isAskedFor && d.Installation == nil || s.Manifests.WrittenBy(project.User, s.inRBAC(project.AccessFile)) {
		return nil
	}
	var roles []model.AccessRole
	if isAskedFor {
		roles = model.AccessRoles(crds)
	}
	if s.checksScrapes(d, request) {
		roles = append(roles, model.MetricsReader())
	}
	prefix := s.Name() + "-"
	if s.overlayOf(s.Layout.RBAC).NamePrefix == prefix {
		prefix = ""
	}
	for i := range roles {
		roles[i].Name = prefix + roles[i].Name
		if !s.Config.RBAC.Aggregate {
			roles[i].AggregatesTo = nil
		}
	}
	taken := s.roles(project.ConfigDir).ByUser()
	return slices.DeleteFunc(roles, func(role model.AccessRole) bool { return taken.Named(role.Name) })
}
