// Package crd writes the CRDs of the project's Go kinds.
package crd

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
)

// Name is that of the output.
const Name = "crd"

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
			contents[i] = append([]byte("---\n"), content...)
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return emit.Result{}, err
	}

	var result emit.Result
	result.Own(r.CRDs.Earlier...)
	for i, crd := range r.CRDs.All {
		for _, name := range crd.Files {
			result.Files = append(result.Files, emit.File{Path: name, Content: contents[i], Adopts: crd.Replaces})
		}
	}
	return result, nil
}
