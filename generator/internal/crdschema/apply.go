package crdschema

import (
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// warnOfApply reports what the API server installs and stores, but fails in a server-side apply.
func (b *builder) warnOfApply(def definition) {
	for i, kind := range def.Kinds {
		root := def.Spec.Versions[i].Schema.OpenAPIV3Schema
		if root.Properties["items"].Type == "array" {
			at := location{steps: []step{{Key: "items"}}}
			b.trace(kind, &at)
			b.warnf(at.own.pos(), "Kubernetes 1.34 mistakes a %s with the field items for a list, and fails its Apply", kind.Kind).
				Fix("give the field another JSON key, or move it into the spec")
		}
		b.warnOfSets(kind, root, nil)
	}
}

func (b *builder) warnOfSets(kind *model.Kind, s *props, steps []step) {
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		b.warnOfSets(kind, new(s.Properties[key]), append(steps, step{Key: key}))
	}
	item := crddiff.Element(s)
	if item == nil {
		return
	}
	if s.XListType != nil && *s.XListType == "set" && isAtomicContainer(item) {
		at := location{steps: steps}
		b.trace(kind, &at)
		if at.below == "" { // the user cannot mark a dependency's field
			b.warnf(at.own.pos(), "%s holds a set of %ss, so the API server fails each Apply that sets it", at.own, item.Type).
				Fix("use +listType=atomic, or for structs +listType=map with +listMapKey")
		}
	}
	b.warnOfSets(kind, item, append(steps, step{Element: true}))
}

// isAtomicContainer is true for the objects and lists that a set may hold. The server refuses the CRD for any other.
func isAtomicContainer(s *props) bool {
	if s.Type == "array" {
		return s.XListType == nil || *s.XListType == "atomic"
	}
	return s.Type == "object" && s.XMapType != nil && *s.XMapType == "atomic"
}
