package generator_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ctrlgen/ctrlgen/generator"
)

// This finds out what `ctrlgen generate --only listers` would do if the listers were moved, and changes nothing.
func ExampleGenerate() {
	plan, err := generator.Generate(context.Background(), generator.Options{
		Dir:    "../examples/template",
		Output: "client",
		Only:   []string{"listers"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes() {
		fmt.Println(change.Path)
	}
	// Output:
	// client/listers/templates/v1alpha1/expansion_generated.go
	// client/listers/templates/v1alpha1/template.go
}
