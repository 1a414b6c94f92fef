package generator_test

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator"
)

// A project that moves from controller-gen keeps its CRD.
func TestCRDIsControllerGens(t *testing.T) {
	fixture, err := os.ReadFile("../testdata/fixtures/every_schema_marker.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{}
	for _, file := range txtar.Parse(fixture).Files {
		files[file.Name] = file.Data
	}
	dir := writeModule(t, "example.com/shop", files)

	plan, err := generator.Generate(t.Context(), generator.Options{Dir: dir, Only: []string{"crd"}})
	if err != nil {
		t.Fatal(err)
	}
	var ours apiextensionsv1.CustomResourceDefinition
	for _, change := range plan.Changes() {
		if change.Path == "config/crd/shop.example.com_widgets.yaml" {
			if err := yaml.UnmarshalStrict(change.New, &ours); err != nil {
				t.Fatal(err)
			}
		}
	}

	roots, err := loader.LoadRootsWithConfig(&packages.Config{Dir: dir}, "example.com/shop/api/v1")
	registry := &markers.Registry{}
	if err != nil || crdmarkers.Register(registry) != nil {
		t.Fatal("cannot set up controller-tools:", err)
	}
	parser := &crd.Parser{
		Collector:           &markers.Collector{Registry: registry},
		Checker:             &loader.TypeChecker{NodeFilters: []loader.NodeFilter{crd.Generator{}.CheckFilter()}},
		AllowDangerousTypes: true, GenerateEmbeddedObjectMeta: true,
	}
	crd.AddKnownTypes(parser)
	parser.NeedPackage(roots[0])
	kind := schema.GroupKind{Group: "shop.example.com", Kind: "Widget"}
	parser.NeedCRDFor(kind, nil)
	theirs := parser.CustomResourceDefinitions[kind]
	if loader.PrintErrors(roots, packages.TypeError) {
		t.Fatal("controller-tools refuses the fixture")
	}
	crd.FixTopLevelMetadata(theirs)

	// The one difference: of a type's bound and its field's we keep the tighter, where CEL's cost estimate reads it.
	spec := theirs.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	color := spec.Properties["color"]
	color.MaxLength, color.AllOf = color.AllOf[1].MaxLength, nil
	spec.Properties["color"] = color

	want, _ := yaml.Marshal(theirs) // a failure shows as a difference
	got, _ := yaml.Marshal(ours)
	if diff := cmp.Diff(string(want), string(got)); diff != "" || len(got) < 100_000 {
		t.Errorf("%d bytes; -controller-gen +ctrlgen:\n%s", len(got), diff)
	}
}
