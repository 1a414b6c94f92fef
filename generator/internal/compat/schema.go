package compat

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

// change is a difference between two schemas.
type change struct{ crddiff.Difference }

// before and after return the schemas at the place of the change. One is nil for a field that is added or removed.
func (c change) before() *props { return c.Before[len(c.Before)-1] }
func (c change) after() *props  { return c.After[len(c.After)-1] }

// holders returns the schemas that lead to the place in each CRD, from the root.
func (c change) holders() (before, after []*props) {
	return c.Before[:len(c.Before)-1], c.After[:len(c.After)-1]
}

func compareSchemas(before, after *crddiff.Version) []Finding {
	var found []Finding
	for _, d := range crddiff.CompareSchemas(before.Schema.OpenAPIV3Schema, after.Schema.OpenAPIV3Schema) {
		c := change{d}
		if c.followsFromType() {
			continue
		}
		for _, f := range c.judge() {
			f.Version, f.steps = before.Name, slices.Concat(c.Steps, f.steps)
			found = merge(found, f)
		}
	}
	return found
}

// followsFromType reports whether the change lies at or below a value that no longer takes its old type. That is all
// that there is to say of it.
func (c change) followsFromType() bool {
	for i, before := range c.Before {
		after := c.After[i]
		isTheTypeItself := i == len(c.Before)-1 && crddiff.IsAboutType(c.What)
		if before != nil && after != nil && !takesTypeOf(after, before) && !isTheTypeItself {
			return true
		}
	}
	return false
}

// merge adds a finding, or joins it to an earlier one of that name and place.
func merge(found []Finding, f Finding) []Finding {
	i := slices.IndexFunc(found, func(other Finding) bool { return other.Name == f.Name && slices.Equal(other.steps, f.steps) })
	switch {
	case i < 0:
		return append(found, f)
	case !strings.Contains(found[i].Message, f.Message):
		found[i].Message += ", and " + f.Message
	}
	return found
}

func (c change) judge() []Finding {
	switch c.What {
	case crddiff.WhatField:
		return c.judgeField()
	case crddiff.WhatElement:
		return c.judgeElement()
	case crddiff.WhatRequired:
		return c.judgeRequired()
	case "x-kubernetes-preserve-unknown-fields", "additionalProperties":
		return c.judgeUnknownFields()
	case "x-kubernetes-embedded-resource":
		return c.judgeResource()
	case "x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type":
		return c.judgeMerging()
	case "nullable":
		return c.judgeNullable()
	case "default":
		return c.judgeDefault()
	}
	found := c.judgeValidation()
	for i := range found {
		found[i].keyword = c.What
	}
	return found
}

// refused says which of a server's checks shows the findings on an object.
func refused(by check, found []Finding) []Finding {
	for i := range found {
		found[i].refusedBy = by
	}
	return found
}

// isOpen reports whether the last of a chain of schemas keeps unknown keys with all that is below them. The items of a
// list have that from the list.
func isOpen(chain []*props) bool {
	s := chain[len(chain)-1]
	if s.AdditionalProperties != nil {
		return false
	}
	if s.XPreserveUnknownFields != nil {
		return true
	}
	holders := chain[:len(chain)-1]
	return len(holders) > 0 && holders[len(holders)-1].Type == "array" && isOpen(holders)
}

// tookUnknownKeys reports whether the last of a chain of schemas stores keys that it has no field for.
func tookUnknownKeys(chain []*props) bool {
	additional := chain[len(chain)-1].AdditionalProperties
	return isOpen(chain) || additional != nil && additional.Allows
}

// takesAnything reports whether a schema keeps every value as it is.
func takesAnything(s *props) bool {
	return len(crddiff.CompareSchemas(s, &props{XPreserveUnknownFields: new(true), Nullable: true})) == 0
}

