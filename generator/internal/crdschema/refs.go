package crdschema

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// ancestor is a schema above a field, with the step from it towards the field.
type ancestor struct {
	schema *props
	step
}

func (b *describer) hasRefDefault(f jsonform.Field) bool {
	return b.api.MergingOf(f.Type(), f.Var).DefaultRef.IsValid()
}

// settleRefs takes out of a flat schema each +default=ref(NAME) that could fail, or make the server refuse an object.
// Installed CRDs lack these defaults, for controller-gen and the first release pass over them.
func (b *describer) settleRefs(t types.Type, s *props, above []ancestor) {
	form := jsonform.Of(t)
	if below := crddiff.Element(s); below != nil && form.Elem != nil {
		b.settleRefs(form.Elem, below, append(above, ancestor{s, step{Element: true}}))
	}
	if len(s.Properties) == 0 {
		return
	}
	for _, f := range form.Fields() {
		property, declared := s.Properties[f.Key]
		if !declared {
			continue
		}
		path := append(slices.Clip(above), ancestor{s, step{Key: f.Key}})
		b.settleRefs(f.Type(), &property, path)
		if property.Default != nil && b.hasRefDefault(f) {
			b.settleRef(f, &property, path)
			s.Properties[f.Key] = property
		}
	}
}

func (b *describer) settleRef(f jsonform.Field, s *props, above []ancestor) {
	at := subject{b.program.Owner(f.Var), f.Var}
	pos := b.program.Position(b.api.MergingOf(f.Type(), f.Var).DefaultRef)
	raw := s.Default.Raw
	form := jsonform.Of(f.Type())
	const inItsPlace = "write +default=%s in its place"
	switch {
	case !takesDefault(f, s, raw):
		b.diags.Warnf(pos, "%s gets no default, for it does not take the constant's value %s", at, raw).
			Fix(`write the value as the field has it in JSON, as in +default="30s" for a duration`)
	case form.Reader != nil && libraryValue(form.Type) == nil:
		b.diags.Warnf(pos, "%s gets no default, for its %s may not read %s", at, form.Reader.Name(), raw).
			Fix("if it does, "+inItsPlace, raw)
	case !mustBeSet(above) && ruleOnPresence(s, above) != "":
		b.diags.Warnf(pos, "%s gets no default, for %s could then refuse objects that it takes now", at, ruleOnPresence(s, above)).
			Fix("remove the marker; or, if that rule allows for the default, "+inItsPlace, raw)
	default:
		b.checkDefault(f, at, s, jsonform.Of(at.decl.Obj.Type()))
		return
	}
	s.Default = nil
}

// takesDefault reports whether both a field's schema and its Go type take a value.
func takesDefault(f jsonform.Field, s *props, raw []byte) bool {
	return accepts(s, decode(raw)) && decodeField(f, s, decode(raw)) == nil
}

// mustBeSet is true of a required field, and of a list's key, whose CRD does not install unless it is always set.
func mustBeSet(above []ancestor) bool {
	holder := above[len(above)-1]
	return slices.Contains(holder.schema.Required, holder.Key) ||
		len(above) > 1 && slices.Contains(above[len(above)-2].schema.XListMapKeys, holder.Key)
}

// ruleOnPresence names a rule whose outcome may depend on whether a field is set, or returns "".
func ruleOnPresence(s *props, above []ancestor) string {
	for _, rule := range s.XValidations {
		if strings.Contains(rule.Rule, "oldSelf") {
			return fmt.Sprintf("the rule %q", rule.Rule)
		}
	}
	for i, holder := range slices.Backward(above) {
		if rule := ruleThatSees(holder.schema, above[i:]); rule != "" {
			return rule
		}
	}
	return ""
}

func ruleThatSees(s *props, path []ancestor) string {
	switch {
	case len(s.OneOf) > 0:
		return "a choice of fields"
	case len(s.Enum) > 0:
		return "the enum of what holds it"
	case s.MaxProperties != nil && len(path) == 1:
		return "MaxProperties"
	case s.XListType != nil && *s.XListType == "set":
		return "listType=set"
	}
	for _, rule := range s.XValidations {
		if selects(rule.Rule, path) {
			return fmt.Sprintf("the rule %q", rule.Rule)
		}
	}
	for _, part := range s.AllOf {
		if rule := ruleThatSees(&part, path); rule != "" {
			return rule
		}
	}
	return ""
}

var selection = regexp.MustCompile(`\b(?:self|oldSelf)\b((?:\.\??\w+)*)(\s*\()?`)

// selects reports whether a CEL rule reads the field at the end of a path, or the whole of something that holds it.
func selects(rule string, path []ancestor) bool {
	if rule == "self == oldSelf" {
		return false // both sides get the default
	}
	return slices.ContainsFunc(selection.FindAllStringSubmatch(rule, -1), func(match []string) bool {
		names := strings.FieldsFunc(match[1], func(c rune) bool { return c == '.' || c == '?' })
		if isCall := match[2] != ""; isCall && len(names) > 0 {
			names = names[:len(names)-1]
		}
		for i, name := range names[:min(len(names), len(path))] {
			key, _ := apiservercel.Unescape(name)
			if !path[i].Element && path[i].Key != key && path[i].Key != name {
				return false
			}
		}
		return true
	})
}
