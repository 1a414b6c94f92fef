package compat

import (
	"regexp"
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"
)

var (
	// celToken is a string literal or a name.
	celToken = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+`)
	// celCount asks only whether a value is there, or how large it is.
	celCount = regexp.MustCompile(`\b(?:has|size)\([\w.?]+\)`)
	// celVariables are those that a macro declares.
	celVariables = regexp.MustCompile(`\.(?:all|exists|exists_one|existsOne|map|filter|sortBy|transform\w+)\(\s*(\w+)\s*,(?:\s*(\w+)\s*,)?`)
	// celStep follows a value of which a rule takes only a part. Its groups are a name, and a method's parenthesis.
	celStep = regexp.MustCompile(`^(?:\[[^\]]*\])*\s*\.\s*\??(\w+)(\(?)`)
)

// namesKey reports whether a rule has a key as a name that it does not call, or as a string.
func namesKey(rule, key string) bool {
	escaped, hasName := apiservercel.Escape(key)
	for _, at := range celToken.FindAllStringIndex(rule, -1) {
		name := strings.Trim(rule[at[0]:at[1]], `"'`)
		isCall := strings.HasPrefix(rule[at[1]:], "(")
		if !isCall && (name == key || hasName && name == escaped) {
			return true
		}
	}
	return false
}

// isComparedWhole reports whether a CEL rule may use the value as a part of one that holds it, as self == oldSelf does.
// Rules that use oldSelf count only if transitions is set.
func (c change) isComparedWhole(transitions bool) bool {
	_, holders := c.holders()
	for i, holder := range holders {
		for _, rule := range holder.XValidations {
			if !transitions && strings.Contains(rule.Rule, "oldSelf") {
				continue
			}
			names, passesElement := []string{"self", "oldSelf"}, false
			for _, step := range c.Steps[i : len(c.Steps)-1] {
				escaped, _ := apiservercel.Escape(step.Key) // a rule cannot name a key that has no such form
				names, passesElement = append(names, step.Key, escaped), passesElement || step.Element
			}
			text := celVariables.ReplaceAllStringFunc(rule.Rule, func(macro string) string {
				if passesElement {
					names = append(names, celVariables.FindStringSubmatch(macro)[1:]...)
				}
				return macro[:strings.Index(macro, "(")+1]
			})
			if usesWhole(text, names) {
				return true
			}
		}
	}
	return false
}

// usesWhole reports whether a rule does more with one of some names than to select from it, count it or range over it.
func usesWhole(rule string, names []string) bool {
	rule = celCount.ReplaceAllString(rule, "0")
	for _, at := range celToken.FindAllStringIndex(rule, -1) {
		step := celStep.FindStringSubmatch(rule[at[1]:])
		takesPart := step != nil && (step[2] == "" || slices.Contains(partialMethods, step[1]))
		if !takesPart && slices.Contains(names, rule[at[0]:at[1]]) {
			return true
		}
	}
	return false
}

// partialMethods show a rule no more of a value than its size, or its elements under the name of a variable.
var partialMethods = []string{"size", "hasValue", "all", "exists", "exists_one", "existsOne", "map", "filter"}