func (c change) judgeField() []Finding {
	before, after := c.holders()
	switch added := c.before() == nil; {
	case added && tookUnknownKeys(before) && !takesAnything(c.after()):
		return refused(bySchema, breaking("field-constrained", "choose a name that no object can have used, or "+inNewVersion,
			"is a new field where any key was kept, so a value that an object has there may be refused or pruned"))
	case added && c.after().Default != nil && refusesItsDefault(c.after()):
		return defaultRefused()
	case added && c.after().Default != nil:
		return c.orRuleAffected(nil, "is a new field with a default")
	case added:
		return nil
	case isOpen(after):
		return c.untyped()
	}
	return refused(byPruning, breaking("field-removed", "keep the field and say that it is deprecated, or remove it in a new version of the API",
		"is removed, so a server drops it from stored objects and from requests"))
}

func (c change) untyped() []Finding {
	const what = "is no longer described"
	return c.orRuleAffected(caution("field-untyped", checkClients, "%s, so any value is kept there", what), what)
}

// judgeElement judges a schema for the values of a map that comes or goes.
func (c change) judgeElement() []Finding {
	before, after := c.holders()
	switch added := c.before() == nil; {
	case added && (tookUnknownKeys(before) || before[len(before)-1].Type == "array") && !takesAnything(c.after()):
		return refused(bySchema, breaking("values-constrained", inNewVersion, "took any value, and now has a schema"))
	case added:
		return nil
	case isOpen(after):
		return c.untyped()
	}
	return refused(byPruning, breaking("values-removed", inNewVersion, "no longer has a schema, so a server drops those values"))
}

func (c change) judgeRequired() []Finding {
	key := c.Member()
	field, described := c.after().Properties[key]
	var found []Finding
	switch {
	case c.New == "" && described:
		found = caution("required-removed", checkClients, "is no longer required")
	case c.New != "" && field.Default == nil:
		found = refused(bySchema, breaking("required-added", "make it optional, or give it a default", "is now required"))
	default:
		return nil
	}
	found[0].steps = []crddiff.Step{{Key: key}}
	return found
}

func (c change) judgeUnknownFields() []Finding {
	additional := c.after().AdditionalProperties
	switch {
	case isOpen(c.Before) && !isOpen(c.After) && crddiff.Element(c.after()) == nil,
		c.before().Type == "array" && isOpen(c.Before) && !isOpen(c.After),
		tookUnknownKeys(c.Before) && !tookUnknownKeys(c.After):
		return refused(byPruning, breaking("unknown-fields-pruned", inNewVersion, "no longer keeps unknown fields"))
	case c.What == "additionalProperties" && additional != nil && !additional.Allows:
		return nil // the old schema pruned them
	case !tookUnknownKeys(c.Before) && tookUnknownKeys(c.After):
		const what = "now keeps unknown fields"
		if hasRuleOnKeys(c.after()) {
			return ruleAffected(what)
		}
		return c.orRuleAffected(caution("unknown-fields-kept", "check that a misspelt field may go unnoticed there", what), what)
	}
	return nil
}

func (c change) judgeResource() []Finding {
	if c.after().XEmbeddedResource {
		return refused(bySchema, breaking("embedded-resource-added", inNewVersion, "must now be an object with a kind and valid metadata"))
	}
	return caution("embedded-resource-removed", checkClients, "need no longer be an object with a kind and valid metadata")
}

func (c change) judgeMerging() []Finding {
	if c.What != "x-kubernetes-map-type" {
		return refused(byListType, breaking("list-type-changed", inNewVersion,
			"changes from %s to %s, so a server may refuse it, and an apply merges it otherwise", listType(c.before()), listType(c.after())))
	}
	if c.New == "" {
		return caution("map-type-granular", "check the clients that apply it", "is no longer atomic, so an apply keeps the keys of other managers")
	}
	return breaking("map-type-atomic", inNewVersion, "is now atomic, so an apply replaces the keys of other managers")
}

func listType(s *props) string {
	switch {
	case s.XListType == nil:
		return "an atomic list"
	case *s.XListType == "set":
		return "a set"
	}
	return "a list with the keys " + strings.Join(s.XListMapKeys, ", ")
}
