package generator

import (
	"io"

	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
)

// Plan is the difference between a project's files and what its input yields.
type Plan struct {
	// Root is the project's folder.
	Root string
	// Manager is the folder of the manager's main package after Apply, or "" if there is none. [Init] leaves it empty.
	Manager string
	// CRDs are the files and folders that hold the project's CRDs after Apply. [Init] leaves it empty.
	CRDs []string
	// Warnings are sorted by position.
	Warnings []Diagnostic
	// NextSteps say what the user must do after Apply before the project builds. Mostly there are none.
	NextSteps []string
	// SetupInstructions are the lines, with where they go, that a program of the user's needs so that it runs the controllers that are
	// new in this plan. It is empty if the program needs none.
	SetupInstructions string
	// Notes are remarks for the user, such as the grants that a role gains and loses when its file is taken over.
	Notes []string
	// StaleCRDs are the files, relative to Root, with a generated copy of a CRD that is out of date, and that Apply does not
	// write. The project is not up to date while there are any.
	StaleCRDs []string

	changes []plan.Change
	origin  origin
}

// Change is one file that a plan creates, rewrites or removes.
type Change struct {
	// Path is relative to the project's root, with forward slashes.
	Path string
	// Old is nil if the file is absent, and New is nil if it is to go.
	Old, New []byte
	// Once is true for a file that is written only this once, and is then the user's.
	Once bool
}

// Changes returns the files that differ, sorted by path. It is empty if the project is up to date.
func (p *Plan) Changes() []Change {
	changes := make([]Change, len(p.changes))
	for i, c := range p.changes {
		changes[i] = Change(c)
	}
	return changes
}

// Diff writes the changes as a unified diff.
func (p *Plan) Diff(w io.Writer) error { return plan.Diff(w, p.changes) }
