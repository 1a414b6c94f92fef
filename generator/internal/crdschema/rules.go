package crdschema

import (
	"encoding/json"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

const (
	curlyQuotes = "“”‘’"
	curlyRemedy = "use straight quotes. gofmt turns '' in a doc comment into a curly quote, so write size(x) == 0 or \\\"\\\" for an empty string"
)

// checkRules looks for markers of the project that the API server accepts, but that cannot do what they say.
func (b *describer) checkRules(d *draft, rules []model.Rule, at subject) {
	first := map[string]model.Rule{}
	for _, r := range rules {
		pos, schema := b.program.Position(r.Pos), &d.schema
		if forItems(r) && d.item != nil {
			schema = &d.item.schema
		}
		switch value := r.Value.(type) {
		case crdmarkers.XValidation:
			if strings.ContainsAny(value.Rule+value.MessageExpression, curlyQuotes) {
				b.diags.Warnf(pos, "the CEL rule on %s has a curly quote", at).Fix("%s", curlyRemedy)
			}
			continue
		case crdmarkers.ListMapKey:
			continue
		case crdmarkers.AtLeastOneOf:
			b.checkChoiceKeys(r, value, at)
			continue
		case crdmarkers.ExactlyOneOf:
			b.checkChoice(d, r, value, at)
			continue
		case crdmarkers.AtMostOneOf:
			b.checkChoice(d, r, value, at)
			continue
		case crdmarkers.KubernetesDefault:
			if name, isRef := load.DefaultRef(r.Marker); isRef && value.Value == nil {
				b.diags.Warnf(pos, "%s gets no default, for the JSON of %s is not known", at, name).
					Fix("name a constant without marshal methods, of this package or as in ref(import/path.Name) of one that it\n" +
						"imports; or write the value itself")
			}
		case crdmarkers.Enum:
			if i := slices.IndexFunc(value, func(v any) bool { return !fitsType(v, schema.Type) }); i >= 0 {
				shown, _ := json.Marshal(value[i]) // the marker has marshalled it before
				b.diags.Warnf(pos, "%s is stored as %s, so it can never be %s", at, schema.Type, shown).
					Fix("%s", enumRemedy(schema.Type))
			}
		case crdmarkers.Format:
			meant := diag.Closest(string(value), formats())
			if schema.Type == "integer" && strings.HasPrefix(string(value), "uint") {
				meant = "int64" // the nearest name, int32, would refuse half of the values
			}
			if meant != "" && strings.ReplaceAll(meant, "-", "") != strings.ReplaceAll(string(value), "-", "") &&
				len(value) > 3 {
				b.diags.Warnf(pos, "the API server ignores the unknown format %q", value).Fix("did you mean %s?", meant)
			}
		}
		if earlier, ok := first[r.Entry.Name]; ok && earlier.Marker.Value() != r.Marker.Value() {
			b.diags.Warnf(pos, "+%s replaces the one at %s", r.Entry.Name, b.diags.Show(b.program.Position(earlier.Pos))).
				Fix("keep one of the two")
		}
		first[r.Entry.Name] = r
	}
	b.checkBounds(d, false, at)
	if d.item != nil && slices.ContainsFunc(rules, forItems) {
		b.checkBounds(d.item, true, at)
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
