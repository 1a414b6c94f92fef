// Package register gives each API package of the project the symbols that put its types into a scheme.
package register

import (
	"context"
	"path"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/scheme"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{"register"}, Rewrites: project.File.IsRegister, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	var result emit.Result
	result.Own(r.Earlier.InAPI(project.File.IsRegister)...)
	for _, pkg := range r.API.Packages {
		if !pkg.Local || !pkg.Versioned {
			continue
		}
		content, err := scheme.Missing(pkg)
		if err != nil {
			return result, err
		}
		if content != nil {
			result.Files = append(
				result.Files,
				emit.File{Path: path.Join(r.Paths.Rel(pkg.Dir), project.RegisterFile), Content: content},
			)
		}
	}
	return result, nil
}
