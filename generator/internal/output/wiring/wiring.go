// Package wiring writes the Go that binds the project's reconcilers and webhooks to the runtime, and the list of them all.
package wiring

import (
	"context"
	"path"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Name is that of the output.
const Name = "controller"

// Output describes this part of the controller output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, Needs: output.Kinds | output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	var result emit.Result
	for _, file := range r.Earlier.Files {
		if file.IsWiring() {
			result.Own(file)
		}
	}
	result.Owns = append(result.Owns, emit.Claim{Path: path.Join(r.Paths.Layout.Converter(), project.ConverterTestFile)})
	for _, c := range r.Controllers {
		file, err := renderController(r.Model, c)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, file)
	}
	for _, w := range r.Webhooks {
		file, err := renderWebhook(r.Model, w)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, file)
	}
	if r.Manager == nil {
		return result, nil
	}
	if r.Manager.Converter != nil {
		files, err := renderConverter(r.Model)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, files...)
	}
	files, err := renderManager(r.Manager, r.Deployment.Name)
	if err != nil {
		return result, err
	}
	result.Files = append(result.Files, files...)

	added := additions(r.Model)
	if r.Manager.Hosted && r.Deployment.WithoutRBAC {
		for _, a := range added {
			result.NextSteps = append(result.NextSteps, howToGrant(a))
		}
	}
	result.Wiring, err = howToWire(r.Model, added)
	return result, err
}
