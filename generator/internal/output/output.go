// Package output says what an output is. Each lives in a folder below this one, and is listed in generator/outputs.go.
//
// An output takes the model, and returns files and the paths that it owns. It reads neither the project's files nor a
// marker, and imports no other output.
package output

import (
	"context"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Output describes one output, or several that are rendered together.
type Output struct {
	// Names are those for --only and skip. Several outputs may share one.
	Names []string
	// PartOf names an output that includes this one, in --only and in skip.
	PartOf string
	// Requires maps a name to those that it does not build without.
	Requires map[string][]string
	Needs    Need
	// Imports are the packages that its files import whatever the input is.
	Imports []string
	// Rewrites is true of its files in API packages. They may be stale or broken, so the loader does not see them.
	Rewrites func(project.File) bool
	// Check is set, in the place of Render, by an output that finds faults of its own in the API. It runs before any output
	// is rendered, and also on a faulty model. It returns the output's Render.
	Check  func(Request) (Render, error)
	Render Render
}

// Render returns an output's files, and the paths that it owns.
type Render func(context.Context, Request) (emit.Result, error)

// Need is a set of things that a run prepares only for the outputs that ask.
type Need uint8

const (
	// Kinds makes it an error if the project has none.
	Kinds Need = 1 << iota
	// ClientGo has the module's version of client-go checked, and put into the model.
	ClientGo
	// CRDs sets the model's CRDs, unless the project skips the output of that name.
	CRDs
	// Controllers sets the model's controllers, manager and deployment.
	Controllers
)

// CRDName is that of the output that writes the CRDs.
const CRDName = "crd"

// Request is what an output renders from.
type Request struct {
	*model.Model
	// Selected reports whether the run writes the output of a name.
	Selected func(name string) bool
	// Progress may be called from any goroutine.
	Progress func(activity string)
	Diags    *diag.List
}
