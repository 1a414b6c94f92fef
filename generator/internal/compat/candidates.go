package compat

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
)

// longest limits the strings and lists that are tried.
const longest = 300

// candidates returns values that two schemas may judge differently, the plainest first. base is valid by the first.
func candidates(base any, before, after *props) []any {
	all := slices.Concat([]any{base, absent{}}, sample.Values(before))
	for _, stricter := range outside(before, after) {
		all = append(all, sample.Values(&stricter)...)
	}
	switch base := base.(type) {
	case []any:
		all = append(all, slices.Concat(base, base), []any{})
		if len(base) > 0 && after.MaxItems != nil && *after.MaxItems < longest {
			all = append(all, slices.Repeat(base[:1], int(max(*after.MaxItems, 0))+1))
		}
	case map[string]any:
		all = append(all, otherObjects(base, before, after)...)
	}
	return append(all, "", "a", "A", "-", "a b", int64(0), int64(-1), int64(7), 0.5, int64(math.MaxInt32+1), false, map[string]any{"unknown": "a"})
}

// outside returns copies of the old schema that are cut down to what lies beyond one limit of the new one, or that ask
// for what its rules name.
func outside(before, after *props) []props {
	var all []props
	add := func(limit func(s *props)) {
		s := *before
		s.Default = nil
		limit(&s)
		all = append(all, s)
	}
	if n := after.Minimum; n != nil {
		add(func(s *props) { s.Maximum, s.ExclusiveMaximum = n, !after.ExclusiveMinimum })
	}
	if n := after.Maximum; n != nil {
		add(func(s *props) { s.Minimum, s.ExclusiveMinimum = n, !after.ExclusiveMaximum })
	}
	if n := after.MinLength; n != nil {
		add(func(s *props) { s.MaxLength = new(*n - 1) })
	}
	if n := after.MaxLength; n != nil && *n < longest {
		add(func(s *props) { s.MinLength = new(*n + 1) })
	}
	if n := after.MaxItems; n != nil && *n < longest {
		add(func(s *props) { s.MinItems = new(*n + 1) })
	}
	for _, rule := range after.XValidations {
		if !strings.Contains(rule.Rule, "oldSelf") {
			rule.Rule = "!(" + rule.Rule + ")"
			add(func(s *props) { s.XValidations = append(slices.Clip(s.XValidations), rule) })
		}
	}
	return all
}

// otherObjects returns an object with no keys, and with more.
func otherObjects(base map[string]any, before, after *props) []any {
	unknown := maps.Clone(base)
	unknown["unknown"] = "a"
	all := []any{map[string]any{}, unknown}
	if after.MaxProperties == nil || *after.MaxProperties >= longest {
		return all
	}

	full := maps.Clone(base)
	for key, field := range before.Properties {
		full[key] = sample.Values(&field)[0]
	}
	if element := crddiff.Element(before); element != nil {
		value := sample.Values(element)[0]
		for i := range int(*after.MaxProperties) {
			full["key"+strconv.Itoa(i+2)] = value
		}
	}
	return append(all, full)
}
