package source

import (
	"go/ast"
	"go/token"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

func TestWhatAMarkerBelongsTo(t *testing.T) {
	const text = `// +groupName=example.com
package v1

// +kubebuilder:rbac:urls=/far,verbs=get

// +ctrlgen:options:workers=2

// +genclient
// +versionName=v1

// Widget is documented.
// +kubebuilder:object:root=true
type Widget struct {
	// +optional

	// +listType=set
	Names []string // +required
	Size  int
}

type (
	// +enum
	Colour string
)

// +kubebuilder:storageversion
func helper() {
	// +nullable
}
`
	r := &Reader{Fset: token.NewFileSet()}
	syntax := r.parse(&File{Name: "types.go", Content: []byte(text)})
	got := map[string][]string{}
	record := func(holder string, markers marker.List) {
		for _, m := range markers {
			got[holder] = append(got[holder], m.Name())
		}
	}
	record("package", syntax.PackageMarkers)
	for node := range ast.Preorder(syntax.AST) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			record(node.Name.Name, syntax.TypeMarkers(node))
		case *ast.Field:
			record(node.Names[0].Name, syntax.FieldMarkers(node))
		}
	}
	want := map[string][]string{
		"package": {"groupName", "kubebuilder:rbac:urls", "versionName", "kubebuilder:storageversion"},
		"Widget":  {"ctrlgen:options:workers", "genclient", "kubebuilder:object:root"},
		"Names":   {"optional", "listType"},
		"Colour":  {"enum"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
