// Package wiring writes the Go that binds the project's reconcilers and webhooks to the runtime, and the list of them all.
package wiring

import (
	"context"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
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
	for _, c := range r.Controllers {
		file, err := renderController(r.Model, c)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, file)
	}
	for _, w := range r.Webhooks {
		file, err := renderWebhook(w, r.Deployment.Admission.Name)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, file)
	}
	if r.Manager == nil {
		return result, nil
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
