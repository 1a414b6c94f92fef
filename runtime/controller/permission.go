package controller

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// Permission is one thing that the server must allow.
type Permission struct {
	Group string
	// Resource includes the subresource, as in "widgets/status".
	Resource string
	Verb     string
	// Namespace is empty for all namespaces, and for a cluster-scoped resource.
	Namespace string
	// Optional is set if the kind is.
	Optional bool
}

// Permissions returns what the declarations need, sorted and each once.
func (g *Group) Permissions() []Permission {
	compare := func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Namespace, b.Namespace))
	}
	var unique []Permission
	for _, p := range slices.SortedFunc(slices.Values(slices.Concat(g.permissions, g.lookupPermissions())), compare) {
		last := len(unique) - 1
		if last >= 0 && compare(unique[last], p) == 0 {
			unique[last].Optional = unique[last].Optional && p.Optional
		} else {
			unique = append(unique, p)
		}
	}
	return unique
}

// lookupPermissions returns what the webhooks need to look objects up.
func (g *Group) lookupPermissions() []Permission {
	var permissions []Permission
	for _, res := range serving.Of(g).Lookups {
		namespaces := g.caches.Namespaces()
		if !res.Namespaced || len(namespaces) == 0 {
			namespaces = []string{metav1.NamespaceAll}
		}
		permissions = append(permissions, Permission{Group: res.Group, Resource: res.Resource}.each(namespaces, "get", "list")...)
	}
	return permissions
}

// each returns a copy of p for each namespace and verb.
func (p Permission) each(namespaces []string, verbs ...string) []Permission {
	var permissions []Permission
	for _, namespace := range namespaces {
		for _, verb := range verbs {
			p.Namespace, p.Verb = namespace, verb
			permissions = append(permissions, p)
		}
	}
	return permissions
}

// need records verbs on the resource of c, or on a subresource such as "/status".
func (g *Group) need(c *mirror.Cache, subresource string, verbs ...string) {
	res := c.Resource()
	permission := Permission{Group: res.Group, Resource: res.Resource + subresource, Optional: c.Optional()}
	g.permissions = append(g.permissions, permission.each(c.Namespaces(), verbs...)...)
	for _, verb := range verbs {
		if verb != "get" && verb != "list" && verb != "watch" && subresource != "/finalizers" {
			g.written[res.GroupResource()] = true
		}
	}
}

// needStatus records what a write of the status needs.
func (g *Group) needStatus(c *mirror.Cache) {
	if c.Resource().StatusSubresource {
		g.need(c, "/status", "patch")
	} else {
		g.need(c, "", "patch")
	}
}

// needToReconcile records what a controller needs for its status, its finalizer and its events.
func (g *Group) needToReconcile(d *declaration) {
	c := d.primary
	if d.savesStatus {
		g.needStatus(c)
	}
	if d.finalizer != "" {
		g.need(c, "", "patch")
	}
	namespaces := c.Namespaces()
	if !c.Resource().Namespaced {
		namespaces = []string{metav1.NamespaceDefault}
	}
	g.permissions = append(g.permissions, Permission{Group: "events.k8s.io", Resource: "events"}.each(namespaces, "create", "patch")...)
}
