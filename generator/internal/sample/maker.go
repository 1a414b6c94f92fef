package sample

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Maker makes the samples of a project's kinds, each at most once. It is not safe for concurrent use.
type Maker struct {
	crds []*apiextensionsv1.CustomResourceDefinition
	made map[*model.Kind]Sample
}

// NewMaker returns a maker for the kinds that some CRDs serve.
func NewMaker(crds []*apiextensionsv1.CustomResourceDefinition) *Maker {
	return &Maker{crds: crds, made: map[*model.Kind]Sample{}}
}

// Definition returns the CRD that serves a kind and its version there, or nil.
func (m *Maker) Definition(
	kind *model.Kind,
) (*apiextensionsv1.CustomResourceDefinition, *apiextensionsv1.CustomResourceDefinitionVersion) {
	for _, crd := range m.crds {
		if crd.Spec.Group != kind.Package.Group || crd.Spec.Names.Kind != kind.Kind {
			continue
		}
		for i, version := range crd.Spec.Versions {
			if version.Name == kind.Package.Version && version.Served {
				return crd, &crd.Spec.Versions[i]
			}
		}
	}
	return nil, nil
}

// Of returns the sample of a kind that has a definition.
func (m *Maker) Of(kind *model.Kind) Sample {
	made, ok := m.made[kind]
	if !ok {
		crd, version := m.Definition(kind)
		made = Make(crd, version, kind.Decl.Obj.Type())
		m.made[kind] = made
	}
	return made
}
