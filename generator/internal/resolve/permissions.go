package resolve

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Permissions returns what the controllers need, and what the project's RBAC markers add.
func Permissions(controllers []*model.Controller, marked []rbac.Rule) []model.Permission {
	var permissions []model.Permission
	for _, c := range controllers {
		permissions = append(permissions, c.Permissions()...)
	}
	for _, rule := range marked {
		groups := slices.Clone(rule.Groups)
		for i, group := range groups {
			if group == "core" {
				groups[i] = ""
			}
		}
		permissions = append(permissions, model.Permission{
			Namespace: rule.Namespace,
			Role:      rule.RoleName,
			PolicyRule: rbacv1.PolicyRule{
				APIGroups: groups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
				Verbs: rule.Verbs, NonResourceURLs: rule.URLs,
			},
		})
	}
	return permissions
}
