package model

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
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

// WriteStatus is the one declared write that is no verb.
const WriteStatus = declare.WriteStatus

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
	if own.Reconciles.Finalizer != "" {
		add(own, "", "patch")
	}
	for _, b := range c.Bindings {
		add(b, "", "list", "watch")
		if b.IsReconciled() || !b.Whole() || len(b.Writes) > 0 {
			add(b, "", "get")
		}
		for _, write := range b.Writes {
			if write != WriteStatus {
				add(b, "", write)
			}
		}
		switch writesStatus := b.Reconciles.Status || slices.Contains(b.Writes, WriteStatus); {
		case writesStatus && b.Of.StatusSubresource:
			add(b, "/status", "patch")
		case writesStatus:
			add(b, "", "patch")
		}
		if b.IsOwned() && !b.Owns.ByLabel {
			add(own, "/finalizers", "update") // for blockOwnerDeletion
		}
	}
	return permissions
}
