package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// InstallCRDs applies the CustomResourceDefinitions in the given YAML or JSON
// files and folders, as ApplyCRDs does. Other documents are ignored, and
// apiextensions v1beta1 is converted.
func (s *Server) InstallCRDs(ctx context.Context, paths ...string) error {
	crds, err := manifest.ReadCRDs(paths...)
	if err != nil {
		return fmt.Errorf("reading CRDs: %w", err)
	}
	return s.ApplyCRDs(ctx, crds...)
}

// ApplyCRDs creates or replaces CustomResourceDefinitions, and returns when they
// are served. Conversion webhooks are dropped, unless their URL is on 127.0.0.1.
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
		if !manifest.ConvertsOnLoopback(want) {
			want.Spec.Conversion = nil
		}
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
		served := func(ctx context.Context) error { return s.served(ctx, crd) }
		if err := eventually(ctx, "CRD "+crd.Name+" to be served", served); err != nil {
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
		if manifest.ConvertsOnLoopback(crd) {
			continue // its webhook may start later
		}
		firstPage := client.Get().AbsPath("/apis", crd.Spec.Group, version.Name, plural).Param("limit", "1")
		if err := firstPage.Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}
