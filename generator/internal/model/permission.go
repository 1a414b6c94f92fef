package model

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Permission is something that the manager is allowed to do.
type Permission struct {
	rbacv1.PolicyRule
	// Namespace is empty for the whole cluster. Role is empty for the manager's usual role.
	Namespace, Role string
	// Reach says where it is needed, if that may be less than Namespace. Declared is the namespace of ReachDeclared.
	Reach    Reach
	Declared string
	// Dir is the package that asks for it. Marker is zero unless it does so by an RBAC marker.
	Dir    string
	Marker diag.Position
	// InDeclaration is true if that marker stands in a declaration or in its doc comment.
	InDeclaration bool
}

// Reach is where a permission is needed.
type Reach int

const (
	// ReachAsWritten is wherever its Namespace says.
	ReachAsWritten Reach = iota
	// ReachWatched is the manager's namespaces.
	ReachWatched
	// ReachDeclared is the one namespace that a marker names.
	ReachDeclared
	// ReachAllOrNone is the whole cluster, for work that a manager with chosen namespaces leaves to another.
	ReachAllOrNone
	// ReachAdmitted is the namespaces that a webhook gets calls from: all, unless a chart selects the manager's.
	ReachAdmitted
)

// within returns p with the reach of a kind's objects in a declared namespace, which may be "" or "*".
func (p Permission) within(kind *Kind, namespace string) Permission {
	switch {
	case !kind.Namespaced || namespace == "*":
	case namespace == "":
		p.Reach = ReachWatched
	default:
		p.Reach, p.Declared = ReachDeclared, namespace
	}
	return p
}

// Narrow puts each permission into the namespaces that need it. watched are the manager's, or none for all.
func Narrow(permissions []Permission, watched []string) []Permission {
	var narrowed, declared []Permission
	for _, p := range permissions {
		switch {
		case p.Reach == ReachDeclared:
			p.Namespace = p.Declared
			declared = append(declared, p)
		case len(watched) == 0 || p.Reach == ReachAsWritten || p.Reach == ReachAdmitted:
			narrowed = append(narrowed, p)
		case p.Reach == ReachWatched:
			for _, namespace := range watched {
				p.Namespace = namespace
				narrowed = append(narrowed, p)
			}
		}
	}
	var everywhere []rbacv1.PolicyRule
	for _, p := range narrowed {
		if p.Namespace == "" && p.Role == "" {
			everywhere = append(everywhere, p.PolicyRule)
		}
	}
	return append(narrowed, slices.DeleteFunc(declared, func(p Permission) bool {
		covered, _ := validation.Covers(everywhere, []rbacv1.PolicyRule{p.PolicyRule})
		return covered
	})...)
}

// MetricsPermissions are what the manager needs to check who asks for its metrics.
func MetricsPermissions() []Permission {
	return []Permission{
		allow("authentication.k8s.io", "tokenreviews", "create"),
		allow("authorization.k8s.io", "subjectaccessreviews", "create"),
	}
}

// WriteStatus is the one declared write that is no verb.
const WriteStatus = declare.WriteStatus

func allow(group, resource string, verbs ...string) Permission {
	return Permission{PolicyRule: rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}}
}

// LeasePermission is what leader election needs, in one namespace or in all.
func LeasePermission(namespace string) Permission {
	p := allow("coordination.k8s.io", "leases", "get", "list", "watch", "create", "update")
	p.Namespace = namespace
	return p
}

// Permissions returns exactly what the runtime sends for the controller's declarations. A test holds that equal to
// what the manager checks at startup.
func (c *Controller) Permissions() []Permission {
	own, events := c.Reconciled(), allow("events.k8s.io", "events", "create", "patch")
	permissions := []Permission{events.within(own.Of, own.Namespace)}
	if !own.Of.Namespaced {
		inDefault := events
		inDefault.Reach, inDefault.Declared = ReachDeclared, metav1.NamespaceDefault
		events.Reach = ReachWatched // which spares a manager of all namespaces a Role in that one
		permissions = []Permission{events, inDefault}
	}
	add := func(b *Binding, subresource string, verbs ...string) {
		permissions = append(permissions, allow(b.Of.Package.Group, b.Of.Plural+subresource, verbs...).within(b.Of, b.Namespace))
	}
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
