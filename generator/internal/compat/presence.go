package compat

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

func (c change) judgeNullable() []Finding {
	if !c.after().Nullable {
		return refused(byPruning, breaking("nullable-removed", "keep it nullable", "no longer keeps a null"))
	}
	const what = "now keeps a null"
	if len(c.after().Enum) > 0 || c.isComparedWhole(true) {
		return ruleAffected(what)
	}
	return c.orRuleAffected(caution("nullable-added", checkClients, what), what)
}

func (c change) judgeDefault() []Finding {
	const remedy = "check the objects that leave it out, and those that GitOps tools compare with their manifests"
	switch {
	case c.New != "" && refusesItsDefault(c.after()):
		return defaultRefused()
	case c.New == "" && c.needsValue():
		return refused(bySchema, breaking("default-needed", "keep the default", "loses its default, without which it may not be left out or null"))
	case c.isComparedWhole(c.Old != ""), c.Old != "" && c.New != "" && usesOldSelf(c.after()):
		// A stored object has the old default, and a request that leaves the field out no longer gets it. A first default goes to both.
		return ruleAffected(c.describe())
	case c.Old == "":
		what := "gains the default " + crddiff.Brief(c.New)
		return c.orRuleAffected(caution("default-added", remedy, "%s, also in stored objects", what), what)
	case c.New != "":
		what := "changes its default from " + crddiff.Brief(c.Old) + " to " + crddiff.Brief(c.New)
		return c.orRuleAffected(caution("default-changed", remedy, "%s", what), what)
	}
	what := "loses its default " + crddiff.Brief(c.Old)
	return c.orRuleAffected(caution("default-removed", remedy, "%s", what), what)
}

func usesOldSelf(s *props) bool {
	return slices.ContainsFunc(s.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return strings.Contains(rule.Rule, "oldSelf") })
}

// refusesItsDefault is for the defaults within a map's values, which a server does not check when the CRD is installed.
func refusesItsDefault(s *props) bool {
	v, err := newValidator(&props{Type: "object", Properties: map[string]props{"field": *s}})
	return err == nil && len(v.refusals(map[string]any{})) > 0
}

func defaultRefused() []Finding {
	return refused(bySchema, breaking("default-invalid", "fix the default", "has a default that its own schema refuses"))
}

// needsValue reports whether the place is a required field, or an item of a list, whose null a default replaces.
func (c change) needsValue() bool {
	if len(c.Steps) == 0 {
		return false
	}
	_, holders := c.holders()
	holder, step := holders[len(holders)-1], c.Steps[len(c.Steps)-1]
	if step.Element {
		return holder.Type == "array" && !c.after().Nullable
	}
	return slices.Contains(holder.Required, step.Key)
}

// orRuleAffected is for a change of what a server sees at a place when the same object is sent. It returns found, unless
// a rule that stays may look there: nothing tells what that rule will say.
func (c change) orRuleAffected(found []Finding, what string) []Finding {
	_, holders := c.holders()
	for i, holder := range holders {
		isParent := i == len(holders)-1
		if comparesWhole(holder) || isParent && hasRuleOnKeys(holder) || c.isNamedByRule(holder) {
			return ruleAffected(what)
		}
	}
	if len(holders) > 1 && c.isListKey(holders[len(holders)-2]) {
		return ruleAffected(what)
	}
	return found
}

func ruleAffected(what string) []Finding {
	return breaking("rule-affected", "check that the rules around it take every object that they took, and then accept this finding",
		"%s, and a rule around it may refuse the result", what)
}

// comparesWhole reports whether a schema has a rule, other than CEL, that may look at any depth.
func comparesWhole(s *props) bool {
	isSet := s.XListType != nil && *s.XListType == "set"
	return isSet || len(s.Enum)+len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil
}

func hasRuleOnKeys(s *props) bool {
	return s.MinProperties != nil || s.MaxProperties != nil || comparesWhole(s)
}

func (c change) isListKey(list *props) bool {
	return slices.Contains(list.XListMapKeys, c.Steps[len(c.Steps)-1].Key)
}

// isNamedByRule reports whether one of a schema's CEL rules has the name of the nearest field.
func (c change) isNamedByRule(s *props) bool {
	var key string
	for _, step := range c.Steps {
		if !step.Element {
			key = step.Key
		}
	}
	if _, holders := c.holders(); c.Steps[len(c.Steps)-1].Element && s == holders[len(holders)-1] {
		return len(s.XValidations) > 0 // a rule on a list or a map needs no name to reach its elements
	}
	return slices.ContainsFunc(s.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return namesKey(rule.Rule, key) })
}
