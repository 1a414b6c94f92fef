package crdschema

import (
	"cmp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

// hoistBounds moves the bounds of a schema's parts to its top, and keeps the tighter of two. The server's estimate of
// what a CEL rule costs reads none inside allOf. The format of a number is a bound too, but there the last one counts.
func hoistBounds(s *props) {
	s.AllOf = slices.Clone(s.AllOf)
	for i := range s.AllOf {
		part := &s.AllOf[i]
		hoist(&s.MinLength, &part.MinLength, +1)
		hoist(&s.MaxLength, &part.MaxLength, -1)
		hoist(&s.MinItems, &part.MinItems, +1)
		hoist(&s.MaxItems, &part.MaxItems, -1)
		hoist(&s.MinProperties, &part.MinProperties, +1)
		hoist(&s.MaxProperties, &part.MaxProperties, -1)
		// Of two bounds of a number neither is exclusive. That is what installed CRDs enforce: see checkExclusive.
		twoLower, twoUpper := s.Minimum != nil && part.Minimum != nil, s.Maximum != nil && part.Maximum != nil
		s.ExclusiveMinimum = (s.ExclusiveMinimum || part.ExclusiveMinimum) && !twoLower
		s.ExclusiveMaximum = (s.ExclusiveMaximum || part.ExclusiveMaximum) && !twoUpper
		part.ExclusiveMinimum, part.ExclusiveMaximum = false, false
		hoist(&s.Minimum, &part.Minimum, +1)
		hoist(&s.Maximum, &part.Maximum, -1)
		if slices.Contains([]string{"int32", "int64", "float", "double"}, part.Format) {
			s.Format, part.Format = part.Format, ""
		}
	}
}

// hoist takes the sign of the direction in which a bound gets tighter.
func hoist[T int64 | float64](top, part **T, tighter int) {
	if *top == nil || *part != nil && cmp.Compare(**part, **top) == tighter {
		*top = *part
	}
	*part = nil
}

// checkBounds reports bounds that leave no value, within one set of markers or together with those of the type.
func (b *describer) checkBounds(d *draft, isItem bool, at subject) {
	pos := b.program.Position(at.pos())
	merged := d.finish()
	switch {
	case crossed(&d.schema) && !isItem:
		b.diags.Errorf(pos, "no value fits %s: its lower bound is above its upper bound", at).Fix("swap the two, or change one")
	case d.ref != nil && leavesNothing(&d.ref.schema): // that is reported at the type
	case leavesNothing(&merged.schema):
		b.diags.Warnf(pos, "no value fits %s: its bounds, with those of its type, leave none", at).
			Fix("change a bound: those of a field and of its type both hold")
	case !merged.broken && merged.nodes == 1:
		b.checkEnum(merged.flat(), at)
	}
	if d.ref != nil {
		b.checkExclusive(&d.schema, &d.ref.schema, at)
		b.checkFormats(&d.schema, &d.ref.schema, at)
	}
}

func crossed(s *props) bool {
	return exceeds(s.Minimum, s.Maximum) || exceeds(s.MinLength, s.MaxLength) || exceeds(s.MinItems, s.MaxItems) ||
		exceeds(s.MinProperties, s.MaxProperties)
}

func exceeds[T int64 | float64](low, high *T) bool { return low != nil && high != nil && *low > *high }

func leavesNothing(s *props) bool {
	meet := s.Minimum != nil && s.Maximum != nil && *s.Minimum == *s.Maximum
	return crossed(s) || meet && (s.ExclusiveMinimum || s.ExclusiveMaximum)
}

// checkEnum warns of an enum that the other rules leave nothing of. They may well narrow it.
func (b *describer) checkEnum(s *props, at subject) {
	s.XValidations = nil
	fits := func(value apiextensionsv1.JSON) bool {
		decoded := decode(value.Raw)
		return !fitsType(decoded, s.Type) || accepts(s, decoded) // a wrong type has its own warning
	}
	if len(s.Enum) > 0 && !slices.ContainsFunc(s.Enum, fits) {
		b.diags.Warnf(b.program.Position(at.pos()), "no value fits %s: its other rules refuse all of its enum", at).
			Fix("change the enum or a rule: those of a field and of its type both hold")
	}
}

// checkExclusive warns where the tighter of two bounds is marked as exclusive. To honour that would refuse a value
// that clusters may have stored.
func (b *describer) checkExclusive(own, base *props, at subject) {
	for _, pair := range [][2]*props{{own, base}, {base, own}} {
		s, other := pair[0], pair[1]
		if s.ExclusiveMinimum && s.Minimum != nil && other.Minimum != nil && *s.Minimum >= *other.Minimum {
			b.warnOfExclusive(at, "Minimum", *s.Minimum)
		}
		if s.ExclusiveMaximum && s.Maximum != nil && other.Maximum != nil && *s.Maximum <= *other.Maximum {
			b.warnOfExclusive(at, "Maximum", *s.Maximum)
		}
	}
}

func (b *describer) warnOfExclusive(at subject, bound string, value float64) {
	b.diags.Warnf(b.program.Position(at.pos()), "%s takes %v despite Exclusive%s, for its type has a %[3]s too", at, value, bound).
		Fix("keep only one %s, or make the tighter one inclusive", bound)
}

// checkFormats warns of a string that has one format from its field and another from its type.
func (b *describer) checkFormats(own, base *props, at subject) {
	differ := strings.ReplaceAll(own.Format, "-", "") != strings.ReplaceAll(base.Format, "-", "")
	checked := func(format string) bool { return strfmt.Default.ContainsName(format) && format != "password" }
	if own.Type == "string" && differ && checked(own.Format) && checked(base.Format) {
		b.diags.Warnf(b.program.Position(at.pos()), "%s must have both the format %s and its type's, %s", at, own.Format, base.Format).
			Fix("remove the marker, or use a type that has no format")
	}
}

// warnOfReplaced is for a named list with markers for its items. Then the markers replace the rules of the type, where
// elsewhere both hold. To keep both would refuse values that clusters may have stored.
func (b *describer) warnOfReplaced(d *draft, ofType *props, at subject) {
	lost := loosened(&d.schema, ofType)
	if d.item != nil && crddiff.Element(ofType) != nil {
		for _, name := range loosened(&d.item.schema, crddiff.Element(ofType)) {
			lost = append(lost, "the items' "+name)
		}
	}
	if len(lost) > 0 {
		b.diags.Warnf(b.program.Position(at.pos()), "the markers of %s replace what its type has for %s", at, strings.Join(lost, ", ")).
			Fix("remove them from the field, or from the type: beside a marker for items, only the field's hold")
	}
}

// loosened names the rules of before that after no longer enforces.
func loosened(after, before *props) (names []string) {
	for _, rule := range []struct {
		name string
		lost bool
	}{
		{"MinItems", exceeds(before.MinItems, after.MinItems)},
		{"MaxItems", exceeds(after.MaxItems, before.MaxItems)},
		{"MinLength", exceeds(before.MinLength, after.MinLength)},
		{"MaxLength", exceeds(after.MaxLength, before.MaxLength)},
		{"Minimum", exceeds(before.Minimum, after.Minimum)},
		{"Maximum", exceeds(after.Maximum, before.Maximum)},
		{"Pattern", before.Pattern != "" && after.Pattern != before.Pattern},
	} {
		if rule.lost {
			names = append(names, rule.name)
		}
	}
	return names
}
