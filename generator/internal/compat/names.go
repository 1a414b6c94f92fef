package compat

import (
	"maps"
	"slices"
)

// Names returns the name of every finding, sorted.
func Names() []string {
	names := []string{
		"field-removed", "values-removed", "required-added", "required-removed",
		"unknown-fields-pruned", "unknown-fields-kept", "field-constrained", "values-constrained", "field-untyped",
		"embedded-resource-added", "embedded-resource-removed",
		"type-changed", "type-widened", "bound-invalid",
		"enum-added", "enum-removed", "enum-value-added", "enum-value-removed",
		"rule-added", "rule-removed", "rule-affected",
		"default-added", "default-changed", "default-removed", "default-needed", "default-invalid",
		"nullable-added", "nullable-removed",
		"list-type-changed", "map-type-atomic", "map-type-granular",
		"crd-removed", "scope-changed", "kind-changed", "list-kind-changed", "plural-changed", "singular-changed",
		"short-name-removed", "category-removed",
		"status-subresource-added", "status-subresource-removed", "selectable-field-removed", "column-removed",
		"scale-added", "scale-constrained", "scale-changed", "scale-removed",
		"version-deprecated", "version-unserved", "version-removed", "unserved-version-removed", "stored-version-removed",
		"storage-version-changed", "lost-in-storage",
		"conversion-needed", "conversion-removed", "leftovers-lost",
	}
	for _, keyword := range []string{"format", "pattern", "multiple-of", "constraint"} {
		names = append(names, keyword+"-added", keyword+"-changed", keyword+"-removed")
	}
	for _, limit := range slices.AppendSeq([]string{"minimum", "maximum"}, maps.Values(limitNames)) {
		names = append(names, limit+"-tightened", limit+"-loosened")
	}
	slices.Sort(names)
	return names
}
