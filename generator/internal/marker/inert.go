package marker

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Inert is a marker that reads like a rule of the schema and is none: most of validation-gen's, and openapi-gen's +enum.
type Inert struct {
	// Name lacks the plus sign.
	Name string
	// Instead is the marker that puts the rule into a CRD, or "" if that takes a CEL rule.
	Instead string
	// alike are the names of the markers that make this one needless.
	alike []string
	value string
}

const (
	validation = "kubebuilder:validation:"
	celRule    = validation + "XValidation"
)

// counterparts maps markers to those that do their work in a CRD. The first takes the same value, if it takes one.
var counterparts = map[string][]string{
	"enum":              {"k8s:enum", validation + "Enum"},
	"k8s:enum":          {"k8s:enum", validation + "Enum"},
	"k8s:optional":      {"optional", "k8s:optional", validation + "Optional"},
	"k8s:required":      {"required", "k8s:required", validation + "Required"},
	"k8s:immutable":     {"k8s:immutable", celRule},
	"k8s:listType":      {"listType", "k8s:listType"},
	"k8s:listMapKey":    {"listMapKey", "k8s:listMapKey"},
	"k8s:unique":        {"listType", "k8s:listType"},
	"k8s:minimum":       {validation + "Minimum"},
	"k8s:maximum":       {validation + "Maximum"},
	"k8s:minLength":     {validation + "MinLength"},
	"k8s:maxLength":     {validation + "MaxLength"},
	"k8s:minItems":      {validation + "MinItems"},
	"k8s:maxItems":      {validation + "MaxItems"},
	"k8s:minProperties": {validation + "MinProperties"},
	"k8s:maxProperties": {validation + "MaxProperties"},
	"k8s:format":        {validation + "Format", validation + "Pattern", celRule},
	"default":           {"kubebuilder:default"},
}

var (
	inertName = regexp.MustCompile(`^\+(enum$|default\b|k8s:[\w:-]+)`)
	// stability wraps another marker, as in +k8s:beta(since: "1.37")=+k8s:optional.
	stability = regexp.MustCompile(`^\+k8s:(?:alpha|beta)(?:\([^)]*\))?=(\+.*)$`)
	// ofGenerator matches the markers that turn another of upstream's generators on or off.
	ofGenerator = regexp.MustCompile(`^k8s:([\w-]+-gen\b|openapi-)`)
	ofUnion     = regexp.MustCompile(`^k8s:(union|zeroOrOneOf)`)
	testsFormat = regexp.MustCompile(`\b(format\.|matches\(|is(IP|CIDR|URL|Quantity|Semver)\()`)
	refusesAll  = regexp.MustCompile(`\brule=\W?false\b`)
)

// AsInert describes a marker that has no effect at a place, a Type or a Field, though it looks as if it had.
func AsInert(text string, place Target) (Inert, bool) {
	if e := Lookup(text); e != nil && (!e.Shared || e.Targets.Has(place)) {
		return Inert{}, false
	}
	if wrapped := stability.FindStringSubmatch(text); wrapped != nil {
		text = wrapped[1]
	}
	m := inertName.FindStringSubmatch(text)
	if m == nil || ofGenerator.MatchString(m[1]) || m[1] == "default" && Lookup(text) == nil {
		return Inert{}, false
	}
	alike, known := counterparts[m[1]]
	if !known {
		return Inert{Name: m[1], alike: []string{celRule}, value: firstWord(Value(text))}, true
	}
	inert := Inert{Name: m[1], Instead: "+" + alike[0], alike: alike, value: firstWord(Value(text))}
	if value := Value(text); value != "" {
		inert.Instead += "=" + value
	}
	return inert, true
}

// CoveredBy reports whether one of some other markers states the rule in a way that counts.
func (i Inert) CoveredBy(others List, place Target) bool {
	return slices.ContainsFunc(others, func(m Marker) bool {
		e := Lookup(m.Text)
		if e == nil || !e.Targets.Has(place) {
			return false
		}
		if i.Instead == "" && strings.HasSuffix(e.Name, "OneOf") {
			return ofUnion.MatchString(i.Name)
		}
		return slices.Contains(i.alike, e.Name) && i.isStatedBy(e.Name, m)
	})
}

// isStatedBy looks at the value of a marker that is of the right sort.
func (i Inert) isStatedBy(name string, m Marker) bool {
	value := firstWord(m.Value())
	switch {
	case name == celRule:
		return i.isStatedInCEL(m.Text)
	case strings.HasPrefix(name, validation+"Max"):
		return isAtMost(value, i.value)
	case strings.HasPrefix(name, validation+"Min"):
		return isAtMost(i.value, value)
	case name == validation+"Format", strings.Contains(name, "list"):
		return strings.TrimPrefix(value, "k8s-") == strings.TrimPrefix(i.value, "k8s-")
	}
	return true
}

// isStatedInCEL reports whether a rule has what it takes to do the marker's work. Of most markers that is not known.
func (i Inert) isStatedInCEL(rule string) bool {
	switch i.Name {
	case "k8s:immutable", "k8s:update":
		return strings.Contains(rule, "oldSelf")
	case "k8s:format":
		return testsFormat.MatchString(rule)
	case "k8s:forbidden":
		return refusesAll.MatchString(rule)
	case "k8s:neq":
		return strings.Contains(rule, "!=") && strings.Contains(rule, i.value)
	}
	return false
}

func isAtMost(low, high string) bool {
	a, errA := strconv.ParseFloat(low, 64)
	b, errB := strconv.ParseFloat(high, 64)
	return errA == nil && errB == nil && a <= b
}

// firstWord drops the comment that may follow a value.
func firstWord(value string) string {
	word, _, _ := strings.Cut(value, " ")
	return strings.Trim(word, `"`)
}
