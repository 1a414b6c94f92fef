package clients

import (
	"cmp"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// withRules returns a type that merges as t does, but for the rules.
func (s schemaBuilder) withRules(t mergeType, rules []model.MergeRule) mergeType {
	for _, rule := range rules {
		t = s.withRule(t, rule)
	}
	return t
}

func (s schemaBuilder) withRule(t mergeType, rule model.MergeRule) mergeType {
	t = s.unshared(t)
	if len(rule.Path) == 0 {
		switch {
		case rule.Type == "atomic" && t.Map != nil:
			t.Map.Relationship = "atomic"
		case rule.Type == "granular" && t.Map != nil:
			t.Map.Relationship = ""
		case (rule.Type == "set" || rule.Type == "map") && t.List != nil:
			t.List.Relationship, t.List.Keys = "associative", rule.Keys
		}
		return t
	}

	step := rule.Path[0]
	rule.Path = rule.Path[1:]
	for _, c := range []*container{t.List, t.Map} {
		if step == model.ItemKey && c != nil && c.Element != nil {
			c.Element = new(s.withRule(*c.Element, rule))
		}
	}
	if step == model.ItemKey || t.Map == nil {
		return t
	}
	i := slices.IndexFunc(t.Map.Fields, func(f mergeField) bool { return f.Name == step })
	switch {
	case i >= 0:
		t.Map.Fields[i].Type = s.withRule(t.Map.Fields[i].Type, rule)
	case t.Map.Element != nil:
		t.Map.Fields = append(t.Map.Fields, mergeField{Name: step, Type: s.withRule(*t.Map.Element, rule)})
	}
	return t
}

// unshared returns a copy of a type, spelt out if it is named, whose outermost level is free to be changed.
func (s schemaBuilder) unshared(t mergeType) mergeType {
	relationship, nullable := t.Relationship, t.nullable
	if t.NamedType != "" {
		t = s.types[t.NamedType]
		t.nullable = nullable
	}
	if t.List != nil {
		t.List = new(*t.List)
	}
	if t.Map != nil {
		t.Map = new(*t.Map)
		t.Map.Fields = slices.Clone(t.Map.Fields)
		t.Map.Relationship = cmp.Or(relationship, t.Map.Relationship)
	}
	return t
}
