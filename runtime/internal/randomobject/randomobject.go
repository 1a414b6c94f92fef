// Package randomobject draws values that the schema of a CRD takes, but for its CEL rules.
package randomobject

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/crschema"
)

const attempts = 20

// Drawer draws from a seeded source.
type Drawer struct{ *rand.Rand }

// Value returns one that a schema takes, or nil if it finds none.
func (d Drawer) Value(s *structural.Structural) any {
	schema := crschema.ValueOf(withoutParts(s))
	for range attempts {
		value := d.draw(s)
		if value == nil {
			return nil // it has tried often enough for one of the parts
		}
		if schema.Validate(value) == nil {
			return value
		}
	}
	return nil
}

// withoutParts spares checking the parts of a value again on each level, which takes minutes for a Pod's template.
func withoutParts(s *structural.Structural) *structural.Structural {
	own := *s
	own.Properties, own.AdditionalProperties = nil, nil
	if s.Items != nil {
		own.Items = &structural.Structural{}
	}
	return &own
}

func (d Drawer) draw(s *structural.Structural) any {
	rules := ptr.Deref(s.ValueValidation, structural.ValueValidation{})
	switch {
	case len(rules.Enum) > 0:
		return runtime.DeepCopyJSONValue(rules.Enum[d.IntN(len(rules.Enum))].Object)
	case s.XEmbeddedResource:
		return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": d.word(rules)}}
	case s.Type == "object":
		return d.object(s, rules)
	case s.Type == "array":
		return d.list(s, rules)
	case s.Type == "boolean":
		return d.IntN(2) == 0
	case s.Type == "number" && d.IntN(2) == 0:
		return d.fraction(rules)
	case s.Type == "integer" || s.Type == "number" || s.XIntOrString && d.IntN(3) == 0:
		return d.integer(rules)
	case s.XIntOrString && rules.Pattern != "" && d.IntN(4) > 0: // mostly a quantity
		return resource.NewQuantity(d.Int64N(4096)<<(10*d.IntN(4)), resource.BinarySI).String()
	}
	return d.text(rules)
}

func (d Drawer) object(s *structural.Structural, rules structural.ValueValidation) any {
	object := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[key]
		required := slices.Contains(rules.Required, key)
		if !required && property.Default.Object == nil && d.IntN(4) == 0 {
			continue
		}
		if value := d.Value(&property); value != nil {
			object[key] = value
		} else if required {
			return nil
		}
	}
	if values := s.AdditionalProperties; values != nil && values.Structural != nil {
		for range d.count(rules.MinProperties, rules.MaxProperties) {
			if value := d.Value(values.Structural); value != nil {
				object[d.word(structural.ValueValidation{})] = value
			}
		}
	}
	return object
}

func (d Drawer) list(s *structural.Structural, rules structural.ValueValidation) any {
	list := []any{}
	for range d.count(rules.MinItems, rules.MaxItems) {
		if item := d.Value(s.Items); item != nil {
			list = append(list, item)
		}
	}
	return list
}

func (d Drawer) count(least, most *int64) int {
	return int(min(ptr.Deref(least, 0)+d.Int64N(4), ptr.Deref(most, math.MaxInt64)))
}

// integer mostly stays near a bound or near zero, and at times goes far.
func (d Drawer) integer(rules structural.ValueValidation) int64 {
	n := d.Int64N([]int64{2, 10, 100, 1 << 30}[d.IntN(4)])
	step := max(int64(ptr.Deref(rules.MultipleOf, 1)), 1)
	switch {
	case rules.Maximum != nil && math.Abs(*rules.Maximum) < 1<<53 && d.IntN(2) == 0:
		n = int64(*rules.Maximum) - n
	case rules.Minimum != nil && math.Abs(*rules.Minimum) < 1<<53:
		n += int64(*rules.Minimum)
	case d.IntN(8) == 0: // seldom, since a schema does not tell that its Go type is unsigned
		n = -n
	}
	return n / step * step
}

