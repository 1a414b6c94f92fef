package model

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Permission is something that the manager is allowed to do.
type Permission struct {
	rbacv1.PolicyRule
	// Namespace is empty for the whole cluster. Role is empty for the manager's usual role.
	Namespace, Role string
	// Dir is the package that asks for it. Marker is zero unless it does so by an RBAC marker.
	Dir    string
	Marker diag.Position
	// InDeclaration is true if that marker stands in a declaration or in its doc comment.
	InDeclaration bool
}

func allow(group, resource string, verbs ...string) Permission {
	return Permission{PolicyRule: rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}}
}

// LeasePermission is what leader election needs, in one namespace or in all.
func LeasePermission(namespace string) Permission {
	p := allow("coordination.k8s.io", "leases", "get", "watch", "create", "update")
	p.Namespace = namespace
	return p
}

// Permissions returns exactly what the runtime sends for the controller's declarations. A test holds that equal to
// what the manager checks at startup.
func (c *Controller) Permissions() []Permission {
	permissions := []Permission{allow("events.k8s.io", "events", "create", "patch")}
	add := func(b *Binding, subresource string, verbs ...string) {
		permissions = append(permissions, allow(b.Of.Package.Group, b.Of.Plural+subresource, verbs...))
	}
	own := c.Reconciled()
	add(own, "", append([]string{"get"}, own.Reconciles.Writes...)...)
	if own.Reconciles.Status && own.Of.StatusSubresource {
		add(own, "/status", "patch")
	}
	if own.Reconciles.Status && !own.Of.StatusSubresource || own.Reconciles.Finalizer != "" {
		add(own, "", "patch")
	}
	for _, b := range c.Bindings {
		add(b, "", "list", "watch")
		if !b.Whole() {
			add(b, "", "get")
		}
		if b.IsOwned() {
			add(b, "", "get", "create", "patch", "delete")
		}
		if b.IsOwned() && !b.Owns.ByLabel {
			add(own, "/finalizers", "update") // for blockOwnerDeletion
		}
	}
	return permissions
}
