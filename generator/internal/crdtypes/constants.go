package crdtypes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// displaced is a constant whose plain name something else has.
type displaced struct {
	*constant
	enum *shape
}

// nameConstants gives each constant its pinned name, or else its plain one, or else a numbered one and a readable one.
// Readable names go last, so that they take no name that a program may use already.
func (sc *scope) nameConstants(enums []*shape, handWritten map[string]diag.Position) []displaced {
	for _, s := range enums {
		sc.pinConstants(s)
	}
	var losers []displaced
	for _, s := range enums {
		losers = append(losers, sc.numberConstants(s)...)
	}
	for _, c := range losers {
		names := readableNames(c.value)
		i := slices.IndexFunc(names, func(name string) bool {
			_, taken := handWritten[c.enum.name+name]
			return !taken && sc.exact[c.enum.name+name] == ""
		})
		if i >= 0 {
			c.numbered = c.name
			sc.claimConstant(c.enum, c.constant, c.enum.name+names[i])
		}
	}
	return losers
}

func (sc *scope) pinConstants(s *shape) {
	if s.pin == nil {
		return
	}
	names := map[string]config.Text{}
	for value, name := range s.pin.Constants {
		names[value.Value] = name
	}
	for _, c := range s.constants {
		name := names[c.value]
		if name.Value == "" {
			continue
		}
		s.pin.constants[c.value] = true
		if owner := sc.exact[name.Value]; owner != "" {
			sc.diags.Errorf(name.Pos, "the name %s collides with that of %s", name.Value, owner).Fix("choose another")
		}
		sc.claimConstant(s, c, name.Value)
	}
}

func (sc *scope) claimConstant(s *shape, c *constant, name string) {
	c.name, sc.exact[name] = name, fmt.Sprintf("the value %q of %s", c.value, s.site)
}

func (sc *scope) numberConstants(s *shape) []displaced {
	order := slices.Clone(s.constants)
	slices.SortFunc(order, func(a, b *constant) int { return byPlainness(a.value, b.value) })
	var losers []displaced
	last := map[string]int{}
	for _, c := range order {
		if c.name != "" {
			continue
		}
		plain := s.name + camel(c.value)
		name := plain
		for sc.exact[name] != "" {
			last[plain] = max(last[plain], 1) + 1
			name = plain + "_" + strconv.Itoa(last[plain])
		}
		if name != plain {
			losers = append(losers, displaced{c, s})
		}
		sc.claimConstant(s, c, name)
	}
	return losers
}

// readableNames returns names that show what the plain name of a value hides: its punctuation, and its case.
func readableNames(value string) []string {
	plain, spelt := camel(value), spellOut(value)
	letterCase := "Value"
	first := strings.IndexFunc(value, unicode.IsLetter)
	if first >= 0 && unicode.IsLower([]rune(value[first:])[0]) {
		letterCase = "Lower"
	}
	if spelt == plain {
		return []string{plain + letterCase, plain + "Value"}
	}
	return []string{spelt, spelt + letterCase, spelt + "Value"}
}

// spellOut is camel with a word for each punctuation mark.
func spellOut(value string) string {
	var text strings.Builder
	for i, c := range value {
		switch {
		case isWordRune(c):
			text.WriteRune(c)
		case c == '-' && i > 0:
			text.WriteString(" Dash ")
		default:
			text.WriteString(" " + cmp.Or(symbols[c], "Symbol") + " ")
		}
	}
	return camel(text.String())
}

// warnOfDisplaced warns once for each CRD, however many of its enums and versions have such constants.
func warnOfDisplaced(all []displaced, diags *diag.List) {
	byCRD := map[*crdread.CRD][]displaced{}
	for _, c := range all {
		crd := c.enum.site.kind.crd
		byCRD[crd] = append(byCRD[crd], c)
	}
	for crd, constants := range byCRD {
		first, others := constants[0], ""
		if len(constants) > 1 {
			others = fmt.Sprintf(", and %d more have a longer name", len(constants)-1)
		}
		at := first.enum.site
		diags.Warnf(at.pos(), "names of constants collide in %s: %q is %s%s", at.kind.name(), first.value, first.name, others).
			Fix("pin each under crds.overrides in %s, as in {kind: %s, path: %s, constants: {%q: %s}}",
				config.FileName, qualifiedName(crd), at.quotedPath(), first.value, first.name)
	}
}