// fraction lies between the bounds, if there are two.
func (d Drawer) fraction(rules structural.ValueValidation) any {
	share := d.Float64()
	n := float64(d.integer(rules)) + share
	if rules.Minimum != nil && rules.Maximum != nil {
		n = (1-share)*(*rules.Minimum) + share*(*rules.Maximum)
	}
	if step := ptr.Deref(rules.MultipleOf, 0); step > 0 {
		n = math.Round(n/step) * step
	}
	if n == math.Trunc(n) && math.Abs(n) < 1<<63 {
		return int64(n) // as its JSON would decode
	}
	return n
}

func (d Drawer) text(rules structural.ValueValidation) string {
	formatted, hasFormat := d.formatted(rules)
	pattern, err := syntax.Parse(rules.Pattern, syntax.Perl)
	hasPattern := err == nil && rules.Pattern != ""
	switch {
	case hasFormat && hasPattern && d.IntN(2) == 0: // either may be the stricter
		return d.matching(pattern)
	case hasFormat:
		return formatted
	case hasPattern:
		return d.matching(pattern)
	}
	return d.word(rules)
}

// formatted knows each format for which an API server refuses a plain word.
func (d Drawer) formatted(rules structural.ValueValidation) (text string, known bool) {
	moment := time.Unix(d.Int64N(1<<31), 0).UTC()
	switch format := strings.ReplaceAll(rules.Format, "-", ""); format {
	case "datetime":
		text = moment.Format(time.RFC3339)
	case "date":
		text = moment.Format(time.DateOnly)
	case "duration":
		text = (time.Duration(d.IntN(9999)) * time.Second).String()
	case "byte":
		text = base64.StdEncoding.EncodeToString([]byte(d.word(rules)))
	case "uri":
		text = "https://example.com/" + d.word(rules)
	case "email":
		text = d.word(rules) + "@example.com"
	case "ipv4":
		text = fmt.Sprint("192.0.2.", d.IntN(256))
	case "ipv6":
		text = fmt.Sprintf("2001:db8::%x", 1+d.IntN(0xffff))
	case "cidr":
		text = fmt.Sprint("192.0.2.0/", 24+d.IntN(9))
	case "mac":
		text = fmt.Sprintf("00:00:5e:00:53:%02x", d.IntN(256))
	case "uuid", "uuid3", "uuid4", "uuid5":
		version := cmp.Or(strings.TrimPrefix(format, "uuid"), "4")
		text = fmt.Sprintf("%08x-0000-%s000-8000-000000000000", d.Uint32(), version)
	case "bsonobjectid":
		text = fmt.Sprintf("%024x", d.Uint64())
	case "hexcolor":
		text = fmt.Sprintf("#%06x", d.IntN(1<<24))
	case "rgbcolor":
		text = fmt.Sprintf("rgb(%d,%d,%d)", d.IntN(256), d.IntN(256), d.IntN(256))
	case "ssn":
		text = fmt.Sprintf("900-00-%04d", d.IntN(10000))
	case "isbn", "isbn10": // these three have a check digit
		text = "0000000000"
	case "isbn13":
		text = "9780000000002"
	case "creditcard":
		text = "4111111111111111"
	}
	return text, text != ""
}

func (d Drawer) word(rules structural.ValueValidation) string {
	letters := make([]byte, min(ptr.Deref(rules.MinLength, 1)+d.Int64N(6), ptr.Deref(rules.MaxLength, math.MaxInt64)))
	for i := range letters {
		letters[i] = byte('a' + d.IntN(26))
	}
	return string(letters)
}

func (d Drawer) matching(re *syntax.Regexp) string {
	times := 1
	switch re.Op { //nolint:exhaustive // The others match nothing, or their parts once.
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		if len(re.Rune) == 0 {
			return ""
		}
		span := re.Rune[2*d.IntN(len(re.Rune)/2):]
		return string(span[0] + d.Int32N(min(span[1]-span[0]+1, 26)))
	case syntax.OpAlternate:
		return d.matching(re.Sub[d.IntN(len(re.Sub))])
	case syntax.OpQuest:
		times = d.IntN(2)
	case syntax.OpStar:
		times = d.IntN(3)
	case syntax.OpPlus:
		times = 1 + d.IntN(2)
	case syntax.OpRepeat:
		times = re.Min + d.IntN(3)
		if re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	var text strings.Builder
	for range times {
		for _, sub := range re.Sub {
			text.WriteString(d.matching(sub))
		}
	}
	return text.String()
}
