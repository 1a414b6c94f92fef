package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/ctrlgen/ctrlgen/runtime/internal/manifest"
)

// InstallCRDs applies the CustomResourceDefinitions in the given YAML or JSON
// files and folders, as ApplyCRDs does. Other documents are ignored, and
// apiextensions v1beta1 is converted.
func (s *Server) InstallCRDs(ctx context.Context, paths ...string) error {
	objects, err := manifest.Read(paths...)
	if err != nil {
		return fmt.Errorf("reading CRDs: %w", err)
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
			return err
		}
		crds = append(crds, crd)
	}
	return s.ApplyCRDs(ctx, crds...)
}

// ApplyCRDs creates or replaces CustomResourceDefinitions, and returns when they
// are served. Conversion webhooks are dropped, since none runs here.
func (s *Server) ApplyCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	client, err := apiextensionsclient.NewForConfig(s.admin)
	if err != nil {
		return err
	}
	api := client.CustomResourceDefinitions()
	for _, crd := range crds {
		want := &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels, Annotations: crd.Annotations},
			Spec:       crd.Spec,
		}
		want.Spec.Conversion = nil
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			_, err := api.Create(ctx, want, metav1.CreateOptions{})
			if !apierrors.IsAlreadyExists(err) {
				return err
			}
			live, err := api.Get(ctx, want.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			live.Labels, live.Annotations, live.Spec = want.Labels, want.Annotations, want.Spec
			_, err = api.Update(ctx, live, metav1.UpdateOptions{})
			return err
		})
		if err != nil {
			return fmt.Errorf("installing CRD %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		err := eventually(ctx, "CRD "+crd.Name+" to be served", func(ctx context.Context) error { return s.served(ctx, crd) })
		if err != nil {
			return err
		}
	}
	return nil
}

// served returns nil when each served version is in discovery and can be listed.
func (s *Server) served(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	plural := crd.Spec.Names.Plural
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		client := s.client.Discovery().RESTClient()
		var list metav1.APIResourceList
		if err := client.Get().AbsPath("/apis", crd.Spec.Group, version.Name).Do(ctx).Into(&list); err != nil {
			return err
		}
		if !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == plural }) {
			return errors.New("not in discovery; do its names collide with another CRD's?")
		}
		if err := client.Get().AbsPath("/apis", crd.Spec.Group, version.Name, plural).Param("limit", "1").Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

func decodeV1beta1(object manifest.Object, out *apiextensionsv1.CustomResourceDefinition) error {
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
