package sample

import (
	"encoding/json"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	word     = "example"
	someTime = "2025-01-01T00:00:00Z"
	// most bounds what a schema's minimums can ask for.
	most = 1024
)

func count(minimum *int64) int {
	if minimum == nil {
		return 0
	}
	return int(min(max(*minimum, 0), most))
}

func numbered(prefix string, n int) []string {
	names := []string{prefix}
	for i := 2; i <= n; i++ {
		names = append(names, prefix+strconv.Itoa(i))
	}
	return names
}

func isObjectName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

var literal = regexp.MustCompile(`'([^'\\]*)'|"([^"\\]*)"|\b(\d+)\b`)

// literals returns the strings and numbers in a schema's own CEL rules, one of which is often what they ask for.
func literals(s *props) []string {
	var found []string
	for _, rule := range s.XValidations {
		for _, m := range literal.FindAllStringSubmatch(rule.Rule, -1) {
			if text := m[1] + m[2] + m[3]; text != "" && !slices.Contains(found, text) {
				found = append(found, text)
			}
		}
	}
	return found
}

// scalars returns values to try, the most telling first. Zero values come last, for omitempty would drop them.
func scalars(s *props, hints []string) []any {
	var all, zeros []any
	add := func(value any) {
		// This gives numbers the types that the server's validation expects.
		encoded, err := json.Marshal(value)
		value = nil
		if err != nil || utiljson.Unmarshal(encoded, &value) != nil || value == nil {
			return
		}
		if slices.Contains([]string{`""`, "0", "false"}, string(encoded)) {
			zeros = append(zeros, value)
		} else {
			all = append(all, value)
		}
	}
	if s.Default != nil {
		add(*s.Default)
	}
	if s.Example != nil {
		add(*s.Example)
	}
	enum := s.Enum
	for _, part := range s.AllOf {
		enum = slices.Concat(enum, part.Enum)
	}
	for _, value := range enum {
		add(value)
	}
	switch numeric := s.Type == "integer" || s.Type == "number"; {
	case len(all)+len(zeros) > 0 && len(enum) > 0:
	case s.Type == "boolean":
		add(true)
		add(false)
	case numeric || s.XIntOrString:
		for _, n := range numbers(s, hints) {
			add(n)
		}
		if numeric {
			break
		}
		fallthrough
	default:
		for _, text := range texts(s, hints) {
			add(text)
		}
	}
	return append(all, zeros...)
}

func numbers(s *props, hints []string) []float64 {
	all := []float64{1, 2, 3}
	for _, bound := range []*float64{s.Minimum, s.Maximum} {
		if bound != nil {
			all = append(all, math.Ceil(*bound), math.Floor(*bound)+1, math.Ceil(*bound)-1)
		}
	}
	if s.Minimum != nil && s.Maximum != nil {
		all = append(all, (*s.Minimum+*s.Maximum)/2)
	}
	for _, hint := range hints {
		if n, err := strconv.ParseFloat(hint, 64); err == nil {
			all = append(all, n, n+1, n-1)
		}
	}
	if s.MultipleOf != nil && *s.MultipleOf > 0 {
		for i, n := range all {
			all[i] = math.Ceil(n / *s.MultipleOf) * *s.MultipleOf
		}
	}
	return append(all, 0)
}

func texts(s *props, hints []string) []string {
	all := numbered(word, 3)
	if text, ok := map[string]string{
		"datetime": someTime, "date": someTime[:len("2025-01-01")], "duration": "1m", "byte": "ZXhhbXBsZQ==",
		"uri": "https://example.com", "email": "someone@example.com", "hostname": "example.com",
		"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "cidr": "192.0.2.0/24", "mac": "00:00:5e:00:53:01",
		"uuid": "00000000-0000-4000-8000-000000000000", "uuid4": "00000000-0000-4000-8000-000000000000",
		"uuid3": "00000000-0000-3000-8000-000000000000", "uuid5": "00000000-0000-5000-8000-000000000000",
		"hexcolor": "#000000", "rgbcolor": "rgb(0,0,0)",
	}[strings.ReplaceAll(s.Format, "-", "")]; ok {
		all = []string{text}
	}
	if n := count(s.MinLength); n > len(word) || s.MaxLength != nil && *s.MaxLength < int64(len(word)) {
		all = append(all, strings.Repeat("a", max(n, 1)), strings.Repeat("b", max(n, 1)))
	}
	for _, part := range append([]props{*s}, s.AllOf...) {
		if pattern, err := syntax.Parse(part.Pattern, syntax.Perl); err == nil && part.Pattern != "" {
			all = append(all, "1m", "https://example.com")
			for repeats := 1; repeats <= max(count(s.MinLength), 2); repeats++ {
				if text := matching(pattern, repeats); utf8.RuneCountInString(text) >= count(s.MinLength) {
					all = append(all, text, matching(pattern, repeats+1), text+word)
					break
				}
			}
			all = append(all, matching(pattern, 0))
		}
	}
	for _, hint := range hints {
		if pattern, err := syntax.Parse(hint, syntax.Perl); err == nil && strings.ContainsAny(hint, "^$[") {
			all = append(all, matching(pattern, 1))
		} else {
			all = append(all, hint, hint+word, word+hint)
		}
	}
	if len(s.XValidations) > 0 { // for CEL's duration, url and ip functions
		all = append(all, "1m", "https://example.com", "192.0.2.1", "192.0.2.0/24")
	}
	return append(all, "")
}

// matching returns a string that the expression matches, in which each open repetition occurs repeats times.
func matching(re *syntax.Regexp, repeats int) string {
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, c := range "a1A-_./" {
			for i := 0; i < len(re.Rune); i += 2 {
				if re.Rune[i] <= c && c <= re.Rune[i+1] {
					return string(c)
				}
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpAlternate:
		return matching(re.Sub[0], repeats)
	case syntax.OpStar:
		times = max(repeats-1, 0)
	case syntax.OpQuest:
		times = min(max(repeats-1, 0), 1)
	case syntax.OpPlus:
		times = max(repeats, 1)
	case syntax.OpRepeat:
		times = max(re.Min, repeats)
		if re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	var once string
	for _, sub := range re.Sub {
		once += matching(sub, repeats)
	}
	return strings.Repeat(once, min(times, max(most/max(len(once), 1), 1)))
}
