package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Grant is one verb on one thing, in one role.
type Grant struct {
	// Role is like "ClusterRole manager", and Target like "deployments.apps".
	Role, Verb, Target string
}

// Beyond returns the grants of some roles that the others of the same names do not give.
func Beyond(roles, others []model.Role) []Grant {
	var grants []Grant
	for _, role := range roles {
		var given []rbacv1.PolicyRule
		for _, other := range others {
			if other.Name == role.Name && other.Namespace == role.Namespace {
				given = append(given, other.Rules...)
			}
		}
		name := "ClusterRole " + role.Name
		if role.Namespace != "" {
			name = "Role " + role.Namespace + "/" + role.Name
		}
		_, uncovered := validation.Covers(given, role.Rules)
		for _, rule := range uncovered {
			grants = append(grants, Grant{Role: name, Verb: rule.Verbs[0], Target: target(rule)})
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(strings.Compare(a.Role, b.Role), strings.Compare(a.Target, b.Target), strings.Compare(a.Verb, b.Verb))
	})
	return slices.Compact(grants)
}

// target names the one thing that a rule is about.
func target(rule rbacv1.PolicyRule) string {
	if len(rule.NonResourceURLs) > 0 {
		return rule.NonResourceURLs[0]
	}
	resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
	name := strings.TrimSuffix(strings.TrimSuffix(resource+"."+rule.APIGroups[0], ".")+"/"+subresource, "/")
	if len(rule.ResourceNames) > 0 {
		name += " named " + rule.ResourceNames[0]
	}
	return name
}

// Changes describes what roles gain and lose, in a line for each thing that they are about.
func Changes(before, after []model.Role) []string {
	return slices.Concat(describe("gains", Beyond(after, before)), describe("loses", Beyond(before, after)))
}

func describe(change string, grants []Grant) []string {
	var lines, verbs []string
	for i, grant := range grants {
		verbs = append(verbs, grant.Verb)
		if next := i + 1; next == len(grants) || grants[next].Role != grant.Role || grants[next].Target != grant.Target {
			lines = append(lines, fmt.Sprintf("%s %s %s on %s", grant.Role, change, strings.Join(verbs, ", "), grant.Target))
			verbs = nil
		}
	}
	return lines
}

// ReadRoles returns the roles in a file. generated is true if it holds nothing that markers cannot give.
func ReadRoles(content []byte) (roles []model.Role, generated bool) {
	held, err := decodeRoles(content)
	generated = err == nil && len(held) > 0
	for _, role := range held {
		generated = generated && isPlainRole(role)
		if isRole(role) {
			roles = append(roles, model.Role{Name: role.Name, Namespace: role.Namespace, Rules: role.Rules})
		}
	}
	return roles, generated
}

// otherLosses describes what a file of roles has beside grants, and so loses when it is replaced.
func otherLosses(content []byte) []string {
	held, err := decodeRoles(content)
	if err != nil {
		return []string{"it did not parse, so its earlier grants are not listed: compare them by hand"}
	}
	var lines []string
	for _, role := range held {
		if len(role.Labels)+len(role.Annotations) > 0 || role.AggregationRule != nil {
			lines = append(lines, fmt.Sprintf("%s %s loses its labels, annotations and aggregation rule", role.Kind, role.Name))
		}
	}
	return lines
}
