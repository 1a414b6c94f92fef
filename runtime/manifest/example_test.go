package manifest_test

import (
	"fmt"
	"log"

	"github.com/ctrlgen/ctrlgen/runtime/manifest"
)

func ExampleReadCRDs() {
	crds, err := manifest.ReadCRDs("testdata")
	if err != nil {
		log.Fatal(err)
	}
	for _, crd := range crds {
		fmt.Println(crd.APIVersion, crd.Name)
	}
	// Output:
	// apiextensions.k8s.io/v1 relics.old.example.com
	// apiextensions.k8s.io/v1 fossils.old.k8s.io
	// apiextensions.k8s.io/v1 ruins.old.example.com
}
