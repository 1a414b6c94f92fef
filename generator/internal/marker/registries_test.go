package marker

import (
	"strings"
	"testing"

	"k8s.io/code-generator/cmd/validation-gen/validators"
	"k8s.io/code-generator/pkg/apidefinitions"
	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/types"
	"sigs.k8s.io/controller-tools/pkg/applyconfiguration"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/deepcopy"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"
)

func TestCatalogHasTheMarkersOfEveryToolThatIsReplaced(t *testing.T) {
	// The generators keep these to themselves.
	names := []string{"k8s:deepcopy-gen:interfaces", "k8s:deepcopy-gen:nonpointer-interfaces", "resourceName", "groupName"}
	for _, spec := range []apidefinitions.Spec{
		apidefinitions.Deepcopy, apidefinitions.Register, apidefinitions.Client, apidefinitions.Lister,
		apidefinitions.Informer, apidefinitions.ApplyConfiguration,
	} {
		names = append(append(names, spec.ActivationTag), spec.AuxTags...)
	}
	for _, tool := range []genall.Generator{deepcopy.Generator{}, crd.Generator{}, rbac.Generator{}, applyconfiguration.Generator{}} {
		var registry markers.Registry
		if err := tool.RegisterMarkers(&registry); err != nil {
			t.Fatal(err)
		}
		for _, def := range registry.AllDefinitions() {
			names = append(names, def.Name)
		}
	}
	for _, name := range names {
		if Lookup("+"+name) == nil {
			t.Errorf("the catalog lacks +%s", name)
		}
	}
}

func TestValidationGensMarkersWorkOrAreKnownNotTo(t *testing.T) {
	docs := validators.InitGlobalValidator(&generator.Context{Universe: types.Universe{}}, nil).Docs()
	if len(docs) == 0 {
		t.Fatal("validation-gen lists no markers")
	}
	for _, doc := range docs {
		for _, place := range []Target{Type, Field} {
			for _, text := range []string{"+" + doc.Tag, "+" + doc.Tag + "=1", "+" + doc.Tag + " # why", "+" + doc.Tag + `(a: "b")`} {
				e := Lookup(text)
				_, inert := AsInert(text, place)
				if checked := e != nil && (e.Targets.Has(place) || !e.Shared); checked == inert {
					t.Errorf("%s on %s: checked is %v, and so is inert", text, place, checked)
				}
			}
		}
	}
}

func TestCounterpartsAreMarkers(t *testing.T) {
	for name, alike := range counterparts {
		for _, other := range alike {
			if Lookup("+"+other) == nil {
				t.Errorf("+%s, which is to stand for +%s, is no marker", other, name)
			}
		}
	}
	for text := range strings.FieldsSeq("+k8s:openapi-gen=true +k8s:prerelease-lifecycle-gen:introduced=1.19 +k8s:conversion-gen=false +enums +defaults") {
		if _, inert := AsInert(text, Type); inert {
			t.Errorf("%s is taken for a rule", text)
		}
	}
}
