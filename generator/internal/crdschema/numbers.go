package crdschema

import (
	"fmt"
	"go/types"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// beyondInt64 is the least float64 that is no int64. The server also fails on its negative, which it rounds in print.
const beyondInt64 = 1 << 63

// roundOutward returns the bound of an integer as the float64 that a schema holds, so that it takes all that the marker
// allows. outward is the sign of the direction in which the bound gets looser.
func (b *describer) roundOutward(r model.Rule, bound float64, outward int, at subject) float64 {
	exact, ok := new(big.Int).SetString(r.Marker.Value(), 10)
	if !ok || math.Abs(bound) >= beyondInt64 {
		return bound
	}
	side := big.NewInt(int64(bound)).Cmp(exact)
	if side == -outward {
		bound = math.Nextafter(bound, math.Inf(outward))
	}
	if side != 0 && editable(b.program, at.decl) {
		b.diags.Warnf(b.program.Position(r.Pos), "+%s on %s becomes %.0f, for a schema holds it as a float", r.Entry.Name, at, bound).
			Fix("use that bound, or one within 2^53; or state it in a CEL rule, which is exact")
	}
	return bound
}

// boundFitter fixes the bounds of an integer that lie outside its format, for which the server refuses every value.
type boundFitter struct{}

func (v boundFitter) Visit(s *props) crd.SchemaVisitor {
	if s == nil || s.Type != "integer" {
		return v
	}
	if s.Maximum != nil && *s.Maximum >= beyondInt64 {
		s.Maximum, s.ExclusiveMaximum = nil, false
	}
	if s.Minimum != nil && *s.Minimum <= -beyondInt64 {
		s.Minimum, s.ExclusiveMinimum = nil, false
	}
	wide := func(bound *float64) bool { return bound != nil && (*bound < math.MinInt32 || *bound > math.MaxInt32) }
	if s.Format == "int32" && slices.ContainsFunc([]*float64{s.Minimum, s.Maximum, s.MultipleOf}, wide) {
		s.Format = "int64"
	}
	return v
}

// warnOfRange looks for a number, in a field or in its lists and maps, whose schema takes more than its Go type holds.
// One such value in one object fails a whole list for a typed client. To add the bounds would make installed CRDs stricter.
func (b *describer) warnOfRange(f jsonform.Field, at subject, value described) {
	form, depth := jsonform.Of(f.Type()), 0
	for ; (form.Kind == jsonform.List || form.Kind == jsonform.Map) && form.Reader == nil && depth < value.nodes; depth++ {
		form = jsonform.Of(form.Elem)
	}
	if form.Kind != jsonform.Integer && form.Kind != jsonform.Float || form.Reader != nil {
		return
	}
	s := crd.FlattenEmbedded(&value.schema, discard{}) // with the bounds as they are marked
	for range depth {
		s = crddiff.Element(s)
		if s == nil {
			return
		}
	}
	if s.Type != "integer" && s.Type != "number" {
		return
	}
	pos, name := b.program.Position(at.pos()), form.Type.Underlying().String()
	missing := missingBounds(form, s)
	least, greatest := holds(form)
	unbounded := len(s.Enum) == 0 && (s.Maximum == nil || *s.Maximum > beyondInt64)
	verb, prefix, where := "is", validationPrefix, ""
	if depth == 1 && value.typ == "array" {
		verb, prefix = "holds", "+"+crdmarkers.ValidationItemsPrefix
	} else if depth > 0 {
		verb, where = "holds", " on a type that you declare for the values"
	}
	narrowed := least == 0 && greatest > math.MaxInt32 && s.Format == "int32" && s.Maximum == nil && unbounded
	switch {
	case narrowed && !b.settings.IsCompatible(config.CompatibleUint32):
		b.diags.Warnf(pos, "%s %s a %s, and its format int32 takes no integer above 2^31-1", at, verb, name).
			Fix("remove the Format, or bound it with %sMaximum%s", prefix, where)
	case form.Kind == jsonform.Integer && greatest > beyondInt64 && unbounded:
		b.diags.Warnf(pos, "%s %s a %s, and the API server stores no integer above 2^63-1", at, verb, name).
			Fix("make it an int64 or a resource.Quantity, or bound it with %sMaximum%s", prefix, where)
	case len(missing) == 0:
	case form.Kind == jsonform.Float:
		b.diags.Warnf(pos, "the schema of %s takes numbers that its %s cannot hold", at, name).
			Fix("make it a float64, or give it a Minimum and a Maximum")
	default:
		b.diags.Warnf(pos, "the schema of %s takes integers that its %s cannot hold", at, name).
			Fix("bound it with %s%s%s, or make it an int64", prefix, strings.Join(missing, " and "+prefix), where)
	}
}

// missingBounds returns the markers, such as Maximum=255, with which a schema would take only what the type holds.
func missingBounds(form jsonform.Form, s *props) []string {
	least, greatest := holds(form)
	lowest, highest := takes(s)
	var missing []string
	if lowest < least {
		missing = append(missing, fmt.Sprintf("Minimum=%.0f", least))
	}
	if highest > greatest {
		missing = append(missing, fmt.Sprintf("Maximum=%.0f", greatest))
	}
	return missing
}

// holds returns the range of a type whose structure is a number.
func holds(form jsonform.Form) (least, greatest float64) {
	switch {
	case form.Structure == jsonform.Integer:
		low, high := form.Range()
		return float64(low), float64(high)
	case form.Type.Underlying() == types.Typ[types.Float32]:
		return -math.MaxFloat32, math.MaxFloat32
	}
	return -math.MaxFloat64, math.MaxFloat64
}

// takes returns the range of a schema.
func takes(s *props) (lowest, highest float64) {
	step := 0.0
	switch {
	case s.Type == "integer" && s.Format == "int32" && len(s.Enum) == 0: // servers before 1.36 take all that an enum lists
		lowest, highest, step = math.MinInt32, math.MaxInt32, 1
	case s.Type == "integer":
		lowest, highest, step = -beyondInt64, beyondInt64, 1
	case s.Format == "float":
		lowest, highest = -math.MaxFloat32, math.MaxFloat32
	default:
		lowest, highest = -math.MaxFloat64, math.MaxFloat64
	}
	if s.Minimum != nil {
		lowest = *s.Minimum
		if s.ExclusiveMinimum {
			lowest += step
		}
	}
	if s.Maximum != nil {
		highest = *s.Maximum
		if s.ExclusiveMaximum {
			highest -= step
		}
	}
	if s.Type == "integer" {
		lowest, highest = max(lowest, -beyondInt64), min(highest, beyondInt64)
	}
	var listed []float64
	for _, value := range s.Enum {
		if number, err := strconv.ParseFloat(string(value.Raw), 64); err == nil {
			listed = append(listed, number)
		}
	}
	if len(listed) > 0 {
		return max(lowest, slices.Min(listed)), min(highest, slices.Max(listed))
	}
	return lowest, highest
}
