package resolve

import (
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// mayShareObjects is false if no object can be in both caches.
func mayShareObjects(a, b *model.Binding) bool {
	single := func(namespace string) bool { return namespace != "" && namespace != "*" }
	if a.Of.GroupKind() != b.Of.GroupKind() || single(a.Namespace) && single(b.Namespace) && a.Namespace != b.Namespace {
		return false
	}
	return satisfiable(append(labelRules(a.Selector), labelRules(b.Selector)...)) &&
		satisfiable(append(fieldRules(a.FieldSelector), fieldRules(b.FieldSelector)...))
}

// rule is what a selector asks of one key.
type rule struct {
	key string
	// values are those that it names.
	values  []string
	accepts func(labels.Set) bool
}

func labelRules(selector string) (rules []rule) {
	requirements, _ := labels.ParseToRequirements(selector) // a bad one has been reported
	for _, requirement := range requirements {
		if operator := requirement.Operator(); operator != selection.GreaterThan && operator != selection.LessThan {
			accepts := func(set labels.Set) bool { return requirement.Matches(set) }
			rules = append(rules, rule{requirement.Key(), requirement.ValuesUnsorted(), accepts})
		}
	}
	return rules
}

func fieldRules(selector string) (rules []rule) {
	parsed, err := fields.ParseSelector(selector)
	if err != nil {
		return nil // it has been reported
	}
	for _, requirement := range parsed.Requirements() {
		accepts := func(set labels.Set) bool {
			return (set[requirement.Field] == requirement.Value) != (requirement.Operator == selection.NotEquals)
		}
		rules = append(rules, rule{requirement.Field, []string{requirement.Value}, accepts})
	}
	return rules
}

// satisfiable reports whether each key can meet all its rules: by its absence, a value that one names, or any other.
func satisfiable(rules []rule) bool {
	const unnamed = "\x00"
	for _, first := range rules {
		ofKey := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.key != first.key })
		candidates := []labels.Set{{}, {first.key: unnamed}}
		for _, r := range ofKey {
			for _, value := range r.values {
				candidates = append(candidates, labels.Set{first.key: value})
			}
		}
		meetsAll := func(set labels.Set) bool {
			return !slices.ContainsFunc(ofKey, func(r rule) bool { return !r.accepts(set) })
		}
		if !slices.ContainsFunc(candidates, meetsAll) {
			return false
		}
	}
	return true
}
