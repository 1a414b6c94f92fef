// Package diag collects errors and warnings with their positions, so that one run reports them all.
package diag

import (
	"cmp"
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Position is a place in a file. Filename is absolute for a file on disk. Line and Column may be zero.
type Position = token.Position

// Diagnostic is one error or warning.
type Diagnostic struct {
	Pos     Position
	Message string
	// Remedy says what to do about it, and may span lines.
	Remedy  string
	Warning bool
}

// Fix sets the remedy.
func (d *Diagnostic) Fix(format string, args ...any) {
	d.Remedy = fmt.Sprintf(format, args...)
}

// List gathers diagnostics. The zero value is ready, and it is safe for concurrent use.
type List struct {
	// Dir is the folder that file names are shown relative to.
	Dir string

	mu    sync.Mutex
	items []*Diagnostic
}

// Errorf records an error. Call Fix on the result to give the remedy.
func (l *List) Errorf(pos Position, format string, args ...any) *Diagnostic {
	return l.add(&Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// Warnf records a warning. Call Fix on the result to give the remedy.
func (l *List) Warnf(pos Position, format string, args ...any) *Diagnostic {
	return l.add(&Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...), Warning: true})
}

func (l *List) add(d *Diagnostic) *Diagnostic {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, d)
	return d
}

// Take moves the diagnostics of another list into this one, if keep is true of them.
func (l *List) Take(from *List, keep func(*Diagnostic) bool) {
	from.mu.Lock()
	items := from.items
	from.items = nil
	from.mu.Unlock()
	for _, d := range items {
		if keep(d) {
			l.add(d)
		}
	}
}

// Failed reports whether an error was recorded.
func (l *List) Failed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.items, func(d *Diagnostic) bool { return !d.Warning })
}

// FailedAt reports whether an error was recorded on the line of pos. A later stage stays quiet about the same fault.
func (l *List) FailedAt(pos Position) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.items, func(d *Diagnostic) bool {
		return !d.Warning && d.Pos.Filename == pos.Filename && d.Pos.Line == pos.Line
	})
}

// Show formats a position for use inside a message.
func (l *List) Show(pos Position) string {
	return l.relative(pos).String()
}

func (l *List) relative(pos Position) Position {
	if l.Dir == "" || !filepath.IsAbs(pos.Filename) {
		return pos
	}
	if rel, err := filepath.Rel(l.Dir, pos.Filename); err == nil && len(rel) <= len(pos.Filename) {
		pos.Filename = rel
	}
	return pos
}

// Sorted returns the diagnostics by position, without repeats, with file names relative to Dir.
func (l *List) Sorted() []Diagnostic {
	l.mu.Lock()
	defer l.mu.Unlock()
	out := make([]Diagnostic, len(l.items))
	for i, d := range l.items {
		out[i] = *d
		out[i].Pos = l.relative(d.Pos)
		out[i].Pos.Offset = 0
	}
	slices.SortFunc(out, func(a, b Diagnostic) int {
		return cmp.Or(
			strings.Compare(a.Pos.Filename, b.Pos.Filename),
			cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column),
			strings.Compare(a.Message, b.Message),
			strings.Compare(a.Remedy, b.Remedy),
		)
	})
	return slices.Compact(out)
}

// String formats the diagnostic as "file:line:col: message", with the remedy indented below.
func (d Diagnostic) String() string {
	var b strings.Builder
	if d.Pos.Filename != "" {
		b.WriteString(d.Pos.String() + ": ")
	}
	if d.Warning {
		b.WriteString("warning: ")
	}
	b.WriteString(strings.ReplaceAll(d.Message, "\n", "\n\t"))
	if d.Remedy != "" {
		b.WriteString("\n\t" + strings.ReplaceAll(d.Remedy, "\n", "\n\t"))
	}
	return b.String()
}
