package resolve

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Permissions returns what the controllers, the webhooks and the migrations need, and what the project's RBAC markers add.
func Permissions(
	api *model.API, controllers []*model.Controller, webhooks []*model.Webhook, conversions model.Conversions, marked []declare.Rule,
) []model.Permission {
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
		p := model.Permission{
			Namespace: rule.Namespace,
			Role:      rule.RoleName,
			Dir:       rule.Dir, Marker: rule.Pos, InDeclaration: rule.InDeclaration,
			PolicyRule: rbacv1.PolicyRule{
				APIGroups: groups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
				Verbs: rule.Verbs, NonResourceURLs: rule.URLs,
			},
		}
		permissions = append(permissions, splitByScope(api, p, reachFrom(rule.Dir, webhooks))...)
	}
	return permissions
}

// reachFrom returns where the code in a folder needs namespaced kinds.
func reachFrom(dir string, webhooks []*model.Webhook) model.Reach {
	reach := model.ReachWatched
	for _, w := range webhooks {
		switch {
		case w.Package.Dir != dir:
		case w.Of != nil && w.Of.Namespaced:
			reach = model.ReachAdmitted
		default:
			return model.ReachAsWritten
		}
	}
	return reach
}

// splitByScope gives the resources that are known to be namespaced a permission of their own, with that reach.
// Any other may be cluster-scoped.
func splitByScope(api *model.API, p model.Permission, reach model.Reach) []model.Permission {
	watched, rest := p, p
	watched.Reach, watched.Resources, rest.Resources = reach, nil, nil
	for _, resource := range p.Resources {
		plural, _, _ := strings.Cut(resource, "/")
		if slices.ContainsFunc(p.APIGroups, func(group string) bool { return !isNamespaced(api, group, plural) }) {
			rest.Resources = append(rest.Resources, resource)
		} else {
			watched.Resources = append(watched.Resources, resource)
		}
	}
	switch {
	case p.Namespace != "" || len(watched.Resources) == 0:
		return []model.Permission{p}
	case len(rest.Resources) == 0:
		return []model.Permission{watched}
	}
	return []model.Permission{watched, rest}
}

func isNamespaced(api *model.API, group, plural string) bool {
	for _, pkg := range slices.Concat(api.Packages, api.Referenced) {
		for _, kind := range pkg.Kinds {
			if pkg.Group == group && kind.Plural == plural {
				return kind.Namespaced
			}
		}
	}
	builtin := map[string]string{
		"": "bindings configmaps endpoints events limitranges persistentvolumeclaims pods podtemplates " +
			"replicationcontrollers resourcequotas secrets serviceaccounts services",
		"apps":                      "controllerrevisions daemonsets deployments replicasets statefulsets",
		"autoscaling":               "horizontalpodautoscalers",
		"batch":                     "cronjobs jobs",
		"coordination.k8s.io":       "leases",
		"discovery.k8s.io":          "endpointslices",
		"events.k8s.io":             "events",
		"networking.k8s.io":         "ingresses networkpolicies",
		"policy":                    "poddisruptionbudgets",
		"rbac.authorization.k8s.io": "rolebindings roles",
		"resource.k8s.io":           "resourceclaims resourceclaimtemplates",
	}
	return slices.Contains(strings.Fields(builtin[group]), plural)
}
