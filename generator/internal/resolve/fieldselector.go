package resolve

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// CheckFieldSelectors reports each field that the server would refuse to select by, so that the cache would never sync.
// It leaves alone a kind that is neither built in nor defined by one of crds.
func (r *Resolver) CheckFieldSelectors(controllers []*model.Controller, crds []*apiextensionsv1.CustomResourceDefinition) {
	for _, c := range controllers {
		for _, b := range c.Bindings {
			selector, err := fields.ParseSelector(b.FieldSelector)
			if err != nil || b.Of == nil {
				continue // That has been reported.
			}
			selectable, known := selectableFields(b.Of, crds)
			for _, term := range selector.Requirements() {
				if known && !slices.Contains(selectable, term.Field) {
					r.reportUnselectable(b, term.Field, selectable)
				}
			}
		}
	}
}

func selectableFields(kind *model.Kind, crds []*apiextensionsv1.CustomResourceDefinition) (_ []string, known bool) {
	gvk := schema.GroupVersionKind{Group: kind.Package.Group, Version: kind.Package.Version, Kind: kind.Kind}
	if path := kind.Package.PkgPath; strings.HasPrefix(path, model.BuiltinModule) || path == crdPackage {
		return manifest.BuiltInSelectableFields(gvk)
	}
	isVersion := func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == gvk.Version }
	for _, crd := range crds {
		if crd.Spec.Group == gvk.Group && crd.Spec.Names.Kind == gvk.Kind && slices.ContainsFunc(crd.Spec.Versions, isVersion) {
			return manifest.SelectableFields(crd, gvk.Version), true
		}
	}
	return nil, false
}

func (r *Resolver) reportUnselectable(b *model.Binding, field string, selectable []string) {
	remedy := diag.Choose(field, selectable)
	switch {
	case strings.HasPrefix(field, "metadata.labels"):
		remedy = "select labels with selector="
	case field == "metadata.namespace" && !b.Of.Namespaced:
		remedy = "remove it: the kind is cluster-scoped"
	case field == "metadata.namespace":
		remedy = "use namespace="
	case strings.HasPrefix(field, "metadata."): // No CRD can make more of the metadata selectable.
	case b.Of.HasCRD():
		remedy += "\nto make it selectable, add `// +kubebuilder:selectablefield:JSONPath=." + field + "` to " + b.Of.Name
	case b.Of.FromCRD:
		remedy += "\nto make it selectable, add it to the selectableFields of the CRD's version " + b.Of.Package.Version
	}
	r.diags.Errorf(b.At("fieldSelector"), "the API server cannot select a %s by %q", b.Of.Name, field).Fix("%s", remedy)
}
