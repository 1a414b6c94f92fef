package model

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Rule is a marker that changes a schema. It has either a value or a fault.
type Rule struct {
	marker.Marker
	Entry *marker.Entry
	Value crd.SchemaMarker
	Fault *marker.Fault
}

func (r Rule) priority() crdmarkers.ApplyPriority {
	if m, ok := r.Value.(crdmarkers.ApplyPriorityMarker); ok {
		return m.ApplyPriority()
	}
	return crdmarkers.ApplyPriorityDefault
}

// Rules parses the markers of a declaration or of one of its fields, and returns them in the order in which they apply.
func Rules(_ *load.Program, _ *load.TypeDecl, markers marker.List, place marker.Target) []Rule {
	var rules []Rule
	for _, m := range markers {
		entry := marker.Lookup(m.Text)
		if entry == nil || !entry.Targets.Has(place) {
			continue
		}
		parsed, fault := entry.Parse(m.Text)
		value, _ := parsed.(crd.SchemaMarker)
		if value != nil || fault != nil {
			rules = append(rules, Rule{Marker: m, Entry: entry, Value: value, Fault: fault})
		}
	}
	slices.SortStableFunc(rules, func(a, b Rule) int { return cmp.Compare(a.priority(), b.priority()) })
	return rules
}
