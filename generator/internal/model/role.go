package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Role is a ClusterRole, or a Role if it has a namespace.
type Role struct {
	Name, Namespace string
	Rules           []rbacv1.PolicyRule
}

// Roles sorts permissions into roles. Those that name none go into a role of the given name. The rules are grouped and
// ordered as controller-gen does it, so that a kubebuilder project's role stays as it was.
func Roles(permissions []Permission, name string) []Role {
	var roles []Role
	for _, p := range permissions {
		wanted := Role{Name: cmp.Or(p.Role, name), Namespace: p.Namespace}
		i := slices.IndexFunc(roles, func(r Role) bool { return compareRoles(r, wanted) == 0 })
		if i < 0 {
			i = len(roles)
			roles = append(roles, wanted)
		}
		roles[i].Rules = append(roles[i].Rules, perResource(p.PolicyRule)...)
	}
	for i := range roles {
		roles[i].Rules = condense(roles[i].Rules)
	}
	slices.SortFunc(roles, compareRoles)
	return roles
}

func compareRoles(a, b Role) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

// perResource splits a rule into one for each resource, with sorted lists.
func perResource(rule rbacv1.PolicyRule) []rbacv1.PolicyRule {
	rule = rbacv1.PolicyRule{
		APIGroups: union(rule.APIGroups), Resources: union(rule.Resources), ResourceNames: union(rule.ResourceNames),
		Verbs: union(rule.Verbs), NonResourceURLs: union(rule.NonResourceURLs),
	}
	if len(rule.Resources) == 0 {
		return []rbacv1.PolicyRule{rule}
	}
	var rules []rbacv1.PolicyRule
	for _, resource := range rule.Resources {
		one := rule
		one.Resources = []string{resource}
		rules = append(rules, one)
	}
	return rules
}

// condense joins the rules that differ only in their verbs, then only in their resources, their groups and their URLs.
func condense(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	rules = joinOver(rules, func(r *rbacv1.PolicyRule) *[]string { return &r.Verbs })
	rules = joinOver(rules, func(r *rbacv1.PolicyRule) *[]string { return &r.Resources })
	rules = joinOver(rules, func(r *rbacv1.PolicyRule) *[]string { return &r.APIGroups })
	rules = joinOver(rules, func(r *rbacv1.PolicyRule) *[]string { return &r.NonResourceURLs })
	slices.SortFunc(rules, func(a, b rbacv1.PolicyRule) int {
		return cmp.Or(strings.Compare(sortKey(a), sortKey(b)), slices.Compare(a.Verbs, b.Verbs))
	})
	for i, rule := range rules {
		if slices.Contains(rule.Verbs, rbacv1.VerbAll) {
			rules[i].Verbs = []string{rbacv1.VerbAll}
		}
	}
	return rules
}

// joinOver joins the rules that are equal but for one list.
func joinOver(rules []rbacv1.PolicyRule, list func(*rbacv1.PolicyRule) *[]string) []rbacv1.PolicyRule {
	var joined []rbacv1.PolicyRule
	places := map[string]int{}
	for _, rule := range rules {
		rest := rule
		*list(&rest) = nil
		key := fmt.Sprintf("%q", [][]string{rest.APIGroups, rest.Resources, rest.ResourceNames, rest.Verbs, rest.NonResourceURLs})
		if i, ok := places[key]; ok {
			*list(&joined[i]) = union(*list(&joined[i]), *list(&rule))
		} else {
			places[key] = len(joined)
			joined = append(joined, rule)
		}
	}
	return joined
}

// sortKey has the separators that give controller-gen's order.
func sortKey(rule rbacv1.PolicyRule) string {
	var parts []string
	for _, list := range [][]string{rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs} {
		parts = append(parts, strings.Join(list, "&"))
	}
	return strings.Join(parts, " + ")
}

// union returns the items of some lists, sorted and each once.
func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
