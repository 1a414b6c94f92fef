// Package webhookmanifests writes the configurations that +kubebuilder:webhook markers give, as controller-gen does.
package webhookmanifests

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
)

// Name is that of the output.
const Name = "webhookmanifests"

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, Needs: output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	var result emit.Result
	for _, file := range r.WebhookFiles {
		var configurations []runtime.Object
		if len(file.Mutating.Webhooks) > 0 {
			configurations = append(configurations, &file.Mutating)
		}
		if len(file.Validating.Webhooks) > 0 {
			configurations = append(configurations, &file.Validating)
		}
		content, err := emit.Documents(configurations)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, emit.File{Path: file.Path, Content: slices.Concat(file.Licence, content), Adopts: file.Adopts})
	}
	return result, nil
}
