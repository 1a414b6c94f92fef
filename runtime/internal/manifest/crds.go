package manifest

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
)

// ReadCRDs returns the CustomResourceDefinitions among what Read returns, in v1.
// Kustomize patches, which name no group or kind, are left out.
func ReadCRDs(paths ...string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	objects, err := Read(paths...)
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, object := range objects {
		if object.Kind != "CustomResourceDefinition" {
			continue
		}
		crd := new(apiextensionsv1.CustomResourceDefinition)
		if object.APIVersion == apiextensionsv1beta1.SchemeGroupVersion.String() {
			err = decodeV1beta1(object, crd)
		} else {
			err = object.Decode(crd)
		}
		if err != nil {
			return nil, err
		}
		if crd.Spec.Group != "" || crd.Spec.Names.Kind != "" {
			crds = append(crds, crd)
		}
	}
	return crds, nil
}

func decodeV1beta1(object Object, out *apiextensionsv1.CustomResourceDefinition) error {
	var old apiextensionsv1beta1.CustomResourceDefinition
	if err := object.Decode(&old); err != nil {
		return err
	}
	apiextensionsv1beta1.SetObjectDefaults_CustomResourceDefinition(&old)
	var hub apiextensions.CustomResourceDefinition
	err := apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&old, &hub, nil)
	if err == nil {
		err = apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&hub, out, nil)
	}
	if err != nil {
		return fmt.Errorf("%s: converting %s to v1: %w", object.File, old.Name, err)
	}
	for i := range out.Spec.Versions {
		version := &out.Spec.Versions[i]
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: new(apiextensionsv1.JSONSchemaProps)}
		}
		root := version.Schema.OpenAPIV3Schema
		root.Type = "object"
		if out.Spec.PreserveUnknownFields {
			metadata, declared := root.Properties["metadata"]
			preserveUnknown(root)
			if declared { // The server lets a schema say nothing more about it.
				root.Properties["metadata"] = apiextensionsv1.JSONSchemaProps{Type: metadata.Type}
			}
		}
	}
	out.Spec.PreserveUnknownFields = false
	return nil
}

// preserveUnknown says on each node what v1beta1 said once for the whole CRD.
func preserveUnknown(schema *apiextensionsv1.JSONSchemaProps) {
	if schema.Type == "" && schema.Properties != nil {
		schema.Type = "object"
	}
	if schema.Type == "object" || schema.Type == "" && !schema.XIntOrString {
		schema.XPreserveUnknownFields = new(true)
	}
	for name, property := range schema.Properties {
		preserveUnknown(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		preserveUnknown(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		preserveUnknown(schema.AdditionalProperties.Schema)
	}
}
