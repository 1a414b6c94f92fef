package crdtypes

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"k8s.io/kube-openapi/pkg/validation/validate"
)

// isInt32 reports whether an integer has the format int32, and names no value that is too wide for it.
// Before Kubernetes 1.36 the server goes by the bounds alone, and so stores such values.
func isInt32(s *schema) bool {
	return s.Format == "int32" && !slices.ContainsFunc(namedIntegers(s), func(n float64) bool {
		return n < math.MinInt32 || n > math.MaxInt32
	})
}

// namedIntegers returns the values that a schema's bounds, enum and default expressly allow.
func namedIntegers(s *schema) []float64 {
	var named []float64
	switch {
	case s.Maximum != nil && s.ExclusiveMaximum:
		named = append(named, math.Ceil(*s.Maximum)-1)
	case s.Maximum != nil:
		named = append(named, math.Floor(*s.Maximum))
	}
	switch {
	case s.Minimum != nil && s.ExclusiveMinimum:
		named = append(named, math.Floor(*s.Minimum)+1)
	case s.Minimum != nil:
		named = append(named, math.Ceil(*s.Minimum))
	}
	if s.MultipleOf != nil {
		named = append(named, *s.MultipleOf)
	}
	values := slices.Clone(s.Enum)
	if s.Default != nil {
		values = append(values, *s.Default)
	}
	for _, value := range values {
		var n float64
		if json.Unmarshal(value.Raw, &n) == nil {
			named = append(named, n)
		}
	}
	for _, branch := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		named = append(named, namedIntegers(&branch)...)
	}
	return named
}

// checkBounds warns of a bound that the type and format cannot hold. The server installs such a CRD, and then finds
// fault with the bound whenever it checks a value.
func (b *builder) checkBounds(s *schema, at site) {
	if s.Type != "integer" && s.Type != "number" {
		return
	}
	for _, bound := range []struct {
		keyword string
		value   *float64
	}{{"maximum", s.Maximum}, {"minimum", s.Minimum}, {"multipleOf", s.MultipleOf}} {
		fits := func(format string) bool {
			return bound.value == nil || validate.IsValueValidAgainstRange(*bound.value, s.Type, format, "", "") == nil
		}
		wider, limited := map[string]string{"integer int32": "int64", "number float": "double"}[s.Type+" "+s.Format]
		if fits("") && (!limited || fits(s.Format)) {
			continue
		}
		text := bound.keyword + " " + strconv.FormatFloat(*bound.value, 'f', -1, 64)
		if fits("") {
			b.diags.Warnf(at.pos(), "Kubernetes 1.36 and later refuse every value of %s: its %s does not fit the format %s",
				at, text, s.Format).
				Fix("change the format in the CRD to %s; the Go type holds the whole range", wider)
		} else {
			b.diags.Warnf(at.pos(), "the API server refuses every value of %s: its %s is no 64-bit integer", at, text).
				Fix("correct or remove the %s in the CRD", bound.keyword)
		}
		return
	}
}
