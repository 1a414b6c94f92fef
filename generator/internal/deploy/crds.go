package deploy

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// crdFiles returns the files that will hold CRDs once the run is applied.
func (s survey) crdFiles(request Request) []string {
	var files []string
	for _, crd := range request.CRDs.All {
		files = append(files, crd.Files...)
	}
	for _, bundle := range request.CRDs.Bundles {
		files = append(files, bundle.Path)
	}
	for _, m := range s.Manifests {
		if m.HoldsCRD && !slices.Contains(request.CRDs.Earlier, m.File) {
			files = append(files, m.Path)
		}
	}
	for _, crd := range request.Inputs.CRDs {
		files = append(files, s.Rel(crd.Pos().Filename))
	}
	return files
}

// installedCRDs returns those that are installed with the manager, by name: the generated ones, and any other in the CRD folder.
func (s survey) installedCRDs(request Request, diags *diag.List) []*apiextensionsv1.CustomResourceDefinition {
	byName := map[string]*apiextensionsv1.CustomResourceDefinition{}
	var generated []string
	for _, crd := range request.Built.All {
		generated = append(generated, crd.Files...)
	}
	for _, m := range s.Manifests {
		isOurs := m.Author == project.Ctrlgen && slices.Contains(s.Layout.Places, m.Dir()) // of a group that the run leaves out
		stays := !slices.Contains(generated, m.Path) && !slices.Contains(request.Built.Earlier, m.File)
		isInstalled := isOurs || project.Within(m.Path, s.Layout.CRD)
		isInput := slices.Contains(request.Inputs.InputFiles, m.Path)
		if !m.HoldsCRD || !stays || !isInstalled || isInput {
			continue
		}
		crds, err := manifest.ReadCRDs(s.Abs(m.Path))
		if err != nil && len(request.Charts) > 0 {
			diags.Warnf(diag.Position{Filename: s.Abs(m.Path)}, "the chart lacks the CRDs of this file: %v", err).Fix("fix the YAML")
		}
		for _, crd := range crds {
			byName[crd.Name] = crd
		}
	}
	for _, crd := range request.Inputs.CRDs {
		if project.Within(s.Rel(crd.Pos().Filename), s.Layout.CRD) {
			byName[crd.Name] = crd.CustomResourceDefinition
		}
	}
	for _, crd := range request.Built.All {
		byName[crd.Name] = crd.CustomResourceDefinition
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		crds = append(crds, byName[name])
	}
	return crds
}
