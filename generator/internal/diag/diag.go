// Package diag collects errors and warnings with their positions, so that one run reports them all.
package diag

import (
	"cmp"
	"errors"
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

	// cause is the line whose error, if it has one, makes this diagnostic needless.
	cause Position
}

// UnlessErrorAt leaves the diagnostic out if an earlier error stands on the line of pos, from which it may only follow.
func (d *Diagnostic) UnlessErrorAt(pos Position) *Diagnostic {
	d.cause = lineOf(pos)
	return d
}

func lineOf(pos Position) Position { return Position{Filename: pos.Filename, Line: pos.Line} }

// Fix sets the remedy.
func (d *Diagnostic) Fix(format string, args ...any) {
	d.Remedy = fmt.Sprintf(format, args...)
}

// ErrReported is what a stage returns when the faults that stop it are in its list.
var ErrReported = errors.New("the input has faults")

// List gathers diagnostics. The zero value is ready, and it is safe for concurrent use.
type List struct {
	// Dir is the folder that file names are shown relative to.
	Dir string

	mu     sync.Mutex
	items  []*Diagnostic
	stages []*List
}

// Stage returns a list for one stage of a run. Its diagnostics are among those of [List.Sorted], but no list can tell
// whether another has failed: what a stage must know of an earlier one is in that one's result.
func (l *List) Stage() *List {
	l.mu.Lock()
	defer l.mu.Unlock()
	stage := &List{Dir: l.Dir}
	l.stages = append(l.stages, stage)
	return stage
}

// Detached returns a list whose diagnostics are dropped, unless they are taken from it.
func (l *List) Detached() *List { return &List{Dir: l.Dir} }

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

// Take copies the diagnostics of another list into this one.
func (l *List) Take(from *List) {
	l.TakeIf(from, func(*Diagnostic) bool { return true })
}

// TakeIf is Take for those that keep is true of.
func (l *List) TakeIf(from *List, keep func(*Diagnostic) bool) {
	for _, d := range from.all() {
		if keep(d) {
			l.add(d)
		}
	}
}

// Drop removes the diagnostics of the list and of its stages that unwanted is true of.
func (l *List) Drop(unwanted func(*Diagnostic) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = slices.DeleteFunc(l.items, unwanted)
	for _, stage := range l.stages {
		stage.Drop(unwanted)
	}
}

// all returns the list's own diagnostics and then those of its stages, each in the order of reporting.
func (l *List) all() []*Diagnostic {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := slices.Clone(l.items)
	for _, stage := range l.stages {
		all = append(all, stage.all()...)
	}
	return all
}

// Failed reports whether an error was recorded in this list itself.
func (l *List) Failed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.items, func(d *Diagnostic) bool { return !d.Warning })
}

// Err returns ErrReported if the list has failed.
func (l *List) Err() error {
	if l.Failed() {
		return ErrReported
	}
	return nil
}

// Show formats a position for use inside a message.
func (l *List) Show(pos Position) string {
	return l.Relative(pos).String()
}

// Relative makes the name of a file relative to Dir, where that is shorter.
func (l *List) Relative(pos Position) Position {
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
	var out []Diagnostic
	linesWithErrors := map[Position]bool{}
	for _, d := range l.all() {
		if d.cause.IsValid() && linesWithErrors[d.cause] {
			continue
		}
		if !d.Warning {
			linesWithErrors[lineOf(d.Pos)] = true
		}
		pos := l.Relative(d.Pos)
		pos.Offset = 0
		out = append(out, Diagnostic{Pos: pos, Message: d.Message, Remedy: d.Remedy, Warning: d.Warning})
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
