// Package declare reads the markers on a project's reconcilers, and its RBAC markers.
//
// It knows a reconciler's package by its syntax alone. So code that calls what is not generated yet, and wiring that is
// stale, cannot stop a run. It also reads the files of other platforms and build tags, so that a manager's wiring and
// grants do not depend on the machine that generates them.
package declare

import (
	"go/ast"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Marked is a marker's arguments, with where they stand.
type Marked[T any] struct {
	Args T
	Place
}

// Place locates a marker and its arguments.
type Place struct {
	// Pos is that of the comment.
	Pos       diag.Position
	arguments map[string]diag.Position
}

// At returns the position of an argument, or of the marker if the argument is not given.
func (p Place) At(argument string) diag.Position {
	if pos, ok := p.arguments[argument]; ok {
		return pos
	}
	return p.Pos
}

// Has reports whether an argument is given.
func (p Place) Has(argument string) bool {
	_, ok := p.arguments[argument]
	return ok
}

// Use is a marker that names a kind. Of the arguments that only one role has, the others' are zero.
type Use struct {
	Role marker.Role
	Place
	marker.Cache
	marker.Filter
	// Writes are those of any role. AllWrites is true if the marker does not list them one by one.
	Writes    []string
	AllWrites bool

	Reconciles marker.Reconciles
	Owns       marker.Owns
	Watches    marker.Watches
}

// fillImplied spells out what the arguments imply. The checks look at them as they were written, so they come first.
func (u *Use) fillImplied() {
	u.Reconciles.Status = u.savesStatus()
	u.AllWrites = u.hasAllWrites()
	u.Writes = u.effectiveWrites()
}

func (u *Use) savesStatus() bool { return u.Reconciles.Status || u.Reconciles.Ready != "" }

// Controller is a reconciler with its declarations.
type Controller struct {
	Package *source.Package
	// Type is the name of the struct, Spec its declaration, and File is where it stands.
	Type string
	Spec *ast.TypeSpec
	File *ast.File
	// Name is the controller's, from its options or its folder.
	Name string
	// Uses starts with the reconciled kind.
	Uses    []*Use
	Indexes []Marked[marker.Index]
	Others  []Marked[marker.Uses]
	Options Marked[marker.Options]
}
