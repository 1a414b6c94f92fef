// Package crd writes the CRDs of the project's Go kinds.
package crd

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Name is that of the output.
const Name = output.CRDName

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, Needs: output.Kinds | output.CRDs, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	contents := make([][]byte, len(r.CRDs.All))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, crd := range r.CRDs.All {
		group.Go(diag.Guard(func() error {
			content, err := emit.YAML(crd.JSON)
			contents[i] = content
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return emit.Result{}, err
	}

	result := emit.Result{Stale: r.CRDs.Stale}
	result.Own(r.CRDs.Earlier...)
	byName := map[string][]byte{}
	for i, crd := range r.CRDs.All {
		byName[crd.Name] = contents[i]
		for _, name := range crd.Files {
			content := slices.Concat([]byte("---\n"), contents[i])
			result.Files = append(result.Files, emit.File{Path: name, Content: content, Adopts: slices.Contains(crd.Replaced, name)})
		}
	}
	for _, bundle := range r.CRDs.Bundles {
		if len(bundle.Parts) > 0 {
			result.Files = append(result.Files, emit.File{Path: bundle.Path, Content: join(bundle, byName), Verbatim: true})
		}
	}
	return result, nil
}

// join marks each generated document of a file by itself, for the others are the user's.
func join(bundle model.Bundle, crds map[string][]byte) []byte {
	var content []byte
	for _, part := range bundle.Parts {
		if len(content) > 0 && content[len(content)-1] != '\n' {
			content = append(content, '\n')
		}
		content = append(content, part.Text...)
		if part.CRD != "" {
			content = append(content, "---\n# "+project.GeneratedLine+"\n"...)
			content = append(content, crds[part.CRD]...)
		}
	}
	return content
}
