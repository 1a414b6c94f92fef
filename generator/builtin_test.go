package generator_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/ctrlgen/ctrlgen/generator"
)

// The run fails unless the API server's validation takes each CRD.
func TestEveryBuiltInTypeWorksAsAField(t *testing.T) {
	pkgs, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles}, "k8s.io/api/...")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{
		"ctrlgen.yaml":  []byte("crd: {descriptions: none}\n"),
		"api/v1/doc.go": []byte("// +groupName=shop.example.com\npackage v1\n"),
	}
	count := 0
	for i, pkg := range pkgs {
		var fields strings.Builder
		for _, name := range outermostTypes(t, pkg) {
			fmt.Fprintf(&fields, "%s *builtin.%[1]s `json:\"%[1]s,omitempty\"`\n", name)
			count++
		}
		if fields.Len() > 0 {
			source := strings.ReplaceAll(fmt.Sprintf(holderSource, pkg.PkgPath, i, &fields), "~", "`")
			files[fmt.Sprintf("api/v1/holder%d.go", i)] = []byte(source)
		}
	}
	if count < 200 {
		t.Fatalf("found only %d types", count)
	}
	options := generator.Options{Dir: writeModule(t, "example.com/shop", files), Only: []string{"crd", "deepcopy"}}
	if _, err := generator.Generate(t.Context(), options); err != nil {
		t.Fatal(err)
	}
}

const holderSource = `package v1

import (
	builtin %q
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true
type Holder%[2]d struct {
	metav1.TypeMeta   ~json:",inline"~
	metav1.ObjectMeta ~json:"metadata,omitempty"~
	%[3]s
}

type Holder%[2]dList struct {
	metav1.TypeMeta ~json:",inline"~
	metav1.ListMeta ~json:"metadata,omitempty"~
	Items           []Holder%[2]d ~json:"items"~
}
`

// outermostTypes returns the exported types of a package that no other type of it holds. They hold all the rest.
func outermostTypes(t *testing.T, pkg *packages.Package) []string {
	var names []string
	held := map[string]bool{}
	for _, name := range pkg.GoFiles {
		if strings.Contains(filepath.Base(name), "generated") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if ok && spec.Name.IsExported() {
				names = append(names, spec.Name.Name)
				noteHeld(spec.Type, held)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return held[name] })
}

func noteHeld(expr ast.Expr, held map[string]bool) {
	switch expr := expr.(type) {
	case *ast.Ident:
		held[expr.Name] = true
	case *ast.StarExpr:
		noteHeld(expr.X, held)
	case *ast.ArrayType:
		noteHeld(expr.Elt, held)
	case *ast.StructType:
		for _, field := range expr.Fields.List {
			noteHeld(field.Type, held)
		}
	}
}
