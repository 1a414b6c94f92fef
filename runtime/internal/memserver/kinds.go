package memserver

import (
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/runtime/internal/crschema"
)

// Kind is what a server knows of a kind.
type Kind struct {
	GVK                           schema.GroupVersionKind
	Resource                      string
	Namespaced, StatusSubresource bool

	// schema is nil for a built-in kind.
	schema func() (*crschema.Schema, error)
	// selectable are the fields that a field selector may name, or nil if they are not known.
	selectable []string
}

func (k Kind) isCustom() bool { return k.schema != nil }

// GVR returns the kind's resource.
func (k Kind) GVR() schema.GroupVersionResource { return k.GVK.GroupVersion().WithResource(k.Resource) }

// KindsOf returns a kind for each version that a CRD serves.
func KindsOf(crd *apiextensionsv1.CustomResourceDefinition) []Kind {
	var kinds []Kind
	for _, v := range crd.Spec.Versions {
		if v.Served {
			kinds = append(kinds, Kind{
				GVK: schema.GroupVersionKind{
					Group:   crd.Spec.Group,
					Version: v.Name,
					Kind:    crd.Spec.Names.Kind,
				},
				Resource:          crd.Spec.Names.Plural,
				Namespaced:        crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
				StatusSubresource: v.Subresources != nil && v.Subresources.Status != nil,
				schema:            sync.OnceValues(func() (*crschema.Schema, error) { return crschema.New(v.Schema) }),
				selectable:        manifest.SelectableFields(crd, v.Name),
			})
		}
	}
	return kinds
}
