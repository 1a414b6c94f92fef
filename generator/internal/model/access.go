package model

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// AccessRole is a ClusterRole that administrators can bind to people, or to a collector of metrics.
type AccessRole struct {
	// Name lacks the prefix of the installation.
	Name  string
	Rules []rbacv1.PolicyRule
	// AggregatesTo are the standard roles that it may be part of.
	AggregatesTo []string
}

// AggregationLabels returns those by which Kubernetes adds the role to the standard ones.
func (r AccessRole) AggregationLabels() map[string]string {
	labels := map[string]string{}
	for _, standard := range r.AggregatesTo {
		labels["rbac.authorization.k8s.io/aggregate-to-"+standard] = "true"
	}
	return labels
}

// MetricsReader lets its subjects get the manager's metrics.
func MetricsReader() AccessRole {
	return AccessRole{Name: "metrics-reader", Rules: []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}}}
}

// AccessRoles returns a viewer and an editor for each kind. Neither has the status subresource.
func AccessRoles(crds []*apiextensionsv1.CustomResourceDefinition) []AccessRole {
	var roles []AccessRole
	for _, crd := range crds {
		name := strings.ToLower(crd.Spec.Names.Kind)
		isNamesake := func(other *apiextensionsv1.CustomResourceDefinition) bool {
			return other != crd && strings.EqualFold(other.Spec.Names.Kind, name)
		}
		if slices.ContainsFunc(crds, isNamesake) {
			name += "." + crd.Spec.Group
		}
		rule := func(subresource string, verbs ...string) []rbacv1.PolicyRule {
			return []rbacv1.PolicyRule{allow(crd.Spec.Group, crd.Spec.Names.Plural+subresource, verbs...).PolicyRule}
		}
		viewer := AccessRole{Name: name + "-viewer", Rules: rule("", "get", "list", "watch")}
		editor := AccessRole{Name: name + "-editor", Rules: rule("", "create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")}
		if slices.ContainsFunc(crd.Spec.Versions, hasScale) {
			viewer.Rules = append(viewer.Rules, rule("/scale", "get")...)
			editor.Rules = append(editor.Rules, rule("/scale", "get", "patch", "update")...)
		}
		if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
			viewer.AggregatesTo = []string{"admin", "edit", "view"}
			if !slices.ContainsFunc(crd.Spec.Versions, hasOpenStatus) {
				editor.AggregatesTo = []string{"admin", "edit"}
			}
		}
		roles = append(roles, viewer, editor)
	}
	return roles
}

func hasScale(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version.Subresources != nil && version.Subresources.Scale != nil
}

// hasOpenStatus reports whether whoever may write an object may write its status too.
func hasOpenStatus(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	if !version.Served || version.Subresources != nil && version.Subresources.Status != nil || version.Schema == nil {
		return false
	}
	root := version.Schema.OpenAPIV3Schema
	if root == nil {
		return false
	}
	_, hasStatus := root.Properties["status"]
	return hasStatus || root.XPreserveUnknownFields != nil && *root.XPreserveUnknownFields
}
