package crdschema

import (
	"encoding/json"
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// forbidRemoval completes +k8s:immutable on an optional field, whose own rule does not run when it is removed.
func (b *describer) forbidRemoval(holder *draft, f jsonform.Field) {
	at := subject{b.program.Owner(f.Var), f.Var}
	name, reachable := apiservercel.Escape(f.Key)
	if reachable {
		holder.addTransitionRule(fmt.Sprintf("!has(oldSelf.%s) || has(self.%[1]s)", name), removalMessage(f.Key), at)
	} else if editable(b.program, at.decl) {
		b.diags.Warnf(b.program.Position(at.pos()), "%s can be removed despite +k8s:immutable, for CEL cannot name the key %q", at, f.Key).
			Fix("make it required, or give it a key of letters, digits and _.-/ that starts with no digit")
	}
}

// borrowed is the reason of a dependency's rule for +k8s:immutable, until settleBorrowed sees where the rule ends up.
const borrowed apiextensionsv1.FieldValueErrorReason = "Borrowed"

func (d *draft) addTransitionRule(text, message string, at subject) {
	rule := apiextensionsv1.ValidationRule{Rule: text, Message: message}
	if !at.decl.Package.Local {
		rule.Reason = new(borrowed)
	}
	d.marked = true
	d.schema.XValidations = append(d.schema.XValidations, rule)
}

// settleBorrowed drops a dependency's +k8s:immutable from the items of a list without keys. Those have no old value,
// so the server would refuse the CRD, and the user cannot remove the marker.
type settleBorrowed struct{ inUnkeyedList bool }

func (v settleBorrowed) Visit(s *props) crd.SchemaVisitor {
	if s == nil {
		return v
	}
	var kept apiextensionsv1.ValidationRules
	for _, rule := range s.XValidations {
		if rule.Reason != nil && *rule.Reason == borrowed {
			if v.inUnkeyedList {
				continue
			}
			rule.Reason = nil
		}
		kept = append(kept, rule)
	}
	s.XValidations = kept
	keyed := s.XListType != nil && *s.XListType == "map"
	return settleBorrowed{inUnkeyedList: v.inUnkeyedList || s.Items != nil && !keyed}
}

func removalMessage(key string) string { return fmt.Sprintf("field %s is immutable once set", key) }

// addChoice applies +ExactlyOneOf, +AtMostOneOf or +AtLeastOneOf. controller-tools pastes their keys into CEL as they
// are, which fails for a key such as dry-run, and for a nested one whose parent is absent.
func (d *draft) addChoice(r model.Rule, choices []string, at subject) error {
	d.marked = true
	var upstream props
	if err := r.Value.ApplyToSchema(&crdmarkers.SchemaContext{}, &upstream); err != nil || len(choices) == 0 {
		return err
	}
	var tests []string
	var schemas []props
	for _, choice := range choices {
		keys := keysTo(at.decl.Obj.Type(), choice)
		tests, schemas = append(tests, presenceTest(at.decl.Obj.Type(), keys)), append(schemas, presenceSchema(keys))
	}
	rule := upstream.XValidations[0]
	count := "(" + strings.Join(tests, "?1:0)+(") + "?1:0)"
	var logic props
	switch r.Value.(type) {
	case crdmarkers.ExactlyOneOf:
		rule.Rule, logic.OneOf = count+" == 1", schemas
	case crdmarkers.AtMostOneOf:
		rule.Rule, logic.OneOf = count+" <= 1", append(slices.Clone(schemas), props{Not: &props{AnyOf: schemas}})
	default:
		rule.Rule, logic.AnyOf = strings.Join(tests, "||"), schemas
	}
	if slices.Contains(tests, "") { // OpenAPI can name any key, but its refusals are harder to read
		d.schema.AllOf = append(d.schema.AllOf, logic)
	} else {
		d.schema.XValidations = append(d.schema.XValidations, rule)
	}
	return nil
}

// keysTo splits a choice into the keys that lead to it. A key may hold dots itself, or be spelt as CEL does.
func keysTo(t types.Type, choice string) []string {
	if jsonform.FieldType(t, choice) != nil {
		return []string{choice}
	}
	for i, c := range choice {
		if c == '.' && jsonform.FieldType(t, choice[:i]) != nil {
			return append([]string{choice[:i]}, keysTo(jsonform.FieldType(t, choice[:i]), choice[i+1:])...)
		}
	}
	if t != nil && jsonform.Of(t).Kind == jsonform.Map && len(jsonform.Of(jsonform.Of(t).Elem).Fields()) == 0 {
		return []string{choice} // its values have no keys, so any dot is part of this one
	}
	key, rest, nested := strings.Cut(choice, ".")
	if unescaped, ok := apiservercel.Unescape(key); ok {
		key = unescaped
	}
	if !nested {
		return []string{key}
	}
	return append([]string{key}, keysTo(jsonform.FieldType(t, key), rest)...)
}

// presenceTest returns "" if CEL cannot name one of the keys.
func presenceTest(t types.Type, keys []string) string {
	path := "self"
	var tests []string
	for _, key := range keys {
		name, ok := apiservercel.Escape(key)
		switch inMap := t != nil && jsonform.Of(t).Kind == jsonform.Map; {
		case inMap && name != key: // the keys of a map are not escaped
			tests = append(tests, strconv.Quote(key)+" in "+path)
			path += "[" + strconv.Quote(key) + "]"
		case !ok:
			return ""
		default:
			path += "." + name
			tests = append(tests, "has("+path+")")
		}
		t = memberType(t, key)
	}
	return strings.Join(tests, " && ")
}

// memberType returns the type of a struct's field or of a map's values, or nil.
func memberType(t types.Type, key string) types.Type {
	if t != nil && jsonform.Of(t).Kind == jsonform.Map {
		return jsonform.Of(t).Elem
	}
	return jsonform.FieldType(t, key)
}

func presenceSchema(keys []string) props {
	s := props{Required: keys[:1]}
	if len(keys) > 1 {
		s.Properties = map[string]props{keys[0]: presenceSchema(keys[1:])}
	}
	return s
}

// checkChoiceKeys reports the unknown keys of a choice that CEL cannot state. In a CEL rule the server finds them.
func (b *describer) checkChoiceKeys(r model.Rule, choices []string, at subject) {
	t := at.decl.Obj.Type()
	if !slices.ContainsFunc(choices, func(choice string) bool { return presenceTest(t, keysTo(t, choice)) == "" }) {
		return
	}
	for _, choice := range choices {
		if !leadsToField(t, keysTo(t, choice)) {
			b.diags.Errorf(b.program.Position(r.Pos), "+%s on %s names %q, which is none of its keys", r.Entry.Name, at, choice).
				Fix("name fields by their JSON keys")
		}
	}
}

// leadsToField trusts the keys of a map, and those of a value that writes itself.
func leadsToField(t types.Type, keys []string) bool {
	form := jsonform.Of(t)
	if len(keys) == 0 || form.Kind == jsonform.Map || form.Kind == jsonform.Custom {
		return true
	}
	f, found := form.Field(keys[0])
	return found && leadsToField(f.Type(), keys[1:])
}

// checkChoice reports a key of +ExactlyOneOf or +AtMostOneOf that is always set, so that no other can be.
func (b *describer) checkChoice(d *draft, r model.Rule, choices []string, at subject) {
	b.checkChoiceKeys(r, choices, at)
	pos := b.program.Position(r.Pos)
	for _, choice := range choices {
		keys := keysTo(at.decl.Obj.Type(), choice)
		f, found := jsonform.Of(at.decl.Obj.Type()).Field(keys[0])
		const message, remedy = "+%s on %s offers a choice, but %s is required", "give that field omitempty, and no +required"
		switch {
		case slices.Contains(d.schema.Required, choice):
			b.diags.Errorf(pos, message, r.Entry.Name, at, choice).Fix(remedy)
		case !found || len(keys) > 1 || len(choices) == 1:
		case b.api.Required(f):
			b.diags.Warnf(pos, message, r.Entry.Name, at, choice).Fix(remedy)
		case b.api.HasDefault(f) && !b.hasRefDefault(f):
			b.diags.Warnf(pos, "+%s on %s offers a choice, but the default of %s always sets that", r.Entry.Name, at, choice).
				Fix("remove the default")
		case !f.OmitsZero() && !mayBeNull(f.Type()):
			b.diags.Warnf(pos, "+%s on %s offers a choice, but Go always sends %s", r.Entry.Name, at, choice).
				Fix("make that field a pointer, or give it omitzero")
		}
	}
}

// mayBeNull reports whether the zero value of a type may be written as null, which the server drops.
func mayBeNull(t types.Type) bool {
	form := jsonform.Of(t)
	if value := libraryValue(form.Type); value != nil && !isPointer(t) {
		raw, _ := json.Marshal(value) // each of these types writes its zero value
		return string(raw) == "null"
	}
	return isPointer(t) || form.Kind == jsonform.Custom || form.Elem != nil
}
