package declare

import (
	"bytes"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

const rbacMarker = "+kubebuilder:rbac"

// Rule is a +kubebuilder:rbac marker.
type Rule struct {
	rbac.Rule
	Pos diag.Position
	// Dir is the folder of its package.
	Dir string
	// InDeclaration is true if it stands in a declaration or in its doc comment, where controller-gen does not look.
	InDeclaration bool
}

// Rules returns the project's +kubebuilder:rbac markers, from any comment, and reports those that are wrong.
func Rules(tree *source.Tree, diags *diag.List) []Rule {
	var rules []Rule
	for _, file := range tree.Files() {
		if file.Author != project.User || !file.Mentions(rbacMarker) {
			continue
		}
		found := rbacMarkersOf(file.Syntax())
		if errs := file.Syntax().Errors; len(errs) > 0 && len(found) < bytes.Count(file.Content, []byte(rbacMarker)) {
			diags.Errorf(errs[0].Pos, "%s", errs[0].Message).Fix("fix the Go syntax, which hides RBAC markers of this file")
		}
		for _, m := range found {
			pos := tree.Fset.Position(m.Pos)
			if rule, ok := parseRule(m.Text, pos, diags); ok {
				rules = append(rules, Rule{Rule: rule, Pos: pos, Dir: file.Dir(), InDeclaration: file.Syntax().InDeclaration(m.Pos)})
			}
		}
	}
	for _, file := range tree.IgnoredFiles() {
		if !file.Mentions(rbacMarker) {
			continue
		}
		for _, m := range rbacMarkersOf(file.Syntax()) {
			diags.Warnf(tree.Fset.Position(m.Pos), "this marker grants nothing, because no build includes its file").
				Fix("move it into a file without `//go:build ignore`, or remove it")
		}
	}
	return rules
}

func rbacMarkersOf(file *source.Syntax) marker.List {
	var found marker.List
	for _, comment := range file.Comments {
		for _, m := range comment.Markers {
			if strings.HasPrefix(m.Text+":", rbacMarker+":") {
				found = append(found, m)
			}
		}
	}
	return found
}

func parseRule(text string, pos diag.Position, diags *diag.List) (rbac.Rule, bool) {
	const remedy = `write it like +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list, with groups="" for the core group`
	parsed, err := rbac.RuleDefinition.Parse(text)
	r, _ := parsed.(rbac.Rule)
	switch {
	case err != nil:
		reason, _, _ := strings.Cut(strings.Trim(err.Error(), "[]"), " (at ")
		diags.Errorf(pos, "%s does not parse: %s", rbacMarker, reason).UnlessErrorAt(pos).Fix(remedy)
	case len(r.Verbs) == 0 || len(r.URLs) == 0 && (len(r.Groups) == 0 || len(r.Resources) == 0):
		diags.Errorf(pos, "a rule needs verbs, and either groups and resources or urls").UnlessErrorAt(pos).Fix(remedy)
	case len(r.URLs) > 0 && (len(r.Groups)+len(r.Resources) > 0 || r.Namespace != ""):
		diags.Errorf(pos, "a rule for urls can have no groups, resources or namespace").Fix("give the urls a marker of their own")
	default:
		return r, true
	}
	return r, false
}
