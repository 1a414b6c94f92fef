package manifests

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/wiring"
)

const rbacMarker = "+kubebuilder:rbac"

// rule spells a rule as a marker, which is the only form that controller-tools takes.
func rule(group, resource string, verbs ...string) string {
	return fmt.Sprintf("%s:groups=%q,resources=%q,verbs=%s", rbacMarker, group, resource, strings.Join(verbs, ";"))
}

func leaseRule() string {
	return rule("coordination.k8s.io", "leases", "get", "watch", "create", "update")
}

// declaredRules returns exactly what the runtime sends for the declarations.
func declaredRules(controllers []*wiring.Controller) []string {
	var rules []string
	allow := func(b *wiring.Binding, subresource string, verbs ...string) {
		rules = append(rules, rule(b.Of.Package.Group, b.Of.Plural+subresource, verbs...))
	}
	for _, c := range controllers {
		own := c.Bindings[0]
		allow(own, "", append([]string{"get"}, own.Reconciles.Writes...)...)
		if own.Reconciles.Status && own.Of.StatusSubresource {
			allow(own, "/status", "patch")
		}
		if own.Reconciles.Status && !own.Of.StatusSubresource || own.Reconciles.Finalizer != "" {
			allow(own, "", "patch")
		}
		for _, b := range c.Bindings {
			allow(b, "", "list", "watch")
			if !b.Whole() {
				allow(b, "", "get")
			}
			if b.Role == declare.RoleOwns {
				allow(b, "", "get", "create", "patch", "delete")
			}
			if b.Role == declare.RoleOwns && !b.Owns.ByLabel {
				allow(own, "/finalizers", "update") // for blockOwnerDeletion
			}
		}
		rules = append(rules, rule("events.k8s.io", "events", "create", "patch"))
	}
	return rules
}

// MarkedRules returns the project's +kubebuilder:rbac markers, from any comment, and reports those that are wrong.
func MarkedRules(proj *project.Project, diags *diag.List) []string {
	var rules []string
	for _, source := range proj.Sources {
		if source.Author != project.User || !bytes.Contains(source.Content, []byte(rbacMarker)) {
			continue
		}
		var s scanner.Scanner
		file := token.NewFileSet().AddFile(proj.Abs(source.Path), -1, len(source.Content))
		s.Init(file, source.Content, nil, scanner.ScanComments)
		for pos, tok, text := s.Scan(); tok != token.EOF; pos, tok, text = s.Scan() {
			if tok != token.COMMENT {
				continue
			}
			for at, line := range declare.CommentLines(file.Position(pos), text) {
				if line = strings.TrimSpace(line); strings.HasPrefix(line+":", rbacMarker+":") && checkRule(line, at, diags) {
					rules = append(rules, line)
				}
			}
		}
	}
	return rules
}

func checkRule(marker string, pos diag.Position, diags *diag.List) bool {
	const remedy = `write it like +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list, with groups="" for the core group`
	parsed, err := rbac.RuleDefinition.Parse(marker)
	r, _ := parsed.(rbac.Rule)
	switch {
	case diags.FailedAt(pos):
	case err != nil:
		reason, _, _ := strings.Cut(strings.Trim(err.Error(), "[]"), " (at ")
		diags.Errorf(pos, "%s does not parse: %s", rbacMarker, reason).Fix(remedy)
	case len(r.Verbs) == 0 || len(r.URLs) == 0 && (len(r.Groups) == 0 || len(r.Resources) == 0):
		diags.Errorf(pos, "a rule needs verbs, and either groups and resources or urls").Fix(remedy)
	case len(r.URLs) > 0 && (len(r.Groups)+len(r.Resources) > 0 || r.Namespace != ""):
		diags.Errorf(pos, "a rule for urls can have no groups, resources or namespace").Fix("give the urls a marker of their own")
	default:
		return true
	}
	return false
}

// role is a ClusterRole, or a Role if it has a namespace.
type role struct {
	Name, Namespace string
	rules           []rbacv1.PolicyRule
}

// mergeRules lets controller-tools group and order the rules, so that a kubebuilder project's role stays as it was.
func mergeRules(rules []string, name string) ([]role, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "rules.go", "package rules\n\n// "+strings.Join(rules, "\n// ")+"\n", parser.ParseComments)
	registry := &markers.Registry{}
	if err = cmp.Or(err, registry.Register(rbac.RuleDefinition)); err != nil {
		return nil, err
	}
	pkg := &loader.Package{Package: &packages.Package{Fset: fset, Syntax: []*ast.File{file}}}
	objects, err := rbac.GenerateRoles(&genall.GenerationContext{Collector: &markers.Collector{Registry: registry}, Roots: []*loader.Package{pkg}}, name)
	var roles []role
	for _, object := range objects {
		switch object := object.(type) {
		case rbacv1.ClusterRole:
			roles = append(roles, role{Name: object.Name, rules: object.Rules})
		case rbacv1.Role:
			roles = append(roles, role{object.Name, object.Namespace, object.Rules})
		}
	}
	return roles, err
}

func marshalRoles(roles []role) ([]byte, error) {
	var out []byte
	for _, r := range roles {
		object := rbacv1.Role{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role"},
			ObjectMeta: metav1.ObjectMeta{Name: r.Name, Namespace: r.Namespace},
			Rules:      append([]rbacv1.PolicyRule{}, r.rules...),
		}
		if r.Namespace == "" {
			object.Kind = "ClusterRole"
		}
		content, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		out = slices.Concat(out, []byte("---\n"), content)
	}
	return out, nil
}
