package compat

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// FromGo returns the generated CRDs, with positions in their Go types.
func FromGo(api *model.API, crds model.CRDs) []CRD {
	var all []CRD
	for _, crd := range crds.All {
		locate := func(version string, steps []crddiff.Step) diag.Position {
			i := slices.IndexFunc(crd.Kinds, func(kind *model.Kind) bool { return kind.Package.Version == version })
			if i < 0 {
				return crdschema.Position(api, crd.Kinds[0].Storage, nil)
			}
			return crdschema.Position(api, crd.Kinds[i], steps)
		}
		all = append(all, CRD{CRD: crd.CustomResourceDefinition, Locate: locate})
	}
	return all
}

// FromYAML returns CRDs that were read, with positions in their files.
func FromYAML(crds []*crdread.CRD) []CRD {
	var all []CRD
	for _, crd := range crds {
		locate := func(version string, steps []crddiff.Step) diag.Position { return locateInYAML(crd, version, steps) }
		all = append(all, CRD{CRD: crd.CustomResourceDefinition, StoredVersions: crd.StoredVersions, Locate: locate})
	}
	return all
}

func locateInYAML(crd *crdread.CRD, version string, steps []crddiff.Step) diag.Position {
	i := slices.IndexFunc(crd.Spec.Versions, func(v crddiff.Version) bool { return v.Name == version })
	if i < 0 {
		return crd.Pos("spec")
	}
	var keys []string
	for n, step := range steps {
		switch holder := schemaAt(crd.Spec.Versions[i].Schema.OpenAPIV3Schema, steps[:n]); {
		case !step.Element:
			keys = append(keys, "properties", step.Key)
		case holder.Type == "array":
			keys = append(keys, "items")
		default:
			keys = append(keys, "additionalProperties")
		}
	}
	return crd.SchemaPos(i, keys...)
}
