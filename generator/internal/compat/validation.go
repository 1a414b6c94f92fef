package compat

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

// limitNames are the names that the keywords for lengths and counts have in findings.
var limitNames = map[string]string{
	"minLength": "min-length", "maxLength": "max-length", "minItems": "min-items", "maxItems": "max-items",
	"minProperties": "min-properties", "maxProperties": "max-properties",
}

const keepOrAccept = "undo this; or check that no stored object and no client depends on it, and accept this finding"

// judgeValidation judges a keyword that only limits values.
func (c change) judgeValidation() []Finding {
	switch {
	case crddiff.IsAboutType(c.What):
		return c.judgeType()
	case limitNames[c.What] != "":
		return c.judgeLimit()
	}
	switch c.What {
	case "format":
		return c.judgeFormat()
	case "enum":
		return c.judgeEnum()
	case "minimum", "exclusiveMinimum":
		if c.breaksBound(c.before().Minimum, c.after().Minimum) {
			return boundRefused("minimum")
		}
		return judgeBound("minimum", lowerBound(c.before()), lowerBound(c.after()))
	case "maximum", "exclusiveMaximum":
		if c.breaksBound(c.before().Maximum, c.after().Maximum) {
			return boundRefused("maximum")
		}
		return judgeBound("maximum", upperBound(c.before()), upperBound(c.after()))
	case crddiff.WhatRule:
		return c.judgeRule()
	case "pattern":
		return c.judgeOpaque("pattern")
	case "multipleOf":
		return c.judgeOpaque("multiple-of")
	}
	return c.judgeOpaque("constraint")
}

// judgeOpaque judges a keyword of whose two values nothing tells which takes more.
func (c change) judgeOpaque(name string) []Finding {
	switch {
	case c.New == "":
		return caution(name+"-removed", checkClients, "%s", c.describe())
	case c.Old == "":
		return refused(bySchema, breaking(name+"-added", keepOrAccept, "%s", c.describe()))
	}
	return refused(bySchema, breaking(name+"-changed", keepOrAccept, "%s", c.describe()))
}

func (c change) describe() string {
	switch {
	case c.Old == "":
		return "gains the " + c.What + " " + crddiff.Brief(c.New)
	case c.New == "":
		return "loses the " + c.What + " " + crddiff.Brief(c.Old)
	}
	return "changes its " + c.What + " from " + crddiff.Brief(c.Old) + " to " + crddiff.Brief(c.New)
}

// takesTypeOf reports whether a schema's type has every value of another's.
func takesTypeOf(s, other *props) bool {
	wide, narrow := crddiff.TypeName(s), crddiff.TypeName(other)
	return wide == narrow || wide == "any" || wide == "number" && narrow == "integer" ||
		wide == "int-or-string" && (narrow == "integer" || narrow == "string")
}

func (c change) judgeType() []Finding {
	before, after := crddiff.TypeName(c.before()), crddiff.TypeName(c.after())
	what := "changes its type from " + before + " to " + after
	switch {
	case before == after:
		return nil
	case !takesTypeOf(c.after(), c.before()):
		const remedy = "add a field of another name, or change the type in a new version of the API"
		return refused(bySchema, breaking("type-changed", remedy, "%s", what))
	}
	return c.orOwnRuleAffected(caution("type-widened", checkClients, "%s", what), what)
}

// orOwnRuleAffected is orRuleAffected for a change of the type that CEL gives the value itself.
func (c change) orOwnRuleAffected(found []Finding, what string) []Finding {
	if len(c.after().XValidations) > 0 {
		return ruleAffected(what)
	}
	return c.orRuleAffected(found, what)
}

func (c change) judgeFormat() []Finding {
	before, after := c.before(), c.after()
	fitsInt32 := lowerBound(before).limit >= math.MinInt32 && -upperBound(before).limit <= math.MaxInt32
	switch {
	case c.New == "" && before.Type == "string":
		return c.orOwnRuleAffected(c.judgeOpaque("format"), c.describe())
	case c.New == "" && widestFormats[before.Type] != "" && before.Type != after.Type:
		return nil // the type has a finding
	case c.New == "" && widestFormats[before.Type] != "":
		return caution("type-widened", checkClients, "changes its type from %s to %s", before.Format, widestFormats[before.Type])
	case before.Type == "integer" && after.Format == "int32" && fitsInt32:
		return nil
	case strings.ReplaceAll(c.Old, "-", "") == strings.ReplaceAll(c.New, "-", ""):
		// Validation ignores the dashes, but to CEL only date-time is a timestamp.
		return c.orOwnRuleAffected(nil, c.describe())
	}
	return c.judgeOpaque("format")
}

