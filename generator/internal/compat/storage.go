package compat

import (
	"cmp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// compareStorage judges what happens to an object between the version of a request and the one that it is stored in.
func compareStorage(before, after *crddiff.CRD, storedVersions []string) []Finding {
	old, current := storageOf(before), storageOf(after)
	if old == nil || current == nil {
		return nil
	}
	var found []Finding
	if old.Name != current.Name {
		found = inVersion(old.Name, storageMoved(versionOf(before, current.Name), current.Name))
	}
	if manifest.ManagerConverts(before) {
		found = append(found, lostLeftovers(before, after, storedVersions)...)
	}
	switch {
	case convertsByWebhook(after):
	case convertsByWebhook(before):
		found = append(found, conversionRemoved(before, after, storedVersions)...)
	case old.Name != current.Name:
		found = append(found, lostInStorage(before, after, storedVersions)...)
	}
	return found
}

func storageOf(crd *crddiff.CRD) *crddiff.Version {
	i := slices.IndexFunc(crd.Spec.Versions, func(v crddiff.Version) bool { return v.Storage })
	if i < 0 {
		return nil
	}
	return &crd.Spec.Versions[i]
}

func isStored(version *crddiff.Version, storedVersions []string) bool {
	return version.Storage || slices.Contains(storedVersions, version.Name)
}

func convertsByWebhook(crd *crddiff.CRD) bool {
	return crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// storageMoved takes the new storage version as it was before, or nil.
func storageMoved(earlier *crddiff.Version, name string) []Finding {
	remedy := "release " + name + " first as a version that is only served, so that a rollback can read it"
	if earlier != nil {
		remedy = "migrate the stored objects before you remove it"
	}
	return caution("storage-version-changed", remedy, "is no longer the storage version: %s is", name)
}

// lostInStorage judges a move of the storage version with no webhook. A server then stores an object by dropping what
// the new version's schema lacks.
func lostInStorage(before, after *crddiff.CRD, storedVersions []string) (found []Finding) {
	storage := storageOf(after)
	for _, old := range before.Spec.Versions {
		next := versionOf(after, old.Name)
		if !isStored(&old, storedVersions) && (!old.Served || next == nil || !next.Served) {
			continue
		}
		// What was never stored is not lost, and what the version itself drops has a finding of its own.
		known := misfits(&old, storageOf(before))
		if next != nil {
			known = append(known, misfits(&old, next)...)
		}
		for _, steps := range misfits(&old, storage) {
			if slices.ContainsFunc(known, func(above []crddiff.Step) bool { return isWithin(steps, above) }) {
				continue
			}
			lost := breaking("lost-in-storage", "keep it as it is in "+storage.Name+", or convert between the versions",
				"is lost when it is stored as %s", storage.Name)
			lost[0].steps = steps
			found = append(found, inVersion(old.Name, lost)...)
		}
	}
	return found
}

// misfits returns the places at which one version has values that another's schema drops, or gives another type.
func misfits(version, other *crddiff.Version) (places [][]crddiff.Step) {
	for _, f := range compareSchemas(version, other) {
		isNew := !slices.ContainsFunc(places, func(steps []crddiff.Step) bool { return slices.Equal(steps, f.steps) })
		if isNew && (f.refusedBy == byPruning || f.Name == "type-changed") {
			places = append(places, f.steps)
		}
	}
	return places
}

func isWithin(steps, above []crddiff.Step) bool {
	return len(steps) >= len(above) && slices.Equal(steps[:len(above)], above)
}

// conversionRemoved judges a webhook that is gone. A server then converts only the apiVersion.
func conversionRemoved(before, after *crddiff.CRD, storedVersions []string) []Finding {
	if len(after.Spec.Versions) == 1 {
		return nil
	}
	storage := storageOf(after)
	for _, version := range after.Spec.Versions {
		if !version.Served && !slices.Contains(storedVersions, version.Name) && version.Name != storageOf(before).Name {
			continue
		}
		if places := slices.Concat(misfits(&version, storage), misfits(storage, &version)); len(places) > 0 {
			where := cmp.Or(crddiff.Path(places[0]...), "the root")
			return breaking("conversion-needed", "keep the conversion; if a patch adds it at installation, compare the patched CRDs",
				"has no conversion webhook any more, though %s and %s differ at %s", version.Name, storage.Name, where)
		}
	}
	return caution("conversion-removed", "check that the webhook changed no values, or that a patch adds it at installation",
		"has no conversion webhook any more, without which a server converts only the apiVersion")
}

// lostLeftovers finds the fields that a stored version gains from another. Stored objects have those values in records,
// and a conversion restores a record only while the stored version lacks its field.
func lostLeftovers(before, after *crddiff.CRD, storedVersions []string) (found []Finding) {
	for _, old := range before.Spec.Versions {
		next := versionOf(after, old.Name)
		if next == nil || !isStored(&old, storedVersions) {
			continue
		}
		for _, d := range crddiff.CompareSchemas(old.Schema.OpenAPIV3Schema, next.Schema.OpenAPIV3Schema) {
			i := slices.IndexFunc(before.Spec.Versions, func(other crddiff.Version) bool {
				return crddiff.SchemaAt(other.Schema.OpenAPIV3Schema, d.Steps) != nil
			})
			if d.What != crddiff.WhatField || d.New == "" || i < 0 {
				continue
			}
			other := before.Spec.Versions[i].Name
			lost := breaking("leftovers-lost", "first make "+other+" the storage version, and migrate the objects",
				"is a new field that %s had already, so the values that stored objects keep for %s no longer come back", other, other)
			lost[0].steps = d.Steps
			found = append(found, inVersion(old.Name, lost)...)
		}
	}
	return found
}
