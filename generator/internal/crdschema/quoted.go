package crdschema

import (
	"fmt"
	"go/types"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

const validationPrefix = "+kubebuilder:validation:"

// warnOfQuoted looks at a number or a bool with the option "string". Its schema is that of a string, so it has neither
// the range of the Go type nor that type's markers.
func (b *describer) warnOfQuoted(f jsonform.Field, at subject, s *props) {
	form := jsonform.Of(f.Type())
	if form.Reader != nil || form.Kind == jsonform.String {
		return
	}
	marked := b.unquoted(f)
	remedy, wrong := quotedRules(form, marked)
	takesWrong := slices.ContainsFunc(wrong, func(text string) bool { return accepts(s, text) })
	if !takesWrong && (len(marked.Enum) == 0 || len(s.Enum) > 0) {
		return
	}
	pos := b.program.Position(at.pos())
	if marked.Minimum != nil || marked.Maximum != nil || len(marked.Enum) > 0 {
		b.diags.Warnf(pos, `the option "string" makes %s a string, which the rules of %s do not reach`, at, spell(form.Type)).
			Fix("add %s", remedy)
		return
	}
	b.diags.Warnf(pos, `the option "string" makes %s a string, and its schema takes text that is no %s`, at, form.Type.Underlying()).
		Fix("add %s", remedy)
}

// unquoted returns the schema that a field's type would have. Its faults do not reach the CRD, so they are not reported.
func (b *describer) unquoted(f jsonform.Field) *props {
	quiet := *b
	quiet.diags, quiet.done, quiet.path = b.diags.Detached(), map[types.Type]*described{}, nil
	return quiet.use(f.Type()).finish().flat()
}

// quotedRules returns the markers that hold a string to the values of a type, and some texts that they refuse.
func quotedRules(form jsonform.Form, marked *props) (markers string, wrong []string) {
	wrong = []string{"", "x", "1x"}
	if len(marked.Enum) > 0 {
		var values []string
		for _, value := range marked.Enum {
			values = append(values, strconv.Quote(string(value.Raw)))
		}
		return validationPrefix + "Enum=" + strings.Join(values, ";"), wrong
	}
	if form.Kind == jsonform.Bool {
		return validationPrefix + "Pattern=`^(true|false)$`", wrong
	}
	lowest, highest := takes(marked)
	pattern, number, limit := `-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?`, "double", math.MaxFloat32
	if form.Kind == jsonform.Integer {
		least, greatest := holds(form)
		lowest, highest = math.Ceil(max(lowest, least)), math.Floor(min(highest, greatest))
		pattern, number, limit = "[0-9]+", "int", 1<<53 // beyond that a schema's bound is not exact
		if lowest < 0 {
			pattern = "-?" + pattern
		}
		wrong = append(wrong, "1.5")
	}
	text := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	var bounds []string
	if lowest > -limit {
		wrong = append(wrong, text(lowest-1))
		if lowest != 0 || number != "int" {
			bounds = append(bounds, fmt.Sprintf("%s(self) >= %s", number, text(lowest)))
		}
	}
	if highest < limit {
		wrong = append(wrong, text(highest+1))
		bounds = append(bounds, fmt.Sprintf("%s(self) <= %s", number, text(highest)))
	}
	markers = validationPrefix + "Pattern=`^" + pattern + "$`"
	if len(bounds) > 0 {
		markers += fmt.Sprintf(" and\n%sXValidation:rule=%q", validationPrefix, strings.Join(bounds, " && "))
	}
	return markers, wrong
}
