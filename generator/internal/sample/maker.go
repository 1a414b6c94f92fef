package sample

import (
	"slices"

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
	return m.served(kind.Package.Group, kind.Package.Version, kind.Kind)
}

func (m *Maker) served(
	group, version, kind string,
) (*apiextensionsv1.CustomResourceDefinition, *apiextensionsv1.CustomResourceDefinitionVersion) {
	for _, crd := range m.definitionsOf(group, kind) {
		for i, candidate := range crd.Spec.Versions {
			if candidate.Name == version && candidate.Served {
				return crd, &crd.Spec.Versions[i]
			}
		}
	}
	return nil, nil
}

func (m *Maker) definitionsOf(group, kind string) []*apiextensionsv1.CustomResourceDefinition {
	return slices.DeleteFunc(slices.Clone(m.crds), func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Group != group || crd.Spec.Names.Kind != kind
	})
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
