package crdschema

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// warnOfRenames takes the fields of one struct that only the spoke has, and those that only the hub has. Where just one of each
// is of some type, the marker that joins the two has likely been forgotten.
func (c *comparison) warnOfRenames(ownOnly, hubOnly []node) {
	hubOnly = slices.DeleteFunc(hubOnly, c.holdsPaired)
	for _, own := range ownOnly {
		differs := func(other node) bool { return !sameType(own, other) }
		alike, candidates := slices.DeleteFunc(slices.Clone(ownOnly), differs), slices.DeleteFunc(slices.Clone(hubOnly), differs)
		if len(alike) != 1 || len(candidates) != 1 {
			continue
		}
		hub := candidates[0]
		c.warnf(c.positionOf(own), "only %s has %s, and only %s has %s of the same type, so neither gets the other's value",
			own.version(), own, hub.version(), hub).
			Fix("if it is renamed, put `// +%s:hub=%s` on this field; if not, `// +ctrlgen:ignore`", marker.ConvertName, hub.key())
	}
}

// holdsPaired reports whether a field has moved into a node of the hub.
func (c *comparison) holdsPaired(hub node) bool {
	return slices.ContainsFunc(hub.members(), func(member node) bool {
		_, isPaired := c.paired[member.String()]
		return isPaired || c.holdsPaired(member)
	})
}

// sameType compares shapes and keys, and no bounds.
func sameType(a, b node) bool {
	if shapeOf(a.schema) != shapeOf(b.schema) {
		return false
	}
	if crddiff.Element(a.schema) != nil && crddiff.Element(b.schema) != nil {
		return sameType(a.item(), b.item())
	}
	return slices.EqualFunc(a.members(), b.members(), func(a, b node) bool { return a.key() == b.key() && sameType(a, b) })
}
