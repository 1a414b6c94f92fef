package crdschema

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// warnOfVersions looks for a served version whose fields are not those of the stored one. With no conversion the server
// only relabels an object, and prunes what the other version lacks.
func (b *builder) warnOfVersions(def definition) {
	if len(def.Kinds) < 2 || def.broken || b.converts(def) {
		return
	}
	var stored int
	for i, version := range def.Spec.Versions {
		if version.Storage {
			stored = i
		}
	}
	for i, version := range def.Spec.Versions {
		if i == stored || !version.Served {
			continue
		}
		other := def.Spec.Versions[stored]
		how := difference("", version.Schema.OpenAPIV3Schema, other.Schema.OpenAPIV3Schema, version.Name, other.Name)
		if how != "" {
			b.warnf(def.Kinds[i].Pos(), "the versions %s and %s of %s differ, and there is no conversion: %s", version.Name, other.Name, def.Spec.Names.Kind, how).
				Fix("put `// +ctrlgen:conversion` on %s at %s, or give it the same fields,\nor stop serving this one with `// +kubebuilder:unservedversion`",
					other.Name, b.show(def.Kinds[stored].Pos()))
		}
	}
}

// converts reports whether the manager converts a kind, or a patch gives its CRD a webhook. Methods alone do nothing.
func (b *builder) converts(def definition) bool {
	return def.Conversion != nil || slices.ContainsFunc(b.proj.Patches(), def.getsWebhookFrom)
}

// getsWebhookFrom reports whether a patch gives the CRD a conversion webhook.
func (def definition) getsWebhookFrom(patch []byte) bool {
	return bytes.Contains(patch, []byte("strategy: Webhook")) && bytes.Contains(patch, []byte(def.Name))
}

// difference describes the first field that one schema lacks or gives another type, or returns "".
func difference(path string, a, b *props, nameA, nameB string) string {
	if a.Type != b.Type {
		return fmt.Sprintf("%s is %q in %s and %q in %s", path, a.Type, nameA, b.Type, nameB)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.Properties)), maps.Keys(b.Properties))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		inA, okA := a.Properties[key]
		inB, okB := b.Properties[key]
		switch {
		case !okA:
			return fmt.Sprintf("only %s has %s.%s", nameB, path, key)
		case !okB:
			return fmt.Sprintf("only %s has %s.%s", nameA, path, key)
		}
		if how := difference(path+"."+key, &inA, &inB, nameA, nameB); how != "" {
			return how
		}
	}
	if inA, inB := element(a), element(b); inA != nil && inB != nil {
		return difference(path+"[]", inA, inB, nameA, nameB)
	}
	return ""
}

// element returns the schema of a list's items or a map's values, or nil.
func element(s *props) *props {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	}
	return nil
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
