package compat

import (
	"cmp"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

// compareDefinitions judges all but the schemas.
func compareDefinitions(before, after *crddiff.CRD, storedVersions []string) []Finding {
	found := compareNames(before.Spec.Names, after.Spec.Names)
	if before.Spec.Scope != after.Spec.Scope {
		found = append(found, breaking("scope-changed", "undo this, and add a kind of another name",
			"changes its scope from %s to %s, which a server does not allow", before.Spec.Scope, after.Spec.Scope)...)
	}
	for _, old := range before.Spec.Versions {
		found = append(found, inVersion(old.Name, compareVersions(&old, versionOf(after, old.Name), isStored(&old, storedVersions)))...)
	}
	return append(found, compareStorage(before, after, storedVersions)...)
}

func inVersion(name string, found []Finding) []Finding {
	for i := range found {
		found[i].Version = name
	}
	return found
}

func compareNames(before, after apiextensionsv1.CustomResourceDefinitionNames) (found []Finding) {
	for _, n := range []struct{ name, what, before, after string }{
		{"kind-changed", "kind", before.Kind, after.Kind},
		{"list-kind-changed", "list kind", before.ListKind, after.ListKind},
		{"plural-changed", "plural", before.Plural, after.Plural},
		{"singular-changed", "singular", before.Singular, after.Singular},
	} {
		if n.before != n.after {
			found = append(found, breaking(n.name, "keep the old name: +kubebuilder:resource and +ctrlgen:kind set it apart from the Go type's",
				"changes its %s from %s to %s", n.what, n.before, n.after)...)
		}
	}
	if gone := missing(before.ShortNames, after.ShortNames); len(gone) > 0 {
		found = append(found, breaking("short-name-removed", "keep it, for the scripts that use it",
			"loses the short name %s", strings.Join(gone, ", "))...)
	}
	if gone := missing(before.Categories, after.Categories); len(gone) > 0 {
		found = append(found, breaking("category-removed", "keep it, for the scripts that use it",
			"leaves the category %s", strings.Join(gone, ", "))...)
	}
	return found
}

// missing returns those of some values that are not among the others.
func missing[T comparable](values, others []T) []T {
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool { return slices.Contains(others, value) })
}

// compareVersions judges what a version offers. after is nil if it is gone.
func compareVersions(before, after *crddiff.Version, stored bool) []Finding {
	const migrate = "first rewrite the objects in another version, and take this one out of the CRD's status.storedVersions"
	switch {
	case after == nil && stored:
		return breaking("stored-version-removed", migrate, "is removed, and objects are stored in it")
	case after == nil && before.Served:
		return breaking("version-removed", "deprecate it, then stop serving it, and remove it in a later release", "is removed")
	case after == nil:
		return caution("unserved-version-removed", "if a cluster has ever stored it, "+migrate, "is removed")
	case !before.Served:
		return nil
	case !after.Served && before.Deprecated:
		return breaking("version-unserved", "check that no client uses it any more, and accept this finding", "is no longer served")
	case !after.Served:
		return breaking("version-unserved", "deprecate it first, so that its clients are warned", "is no longer served")
	}

	found := compareSubresources(before, after)
	if after.Deprecated && !before.Deprecated {
		found = append(found, caution("version-deprecated", "tell users which version to move to", "is deprecated, so each request gets a warning")...)
	}
	for _, field := range missing(before.SelectableFields, after.SelectableFields) {
		f := breaking("selectable-field-removed", "keep it selectable", "can no longer be named in a field selector")
		f[0].Path = field.JSONPath
		found = append(found, f...)
	}
	if gone := missing(columnNames(before), columnNames(after)); len(gone) > 0 {
		found = append(found, caution("column-removed", "check the scripts that read what `kubectl get` prints",
			"loses the column %q", strings.Join(gone, ", "))...)
	}
	return found
}

func columnNames(version *crddiff.Version) []string {
	var names []string
	for _, column := range version.AdditionalPrinterColumns {
		names = append(names, column.Name)
	}
	return names
}

func compareSubresources(beforeVersion, afterVersion *crddiff.Version) (found []Finding) {
	before, after := subresourcesOf(beforeVersion), subresourcesOf(afterVersion)
	schema := beforeVersion.Schema.OpenAPIV3Schema
	_, hadStatus := schema.Properties["status"]
	switch {
	case before.Status != nil && after.Status == nil:
		found = breaking("status-subresource-removed", "keep the subresource", "loses the subresource status")
	case before.Status == nil && after.Status != nil && (hadStatus || isOpen([]*props{schema})):
		found = breaking("status-subresource-added", inNewVersion,
			"gains the subresource status, so a status that is sent with the whole object is ignored")
	}

	switch old, current := before.Scale, after.Scale; {
	case old == nil && current == nil:
	case old == nil:
		found = append(found, compareScale(schema, nil, current)...)
	case current == nil:
		found = append(found, breaking("scale-removed", "keep it, for autoscalers and `kubectl scale`", "loses the subresource scale")...)
	case old.SpecReplicasPath != current.SpecReplicasPath, old.StatusReplicasPath != current.StatusReplicasPath,
		old.LabelSelectorPath != nil && (current.LabelSelectorPath == nil || *old.LabelSelectorPath != *current.LabelSelectorPath):
		found = append(found, breaking("scale-changed", inNewVersion, "scales by other fields")...)
	default:
		found = append(found, compareScale(schema, old, current)...)
	}
	return found
}

func subresourcesOf(version *crddiff.Version) apiextensionsv1.CustomResourceSubresources {
	if version.Subresources == nil {
		return apiextensionsv1.CustomResourceSubresources{}
	}
	return *version.Subresources
}

// compareScale judges the values that a server starts to check for the subresource scale.
func compareScale(root *props, before, after *apiextensionsv1.CustomResourceSubresourceScale) []Finding {
	var paths []string
	// check takes a path of the scale, and what tells a schema whose values all pass.
	check := func(path string, fits func(*props) bool) {
		chain := []*props{root}
		for key := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
			holder := chain[len(chain)-1]
			next := cmp.Or(crddiff.SchemaAt(holder, []crddiff.Step{{Key: key}}), crddiff.Element(holder))
			if next == nil {
				if tookUnknownKeys(chain) {
					paths = append(paths, path)
				}
				return
			}
			chain = append(chain, next)
		}
		if !fits(chain[len(chain)-1]) {
			paths = append(paths, path)
		}
	}
	if before == nil {
		check(after.SpecReplicasPath, isCount)
		check(after.StatusReplicasPath, isCount)
	}
	if after.LabelSelectorPath != nil && (before == nil || before.LabelSelectorPath == nil) {
		check(*after.LabelSelectorPath, func(s *props) bool { return s.Type == "string" })
	}
	switch {
	case len(paths) > 0:
		return breaking("scale-constrained", "check that no object has such a value, and accept this finding",
			"now scales by %s, where a server then refuses replicas that are negative or no int32, and a selector that is no string",
			strings.Join(paths, " and "))
	case before == nil:
		return caution("scale-added", "check who may now change "+after.SpecReplicasPath, "gains the subresource scale")
	}
	return nil
}

func isCount(s *props) bool {
	return s.Type == "integer" && lowerBound(s).limit >= 0 && (s.Format == "int32" || -upperBound(s).limit <= math.MaxInt32)
}
