package controller

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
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
	for _, res := range g.serving.Lookups {
		for _, verb := range []string{"get", "list"} {
			p := Permission{Group: res.Group, Resource: res.Resource, Verb: verb}
			if res.Namespaced {
				p.Namespace = g.opts.Namespace
			}
			permissions = append(permissions, p)
		}
	}
	return permissions
}

// need records verbs on the resource of c, or on a subresource such as "/status".
func (g *Group) need(c *mirror.Cache, subresource string, verbs ...string) {
	res := c.Resource()
	for _, verb := range verbs {
		g.permissions = append(g.permissions, Permission{
			Group:     res.Group,
			Resource:  res.Resource + subresource,
			Verb:      verb,
			Namespace: c.Namespace(),
			Optional:  c.Feed().Optional,
		})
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
	namespace := c.Namespace()
	if !c.Resource().Namespaced {
		namespace = metav1.NamespaceDefault
	}
	for _, verb := range []string{"create", "patch"} {
		permission := Permission{Group: "events.k8s.io", Resource: "events", Verb: verb, Namespace: namespace}
		g.permissions = append(g.permissions, permission)
	}
}
