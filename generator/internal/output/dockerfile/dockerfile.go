// Package dockerfile writes, once, the Dockerfile of a project's manager.
package dockerfile

import (
	"context"
	"path/filepath"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
)

const file = "Dockerfile"

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{"dockerfile"}, PartOf: "controller", Needs: output.Kinds | output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	if r.Deployment.Installation == nil {
		return emit.Result{}, nil
	}
	inModule := func(name string) string {
		rel, _ := filepath.Rel(r.Paths.ModuleDir, r.Paths.Abs(name)) // both are absolute, and in one module
		return filepath.ToSlash(rel)
	}
	view := struct{ Name, Dockerfile, Program string }{Name: r.Deployment.Name, Program: "./" + inModule(r.Paths.Layout.Manager)}
	if r.Paths.Root != r.Paths.ModuleDir {
		view.Dockerfile = inModule(file)
	}
	content, err := emit.Parse(file + ".tmpl").Text(view)
	return emit.Result{Files: []emit.File{{Path: file, Content: content, Once: true}}}, err
}
