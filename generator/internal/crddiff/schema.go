package crddiff

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

type props = apiextensionsv1.JSONSchemaProps

// CompareSchemas is Compare for two schemas. Its paths name no version.
func CompareSchemas(before, after *props) []Difference {
	var c comparison
	c.schema(root("", before, after))
	return c.found
}

// place is where two schemas are compared. It holds the way there.
type place struct {
	path          string
	steps         []Step
	before, after []*props
}

func root(path string, before, after *props) place {
	return place{path: path, before: []*props{before}, after: []*props{after}}
}

func (p place) below(step Step, before, after *props) place {
	return place{
		path:   p.path + Path(step),
		steps:  append(slices.Clip(p.steps), step),
		before: append(slices.Clip(p.before), before),
		after:  append(slices.Clip(p.after), after),
	}
}

func (c *comparison) schema(p place) {
	before, after := p.before[len(p.before)-1], p.after[len(p.after)-1]
	path, first := strings.TrimSpace(p.path), len(c.found)
	switch {
	case before != nil && after != nil:
		c.add(Wording, path, "description", before.Description, after.Description)
		c.keywords(Meaning, path, rules(*before), rules(*after))
		c.members(path, WhatRule, validations(*before), validations(*after))
		c.members(path, WhatRequired, before.Required, after.Required)
	case p.steps[len(p.steps)-1].Element:
		c.add(Meaning, path, WhatElement, presence(before != nil), presence(after != nil))
	default:
		c.add(Meaning, path, WhatField, presence(before != nil), presence(after != nil))
	}
	for i := first; i < len(c.found); i++ {
		c.found[i].Steps, c.found[i].Before, c.found[i].After = p.steps, p.before, p.after
	}
	if before == nil || after == nil {
		return
	}

	if isRespelt(*before, *after) {
		c.respelt = append(c.respelt, path)
	}
	for _, key := range keys(before.Properties, after.Properties) {
		c.schema(p.below(Step{Key: key}, field(before, key), field(after, key)))
	}
	c.schema(p.below(Step{Element: true}, Element(before), Element(after)))
}

func field(s *props, key string) *props {
	if found, ok := s.Properties[key]; ok {
		return &found
	}
	return nil
}

// members compares two sets.
func (c *comparison) members(path, what string, before, after []string) {
	for _, member := range before {
		if !slices.Contains(after, member) {
			c.add(Meaning, path, what, member, "")
		}
	}
	for _, member := range after {
		if !slices.Contains(before, member) {
			c.add(Meaning, path, what, "", member)
		}
	}
}

func validations(s props) []string {
	var all []string
	for _, rule := range s.XValidations {
		rule.Rule = asSum(rule.Rule)
		all = append(all, encode(rule))
	}
	return all
}

func isRespelt(before, after props) bool {
	for _, old := range before.XValidations {
		for _, rule := range after.XValidations {
			if rule.Rule != old.Rule && rule.Rule == asSum(old.Rule) {
				return true
			}
		}
	}
	return false
}

// countedList is how older releases of controller-gen write the rules of ExactlyOneOf, AtMostOneOf and AtLeastOneOf.
var countedList = regexp.MustCompile(`^\[((?:has\(self\.\w+\),?)+)\]\.filter\(x,x==true\)\.size\(\) ([=<>]= 1)$`)

// asSum writes such a rule as they are written today.
func asSum(rule string) string {
	found := countedList.FindStringSubmatch(rule)
	switch {
	case found == nil:
		return rule
	case found[2] == ">= 1":
		return strings.ReplaceAll(found[1], ",", "||")
	}
	return "(" + strings.ReplaceAll(found[1], ",", "?1:0)+(") + "?1:0) " + found[2]
}

// rules returns the keywords that say what one value may be. Those of its allOf are merged into them.
func rules(s props) keywords {
	parts, enum := s.AllOf, enumOf(s)
	if Element(&s) != nil {
		s.Items, s.AdditionalProperties = nil, nil
	}
	s.AllOf, s.Enum, s.Description, s.Properties, s.Required, s.XValidations = nil, nil, "", nil, nil, nil
	found := keywordsOf(s)
	for _, part := range parts {
		isExclusive := part.ExclusiveMinimum || part.ExclusiveMaximum || s.ExclusiveMinimum || s.ExclusiveMaximum
		if len(part.Properties)+len(part.Required)+len(part.XValidations) > 0 || Element(&part) != nil || isExclusive {
			found["allOf"] += encode(part)
			continue
		}
		for key, value := range rules(part) {
			found[key] = both(key, found[key], value)
		}
	}
	delete(found, "enum")
	if enum != nil {
		found["enum"] = "[" + strings.Join(enum, ",") + "]"
	}
	return found
}

// enumOf returns the sorted values that a schema and all its parts allow, or nil if none has an enum.
func enumOf(s props) []string {
	var allowed []string
	for _, value := range s.Enum {
		var decoded any
		_ = utiljson.Unmarshal(value.Raw, &decoded) // null has no text
		allowed = append(allowed, encode(decoded))
	}
	for _, part := range s.AllOf {
		switch own := enumOf(part); {
		case allowed == nil:
			allowed = own
		case own != nil:
			allowed = slices.DeleteFunc(allowed, func(value string) bool { return !slices.Contains(own, value) })
		}
	}
	slices.Sort(allowed)
	return slices.Compact(allowed)
}

// both returns what two values of one keyword ask for together: of two bounds, the tighter.
func both(key, a, b string) string {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	isBound := errA == nil && errB == nil && (strings.HasPrefix(key, "min") || strings.HasPrefix(key, "max"))
	switch {
	case a == "" || a == b:
		return b
	case !isBound:
		return min(a, b) + " and " + max(a, b)
	case strings.HasPrefix(key, "min") == (x > y):
		return a
	}
	return b
}
