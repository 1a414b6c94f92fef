// Package samples writes, once, an object of each kind that has none.
package samples

import (
	"context"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
)

// Name is that of the output.
const Name = "samples"

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, PartOf: "controller", Needs: output.Kinds | output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (result emit.Result, _ error) {
	if r.Deployment.Installation == nil {
		return result, nil
	}
	for _, sample := range r.Deployment.Installation.Samples {
		content := sample.Manifest
		if !sample.Valid {
			content = append([]byte(model.SampleCaution+"\n"), content...)
		}
		result.Files = append(result.Files, emit.File{Path: sample.Path, Content: content, Once: true})
	}
	return result, nil
}
