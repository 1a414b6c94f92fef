package crdschema

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// warnOfVersions looks for a served version whose fields are not those of the stored one. With no conversion the server
// only relabels an object, and prunes what the other version lacks.
func (b *builder) warnOfVersions(def definition) {
	converts := def.Conversion != nil || def.PatchedWebhook // methods alone do nothing
	if len(def.Kinds) < 2 || def.broken || converts {
		return
	}
	var stored int
	for i, version := range def.Spec.Versions {
		if version.Storage {
			stored = i
		}
	}
	// The newest version will outlast the others.
	hub := slices.MaxFunc(def.Kinds, func(a, b *model.Kind) int {
		return kubeversion.CompareKubeAwareVersionStrings(a.Package.Version, b.Package.Version)
	})
	for i, version := range def.Spec.Versions {
		if i == stored || !version.Served {
			continue
		}
		other := def.Spec.Versions[stored]
		if how := difference(version, other); how != "" {
			b.warnf(def.Kinds[i].Pos(), "the versions %s and %s of %s differ, and there is no conversion: %s",
				version.Name, other.Name, def.Spec.Names.Kind, how).
				Fix("put `// +%s` on %s at %s, or give both the same fields,\nor stop serving this one with `// +kubebuilder:unservedversion`",
					marker.ConversionName, hub.Package.Version, b.show(hub.Pos()))
		}
	}
}

// getsWebhookFrom reports whether a patch gives the CRD a conversion webhook.
func (def definition) getsWebhookFrom(patch []byte) bool {
	if !bytes.Contains(patch, []byte("strategy: Webhook")) {
		return false
	}
	return slices.Contains(dottedName.FindAllString(string(patch), -1), def.Name)
}

var dottedName = regexp.MustCompile(`[\w.-]+`)

// difference describes the first field that one version lacks or gives another type, or returns "".
func difference(a, b crddiff.Version) string {
	for _, d := range crddiff.CompareSchemas(a.Schema.OpenAPIV3Schema, b.Schema.OpenAPIV3Schema) {
		inA, inB := d.Before[len(d.Steps)], d.After[len(d.Steps)]
		switch {
		case d.What == crddiff.WhatElement: // the other version may keep those values with no schema
		case inA == nil:
			return fmt.Sprintf("only %s has %s", b.Name, d.Path)
		case inB == nil:
			return fmt.Sprintf("only %s has %s", a.Name, d.Path)
		case crddiff.TypeName(inA) != crddiff.TypeName(inB):
			return fmt.Sprintf("%s is %q in %s and %q in %s", d.Path, crddiff.TypeName(inA), a.Name, crddiff.TypeName(inB), b.Name)
		}
	}
	return ""
}

// checkNames reports two CRDs of a group that claim one name. The server takes the second, and never serves it.
func (b *builder) checkNames(crds []definition) {
	type claim struct {
		group, name string
		isKind      bool
	}
	claimed := map[claim]*model.Kind{}
	for _, def := range crds {
		kind, names := def.Kinds[0], def.Spec.Names
		for i, name := range slices.Concat([]string{names.Kind, names.ListKind, names.Plural, names.Singular}, names.ShortNames) {
			key := claim{def.Spec.Group, name, i < 2}
			if other := claimed[key]; other != nil && other != kind && other.Plural != kind.Plural {
				b.errorf(kind.Pos(), "%s has the name %q, as has %s at %s", kind.Name, name, other.Name, b.show(other.Pos())).
					Fix("within a group, plurals, singulars, short names and kinds must all differ: change one with +kubebuilder:resource")
			}
			claimed[key] = kind
		}
	}
}
