package generator

import (
	"go/token"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Diagnostic is one error or warning.
type Diagnostic struct {
	// Pos is zero if the fault is in no file. The file's name is relative to [Options.Dir] where that is shorter.
	Pos     token.Position
	Message string
	// Remedy says what to do about it. It may be empty, or span lines.
	Remedy  string
	Warning bool
}

// String formats the diagnostic as "file:line:col: message", with the remedy indented below.
func (d Diagnostic) String() string {
	return diag.Diagnostic{Pos: d.Pos, Message: d.Message, Remedy: d.Remedy, Warning: d.Warning}.String()
}

// Error is a failed run.
type Error struct {
	// Diagnostics holds every error and warning, sorted by position.
	Diagnostics []Diagnostic
}

// Error lists the diagnostics, one below the other.
func (e *Error) Error() string {
	lines := make([]string, len(e.Diagnostics))
	for i, d := range e.Diagnostics {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// diagnose runs some stages, and returns what they report, sorted. An error or a panic that stops them is among that.
func diagnose(dir string, stages func(*diag.List) error) (reported []diag.Diagnostic, finished bool) {
	diags := &diag.List{Dir: dir}
	err := diag.Guard(func() error { return stages(diags) })()
	if isFailure(err) {
		diags.Errorf(diag.Position{}, "%v", err)
	}
	return diags.Sorted(), err == nil
}

func export(all []diag.Diagnostic, strict bool) (exported []Diagnostic, failed bool) {
	for _, d := range all {
		warning := d.Warning && !strict
		exported = append(exported, Diagnostic{Pos: d.Pos, Message: d.Message, Remedy: d.Remedy, Warning: warning})
		failed = failed || !warning
	}
	return exported, failed
}