func (c change) judgeEnum() []Finding {
	if c.Old == "" || c.New == "" {
		return c.judgeOpaque("enum")
	}
	before, after := enumValues(c.Old), enumValues(c.New)
	var found []Finding
	if gone := missing(before, after); len(gone) > 0 {
		found = refused(bySchema, breaking("enum-value-removed", "keep the value, and say that it is deprecated",
			"no longer takes %s", crddiff.Brief(strings.Join(gone, ", "))))
	}
	if added := missing(after, before); len(added) > 0 {
		found = append(found, caution("enum-value-added", checkClients, "now also takes %s", crddiff.Brief(strings.Join(added, ", ")))...)
	}
	return found
}

func enumValues(list string) []string {
	var raw []json.RawMessage
	_ = json.Unmarshal([]byte(list), &raw) // crddiff has encoded it
	values := make([]string, len(raw))
	for i, value := range raw {
		values[i] = string(value)
	}
	return values
}

func (c change) judgeLimit() []Finding {
	before, _ := strconv.ParseInt(c.Old, 10, 64) // crddiff has encoded them, and an absent one is looked at below
	after, _ := strconv.ParseInt(c.New, 10, 64)
	isMinimum := strings.HasPrefix(c.What, "min")
	if c.Old == "" || c.New != "" && isMinimum == (after > before) {
		return refused(bySchema, breaking(limitNames[c.What]+"-tightened", keepOrAccept, "%s", c.describe()))
	}
	return caution(limitNames[c.What]+"-loosened", checkClients, "%s", c.describe())
}

// bound is a lower bound. An upper bound is that of the negated value.
type bound struct {
	limit     float64
	exclusive bool
	text      string
}

func lowerBound(s *props) bound {
	return tightest(s, func(part *props) (*float64, bool) { return part.Minimum, part.ExclusiveMinimum }, 1)
}

func upperBound(s *props) bound {
	return tightest(s, func(part *props) (*float64, bool) { return part.Maximum, part.ExclusiveMaximum }, -1)
}

// tightest returns the tightest bound of a schema and of the parts of its allOf.
func tightest(s *props, read func(*props) (limit *float64, exclusive bool), sign float64) bound {
	found := bound{limit: math.Inf(-1), text: "none"}
	if limit, exclusive := read(s); limit != nil {
		found = bound{limit: sign * *limit, exclusive: exclusive, text: strconv.FormatFloat(*limit, 'f', -1, 64)}
		if exclusive {
			found.text += ", exclusive"
		}
	}
	for i := range s.AllOf {
		if other := tightest(&s.AllOf[i], read, sign); other.compare(found) > 0 {
			found = other
		}
	}
	const exact = 1 << 53
	if s.Type == "integer" && found.exclusive && math.Abs(found.limit) < exact {
		found.limit, found.exclusive = math.Floor(found.limit)+1, false
	}
	return found
}

// compare is positive if b takes less than other does.
func (b bound) compare(other bound) int {
	switch {
	case b.limit != other.limit || b.exclusive == other.exclusive:
		return cmp.Compare(b.limit, other.limit)
	case b.exclusive:
		return 1
	}
	return -1
}

// breaksBound reports whether a bound no longer fits its type and format. A server installs such a CRD, and then finds
// fault with the bound whenever it checks a value.
func (c change) breaksBound(before, after *float64) bool {
	fits := func(limit *float64, s *props) bool {
		return limit == nil || validate.IsValueValidAgainstRange(*limit, s.Type, s.Format, "", "") == nil
	}
	return fits(before, c.before()) && !fits(after, c.after())
}

func boundRefused(keyword string) []Finding {
	return refused(bySchema, breaking("bound-invalid", "correct the bound, or widen the format",
		"has a %s that its type and format cannot hold, so a server refuses every value", keyword))
}

func judgeBound(keyword string, before, after bound) []Finding {
	const format = "changes its %s from %s to %s"
	switch after.compare(before) {
	case 1:
		return refused(bySchema, breaking(keyword+"-tightened", keepOrAccept, format, keyword, before.text, after.text))
	case -1:
		return caution(keyword+"-loosened", checkClients, format, keyword, before.text, after.text)
	}
	return nil
}

func (c change) judgeRule() []Finding {
	var rule apiextensionsv1.ValidationRule
	_ = json.Unmarshal([]byte(c.Member()), &rule) // crddiff has encoded it
	text := crddiff.Brief(strconv.Quote(rule.Rule))
	if c.New == "" {
		return caution("rule-removed", checkClients, "loses the rule %s", text)
	}
	return refused(byRule, breaking("rule-added", keepOrAccept, "gains the rule %s", text))
}
