package compat

import (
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
	if convertsByWebhook(before) && !convertsByWebhook(after) && len(after.Spec.Versions) > 1 {
		found = append(found, caution("conversion-removed", "check that a patch adds the webhook when the CRD is installed",
			"has no conversion webhook any more, without which a server converts only the apiVersion")...)
	}
	for _, old := range before.Spec.Versions {
		stored := old.Storage || slices.Contains(storedVersions, old.Name)
		ofVersion := compareVersions(&old, versionOf(after, old.Name), stored)
		if old.Storage {
			ofVersion = append(ofVersion, compareStorage(&old, after)...)
		}
		for _, f := range ofVersion {
			f.Version = old.Name
			found = append(found, f)
		}
	}
	return found
}

func convertsByWebhook(crd *crddiff.CRD) bool {
	return crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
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
		found = append(found, caution("scale-added", "check that no object has a negative number of replicas",
			"gains the subresource scale, with which a server also validates %s", current.SpecReplicasPath)...)
	case current == nil:
		found = append(found, breaking("scale-removed", "keep it, for autoscalers and `kubectl scale`", "loses the subresource scale")...)
	case old.SpecReplicasPath != current.SpecReplicasPath, old.StatusReplicasPath != current.StatusReplicasPath,
		old.LabelSelectorPath != nil && (current.LabelSelectorPath == nil || *old.LabelSelectorPath != *current.LabelSelectorPath):
		found = append(found, breaking("scale-changed", inNewVersion, "scales by other fields")...)
	}
	return found
}

func subresourcesOf(version *crddiff.Version) apiextensionsv1.CustomResourceSubresources {
	if version.Subresources == nil {
		return apiextensionsv1.CustomResourceSubresources{}
	}
	return *version.Subresources
}

// compareStorage judges a move of the storage version. With no webhook, a server stores an object in the new version by
// dropping what that one's schema lacks.
func compareStorage(old *crddiff.Version, after *crddiff.CRD) []Finding {
	i := slices.IndexFunc(after.Spec.Versions, func(v crddiff.Version) bool { return v.Storage })
	if i < 0 || after.Spec.Versions[i].Name == old.Name {
		return nil
	}
	current := &after.Spec.Versions[i]
	found := caution("storage-version-changed", "release "+current.Name+" first as a version that is only served, so that a rollback can read it",
		"is no longer the storage version: %s is", current.Name)
	if convertsByWebhook(after) {
		return found
	}
	for _, f := range compareSchemas(old, current) {
		if f.refusedBy == byPruning {
			lost := breaking("lost-in-storage", "keep it in "+current.Name+", or convert between the versions",
				"is lost when it is stored as %s", current.Name)
			lost[0].steps = f.steps
			found = append(found, lost...)
		}
	}
	return found
}
