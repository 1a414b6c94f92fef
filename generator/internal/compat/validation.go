package compat

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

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
	case isAboutType(c.What):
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
		return judgeBound("minimum", lowerBound(c.before()), lowerBound(c.after()))
	case "maximum", "exclusiveMaximum":
		return judgeBound("maximum", upperBound(c.before()), upperBound(c.after()))
	case "rule":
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
	if c.New == "" {
		return caution(name+"-removed", checkClients, "%s", c.describe())
	}
	return refused(bySchema, breaking(name+"-changed", keepOrAccept, "%s", c.describe()))
}

func (c change) describe() string {
	switch {
	case c.Old == "":
		return "gains the " + c.What + " " + brief(c.New)
	case c.New == "":
		return "loses the " + c.What + " " + brief(c.Old)
	}
	return "changes its " + c.What + " from " + brief(c.Old) + " to " + brief(c.New)
}

func brief(value string) string { return crddiff.Brief(value) }

func isAboutType(keyword string) bool {
	return keyword == "type" || keyword == "x-kubernetes-int-or-string"
}

func typeName(s *props) string {
	if s.XIntOrString {
		return "int-or-string"
	}
	return cmp.Or(s.Type, "any")
}

// takesTypeOf reports whether a schema's type has every value of another's.
func takesTypeOf(s, other *props) bool {
	wide, narrow := typeName(s), typeName(other)
	return wide == narrow || wide == "any" || wide == "number" && narrow == "integer" ||
		wide == "int-or-string" && (narrow == "integer" || narrow == "string")
}

func (c change) judgeType() []Finding {
	before, after := typeName(c.before()), typeName(c.after())
	what := "changes its type from " + before + " to " + after
	switch {
	case before == after:
		return nil
	case !takesTypeOf(c.after(), c.before()):
		return refused(bySchema, breaking("type-changed", "add a field of another name, or change the type in a new version of the API", "%s", what))
	}
	return c.unlessReadByRule(caution("type-widened", checkClients, "%s", what), what)
}

// unlessReadByRule is unlessChecked for a change of the type that CEL gives the value itself.
func (c change) unlessReadByRule(found []Finding, what string) []Finding {
	if len(c.after().XValidations) > 0 {
		return undecided(what)
	}
	return c.unlessChecked(found, what)
}

func (c change) judgeFormat() []Finding {
	before, after := c.before(), c.after()
	fitsInt32 := lowerBound(before).limit >= math.MinInt32 && -upperBound(before).limit <= math.MaxInt32
	switch {
	case c.New == "" && before.Type == "string":
		return c.unlessReadByRule(c.judgeOpaque("format"), c.describe())
	case before.Type == "integer" && after.Format == "int32" && fitsInt32:
		return nil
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
			"no longer takes %s", brief(strings.Join(gone, ", "))))
	}
	if added := missing(after, before); len(added) > 0 {
		found = append(found, caution("enum-value-added", checkClients, "now also takes %s", brief(strings.Join(added, ", ")))...)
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
	_ = json.Unmarshal([]byte(c.Old+c.New), &rule) // one of them is empty, and crddiff has encoded the other
	text := brief(strconv.Quote(rule.Rule))
	if c.New == "" {
		return caution("rule-removed", checkClients, "loses the rule %s", text)
	}
	return refused(byRule, breaking("rule-added", keepOrAccept, "gains the rule %s", text))
}
