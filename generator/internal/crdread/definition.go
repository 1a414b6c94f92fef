package crdread

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// definition reads one CustomResourceDefinition. Of what a cluster adds, only the stored versions are looked at.
func (r *reader) definition(n *yaml.Node, legacy bool) {
	errorsBefore := r.errors
	crd := &CRD{CustomResourceDefinition: &apiextensionsv1.CustomResourceDefinition{}, file: r.file, node: n}
	crd.APIVersion, crd.Kind = apiV1, crdKind

	d := decoder{reader: r, fields: map[reflect.Type]map[string]int{}}
	d.mapping(n) // Repeated keys here mean two documents with no separator.
	_, metadata := lookup(n, "metadata")
	_, spec := lookup(n, "spec")
	if isPatch(metadata, spec) {
		r.diags.Warnf(r.pos(n), "skipped: this only patches the definition %s", scalar(metadata, "name")).
			Fix("name the folder of the whole definitions, or render the patches with `kustomize build`")
		return
	}
	_, annotations := lookup(metadata, "annotations")
	if approval := scalar(annotations, apiextensionsv1.KubeAPIApprovedAnnotation); approval != "" {
		crd.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: approval}
	}

	_, status := lookup(n, "status")
	if _, stored := lookup(status, "storedVersions"); stored != nil {
		for _, version := range stored.Content {
			crd.StoredVersions = append(crd.StoredVersions, version.Value)
		}
	}

	switch {
	case spec == nil:
		r.errorf(r.pos(n), "the definition has no spec").Fix("check that the file is complete, and the indentation")
	case legacy:
		var old apiextensionsv1beta1.CustomResourceDefinitionSpec
		d.decode(spec, reflect.ValueOf(&old).Elem(), "spec")
		converted, err := manifest.ConvertV1beta1(old)
		if err != nil {
			r.errorf(r.pos(spec), "cannot convert from %s: %v", apiV1beta1, err).Fix("rewrite the definition as %s", apiV1)
		}
		crd.Spec = converted
	default:
		d.decode(spec, reflect.ValueOf(&crd.Spec).Elem(), "spec")
	}
	if r.errors > errorsBefore {
		return
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&crd.Spec)
	if crd.Spec.PreserveUnknownFields {
		manifest.MakeStructural(&crd.Spec)
	}
	crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
	r.validate(crd)
	if r.errors == errorsBefore {
		r.crds = append(r.crds, crd)
	}
}

// isPatch recognises the fragments that kustomize lays over a definition.
func isPatch(metadata, spec *yaml.Node) bool {
	for _, key := range []string{"group", "names", "scope"} {
		if _, value := lookup(spec, key); value != nil {
			return false
		}
	}
	return strings.Contains(scalar(metadata, "name"), ".")
}
