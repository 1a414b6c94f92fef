package manifest

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const crdKind = "CustomResourceDefinition"

// ReadCRDs returns the CustomResourceDefinitions among what [Read] returns, as apiextensions v1. Old ones are repaired
// as by [MakeStructural]. Kustomize patches, which name no group or kind, are left out.
func ReadCRDs(paths ...string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	objects, err := readObjects(paths)
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, o := range objects {
		if o.Kind != crdKind {
			continue
		}
		crd, err := decodeCRD(o)
		if err != nil {
			return nil, err
		}
		if crd.Spec.Group != "" || crd.Spec.Names.Kind != "" {
			crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind(crdKind))
			crds = append(crds, crd)
		}
	}
	return crds, nil
}

func decodeCRD(o object) (*apiextensionsv1.CustomResourceDefinition, error) {
	if o.APIVersion == v1beta1.SchemeGroupVersion.String() {
		return decodeV1beta1(o)
	}
	crd := new(apiextensionsv1.CustomResourceDefinition)
	if err := o.decode(crd); err != nil {
		return nil, err
	}
	if crd.Spec.PreserveUnknownFields { // As a server shows a definition that was created as v1beta1.
		MakeStructural(&crd.Spec)
		markUnapproved(crd)
	}
	return crd, nil
}

func decodeV1beta1(o object) (*apiextensionsv1.CustomResourceDefinition, error) {
	var old v1beta1.CustomResourceDefinition
	if err := o.decode(&old); err != nil {
		return nil, err
	}
	spec, err := ConvertV1beta1(old.Spec)
	if err != nil {
		return nil, fmt.Errorf("%s: converting %s to v1: %w", o.file, old.Name, err)
	}
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: old.ObjectMeta, Spec: spec}
	markUnapproved(crd)
	return crd, nil
}

// markUnapproved adds the annotation that v1 demands in Kubernetes' own groups, and that v1beta1 did not.
func markUnapproved(crd *apiextensionsv1.CustomResourceDefinition) {
	const key = apiextensionsv1.KubeAPIApprovedAnnotation
	if apihelpers.IsProtectedCommunityGroup(crd.Spec.Group) && crd.Annotations[key] == "" {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, key, "unapproved, converted from v1beta1")
	}
}
