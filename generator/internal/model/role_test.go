package model_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/packages"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

func TestRolesAreGroupedAsControllerGenDoesAndLoseNoGrant(t *testing.T) {
	const cases = 500
	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range cases {
		var permissions []model.Permission
		var asked []rbacv1.PolicyRule
		for range 1 + random.IntN(8) {
			rule := randomRule(random)
			asked = append(asked, rule)
			permissions = append(permissions, model.Permission{PolicyRule: rule})
		}
		ours := model.Roles(permissions, "manager")[0].Rules
		if !grantSame(ours, asked) {
			t.Fatalf("%v grants more or less than %v", ours, asked)
		}
		// controller-gen drops one of two joined rules that end up with the same groups and resources.
		if theirs := byControllerGen(t, asked); len(theirs) == len(ours) {
			compared++
			if diff := cmp.Diff(theirs, ours); diff != "" {
				t.Fatalf("for %v, -controller-gen +ctrlgen:\n%s", asked, diff)
			}
		}
	}
	if compared < cases*9/10 {
		t.Errorf("only %d of %d roles have as many rules as controller-gen's", compared, cases)
	}
}

func grantSame(a, b []rbacv1.PolicyRule) bool {
	more, _ := validation.Covers(a, b)
	less, _ := validation.Covers(b, a)
	return more && less
}

func randomRule(random *rand.Rand) rbacv1.PolicyRule {
	some := func(words ...string) []string {
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		return words[:1+random.IntN(2)]
	}
	rule := rbacv1.PolicyRule{Verbs: some("get", "list", "*")}
	if random.IntN(6) == 0 {
		rule.NonResourceURLs = some("/metrics", "/healthz", "/api")
		return rule
	}
	rule.APIGroups = some("", "apps", "apps.example.com", "batch")
	rule.Resources = some("pods", "pods/status", "jobs", "deployments")
	if random.IntN(6) == 0 {
		rule.ResourceNames = some("a", "b")
	}
	return rule
}

func byControllerGen(t *testing.T, rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	t.Helper()
	text := "package rules\n\n"
	for _, rule := range rules {
		text += "// +kubebuilder:rbac:" + strings.TrimPrefix(argument("verbs", rule.Verbs), ",") + argument("groups", rule.APIGroups) +
			argument("resources", rule.Resources) + argument("resourceNames", rule.ResourceNames) + argument("urls", rule.NonResourceURLs) + "\n"
	}
	fset, registry := token.NewFileSet(), &markers.Registry{}
	file, err := parser.ParseFile(fset, "rules.go", text, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	if err := registry.Register(rbac.RuleDefinition); err != nil {
		t.Fatal(err)
	}
	pkg := &loader.Package{Package: &packages.Package{Fset: fset, Syntax: []*ast.File{file}}}
	roles, err := rbac.GenerateRoles(&genall.GenerationContext{Collector: &markers.Collector{Registry: registry}, Roots: []*loader.Package{pkg}}, "manager")
	if err != nil || len(roles) != 1 {
		t.Fatalf("controller-gen makes %v, %v of\n%s", roles, err, text)
	}
	return roles[0].(rbacv1.ClusterRole).Rules
}

func argument(name string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, strconv.Quote(value))
	}
	return "," + name + "={" + strings.Join(quoted, ",") + "}"
}
