package crdschema

import (
	"encoding/json"
	"go/types"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

const (
	curlyQuotes = "“”‘’"
	curlyRemedy = "use straight quotes. gofmt turns '' in a doc comment into a curly quote, so write size(x) == 0 or \\\"\\\" for an empty string"
)

// checkRules looks for markers of the project that the API server accepts, but that cannot do what they say.
func (b *describer) checkRules(d *draft, rules []rule, at subject) {
	first := map[string]rule{}
	for _, r := range rules {
		pos, schema := b.program.Position(r.Pos), &d.schema
		if r.forItems() && d.item != nil {
			schema = &d.item.schema
		}
		switch value := r.value.(type) {
		case crdmarkers.XValidation:
			if strings.ContainsAny(value.Rule+value.MessageExpression, curlyQuotes) {
				b.diags.Warnf(pos, "the CEL rule on %s has a curly quote", at).Fix("%s", curlyRemedy)
			}
			continue
		case crdmarkers.ListMapKey, crdmarkers.AtLeastOneOf:
			continue
		case crdmarkers.ExactlyOneOf:
			b.checkChoice(d, r, value, at)
			continue
		case crdmarkers.AtMostOneOf:
			b.checkChoice(d, r, value, at)
			continue
		case crdmarkers.Enum:
			if i := slices.IndexFunc(value, func(v any) bool { return !fitsType(v, schema.Type) }); i >= 0 {
				shown, _ := json.Marshal(value[i]) // the marker has marshalled it before
				b.diags.Warnf(pos, "%s is stored as %s, so it can never be %s", at, schema.Type, shown).
					Fix("%s", enumRemedy(schema.Type))
			}
		case crdmarkers.Format:
			meant := diag.Closest(string(value), formats())
			if meant != "" && strings.ReplaceAll(meant, "-", "") != strings.ReplaceAll(string(value), "-", "") &&
				len(value) > 3 {
				b.diags.Warnf(pos, "the API server ignores the unknown format %q", value).Fix("did you mean %s?", meant)
			}
		}
		if earlier, ok := first[r.entry.Name]; ok && earlier.Value() != r.Value() {
			b.diags.Warnf(pos, "+%s replaces the one at %s", r.entry.Name, b.diags.Show(b.program.Position(earlier.Pos))).
				Fix("keep one of the two")
		}
		first[r.entry.Name] = r
	}

	s := &d.schema
	if exceeds(s.Minimum, s.Maximum) || exceeds(s.MinLength, s.MaxLength) || exceeds(s.MinItems, s.MaxItems) ||
		exceeds(s.MinProperties, s.MaxProperties) {
		b.diags.Errorf(b.program.Position(at.pos()), "no value fits %s: its lower bound is above its upper bound", at).
			Fix("swap the two, or change one")
	}
}

func exceeds[T int64 | float64](low, high *T) bool { return low != nil && high != nil && *low > *high }

func (b *describer) checkChoice(d *draft, r rule, keys []string, at subject) {
	for _, key := range keys {
		if slices.Contains(d.schema.Required, key) {
			b.diags.Errorf(b.program.Position(r.Pos), "+%s on %s offers a choice, but %s is required", r.entry.Name, at, key).
				Fix("give that field omitempty, and no +required")
		}
	}
}

func fitsType(value any, typ string) bool {
	switch value.(type) {
	case string:
		return typ == "string" || typ == ""
	case bool:
		return typ == "boolean" || typ == ""
	case int, int64, float64:
		return typ == "integer" || typ == "number" || typ == ""
	}
	return true
}

func enumRemedy(typ string) string {
	switch typ {
	case "array":
		return "for each item of the list use +" + crdmarkers.ValidationItemsPrefix + "Enum"
	case "string":
		return `put the value in quotes, as in Enum="1";"true"`
	}
	return "list values of the field's own type, with semicolons between them"
}

func formats() []string {
	return strings.Fields(
		"binary bsonobjectid byte cidr creditcard date date-time double duration email float hexcolor hostname int32 int64 " +
			"ipv4 ipv6 isbn isbn10 isbn13 k8s-long-name k8s-short-name mac password rgbcolor ssn uri uuid uuid3 uuid4 uuid5",
	)
}

// warnOfField looks for a field of the project that cannot hold every value of its Go type.
func (b *describer) warnOfField(f load.JSONField, at subject, d *draft) {
	pos := b.program.Position(at.pos())
	basic, _ := f.Type().Underlying().(*types.Basic)
	if basic != nil && basic.Kind() == types.Bool && f.OmitEmpty && d.schema.Default != nil &&
		string(d.schema.Default.Raw) == "true" {
		b.diags.Warnf(pos, "%s can never store false: omitempty leaves false out, and the default puts true in its place", at).
			Fix("make it a *bool")
	}
	if array, ok := load.Deref(f.Type()).Underlying().(*types.Array); ok && !load.Marshals(f.Type()) && d.schema.Type == "array" {
		b.diags.Warnf(pos, "%s is an array, which apimachinery cannot convert to or from an unstructured object", at).
			Fix("make it a slice, with +kubebuilder:validation:MinItems=%d and MaxItems=%[1]d", array.Len())
	}
	basic, _ = load.Deref(f.Type()).Underlying().(*types.Basic)
	if basic == nil || load.Marshals(f.Type()) || slices.Contains(options(f.Tag), "string") {
		return
	}
	if basic.Kind() == types.Uint64 && d.schema.Maximum == nil && (d.ref == nil || d.ref.schema.Maximum == nil) {
		b.diags.Warnf(pos, "%s is a uint64, and the API server stores no integer above 2^63-1", at).
			Fix("make it an int64 or a resource.Quantity, or bound it with +kubebuilder:validation:Maximum")
	}
	natural := b.useBasic(basic).schema.Type
	if d.schema.Type != "" && (natural == "string") != (d.schema.Type == "string") &&
		b.path[len(b.path)-1].decl.Method("MarshalJSON") == nil {
		b.diags.Warnf(pos, "%s is written as %s, but its schema asks for %s", at, natural, d.schema.Type).
			Fix("change the Go type, or remove +%s", typeMarker)
	}
}
