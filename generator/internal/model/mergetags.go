package model

import (
	"regexp"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// MergeRule overrides how server-side apply merges a value within a field.
type MergeRule struct {
	// Path leads from the field to the value. A step is a key, or [ItemKey].
	Path []string
	// Type is atomic, granular, set or map. Keys are those of a list of type map.
	Type string
	Keys []string
}

var (
	tagPair  = regexp.MustCompile(`([^ :"]+):"([^"]*)"`)
	pathStep = regexp.MustCompile(`\[\]|\w+`)
)

// MergeRulesOf reads the tags such as merge[]:"set", which the types that are made from CRD YAML have.
func (api *API) MergeRulesOf(f jsonform.Field) []MergeRule {
	if owner := api.Program.Owner(f.Var); owner == nil || !api.Program.FromCRD(owner) {
		return nil
	}
	var rules []MergeRule
	for _, pair := range tagPair.FindAllStringSubmatch(string(f.Tag), -1) {
		if path, ok := strings.CutPrefix(pair[1], "merge"); ok {
			words := strings.Split(pair[2], ",")
			rules = append(rules, MergeRule{Path: pathStep.FindAllString(path, -1), Type: words[0], Keys: words[1:]})
		}
	}
	return rules
}

// ResourceMergeRules are those by which a server merges an embedded resource, whatever its schema says.
func ResourceMergeRules() []MergeRule {
	return []MergeRule{
		{Path: []string{"metadata", "finalizers"}, Type: "set"},
		{Path: []string{"metadata", "ownerReferences"}, Type: "map", Keys: []string{"uid"}},
	}
}
