package model

import (
	"cmp"
	"strings"

	"github.com/gobuffalo/flect"
	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// UnstructuredPackage holds the Go type of every kind that is declared as unstructured.
const UnstructuredPackage = "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// KindWithoutType returns a kind that only a marker knows of. It has no declaration and no
// Go package, so it serves only a Binding that is unstructured. The plural may be empty.
func KindWithoutType(gvk schema.GroupVersionKind, plural string, namespaced bool) *Kind {
	noGoPackage := &load.Package{Package: &loader.Package{Package: &packages.Package{}}}
	kind := &Kind{
		Package:  &Package{Package: noGoPackage, Versioned: true, Group: gvk.Group, Version: gvk.Version},
		Name:     ExportedName(gvk.Kind),
		Kind:     gvk.Kind,
		ListKind: gvk.Kind + "List",
		NoClient: true,
		NoCRD:    true,
		// Nothing tells. Its status is then never applied, which is right for most kinds.
		StatusSubresource: true,
	}
	kind.Resource = &Resource{
		Plural:     cmp.Or(plural, strings.ToLower(flect.Pluralize(gvk.Kind))),
		Namespaced: namespaced,
		Versions:   []*Kind{kind},
	}
	return kind
}
