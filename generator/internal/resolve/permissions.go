package resolve

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Permissions returns what the controllers, the webhooks and the migrations need, and what the project's RBAC markers add.
func Permissions(controllers []*model.Controller, webhooks []*model.Webhook, conversions model.Conversions, marked []declare.Rule) []model.Permission {
	var permissions []model.Permission
	for _, c := range controllers {
		for _, p := range c.Permissions() {
			p.Dir = c.Package.Dir
			permissions = append(permissions, p)
		}
	}
	for _, w := range webhooks {
		permissions = append(permissions, w.Permissions()...)
	}
	for _, c := range conversions {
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
			Dir:       rule.Dir, Marker: rule.Pos, InDeclaration: rule.InDeclaration,
			PolicyRule: rbacv1.PolicyRule{
				APIGroups: groups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
				Verbs: rule.Verbs, NonResourceURLs: rule.URLs,
			},
		})
	}
	return permissions
}
