package crddiff

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type props = apiextensionsv1.JSONSchemaProps

func (c *comparison) schema(path string, before, after props) {
	c.add(Wording, path, "description", before.Description, after.Description)
	c.keywords(Meaning, path, rules(before), rules(after))
	c.members(path, "rule", validations(before), validations(after))
	if isRespelt(before, after) {
		c.respelt = append(c.respelt, strings.TrimSpace(path))
	}
	c.members(path, "required", before.Required, after.Required)
	for _, key := range keys(before.Properties, after.Properties) {
		a, inBefore := before.Properties[key]
		b, inAfter := after.Properties[key]
		if inBefore && inAfter {
			c.schema(path+"."+key, a, b)
		} else {
			c.add(Meaning, path+"."+key, "field", presence(inBefore), presence(inAfter))
		}
	}
	switch a, b := element(before), element(after); {
	case a != nil && b != nil:
		c.schema(path+"[]", *a, *b)
	default:
		c.add(Meaning, path+"[]", "schema", presence(a != nil), presence(b != nil))
	}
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

// element returns the schema of a list's items or a map's values, or nil.
func element(s props) *props {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	}
	return nil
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
	if element(s) != nil {
		s.Items, s.AdditionalProperties = nil, nil
	}
	s.AllOf, s.Enum, s.Description, s.Properties, s.Required, s.XValidations = nil, nil, "", nil, nil, nil
	found := keywordsOf(s)
	for _, part := range parts {
		if len(part.Properties)+len(part.Required)+len(part.XValidations) > 0 || element(part) != nil {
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
		allowed = append(allowed, string(value.Raw))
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
