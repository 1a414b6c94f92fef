// Package plan compares rendered files with the disk, and then shows or makes the difference.
package plan

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Change is one file that differs. Old is nil if it is absent, and New is nil if it is to go.
type Change struct {
	// Path is relative to the project's root, with forward slashes.
	Path     string
	Old, New []byte
	// Once is true for a file that is the user's from now on.
	Once bool
}

// Request is the outcome of rendering. All paths are relative to the project's root.
type Request struct {
	// Files get their header here.
	Files []emit.File
	// Verbatim files, such as go.mod, are written as they are over whatever exists.
	Verbatim []emit.File
	// Prunable are generated files that go unless Files has them.
	Prunable []string
	// Adopted are generated files that have no header to show it.
	Adopted []string
}

// Compare returns the changes, sorted by path, and reports the files that are in the way. It writes nothing.
func Compare(proj *project.Project, request Request, diags *diag.List) []Change {
	var changes []Change
	wanted := map[string]string{}
	for i, file := range slices.Concat(request.Files, request.Verbatim) {
		verbatim := i >= len(request.Files)
		pos := diag.Position{Filename: proj.Abs(file.Path)}
		if other, ok := wanted[strings.ToLower(file.Path)]; ok {
			diags.Errorf(pos, "two outputs would be written to %s and %s", other, file.Path).Fix("rename a kind, or give each output a folder of its own")
		}
		wanted[strings.ToLower(file.Path)] = file.Path

		content := file.Content
		if !verbatim {
			content = withHeader(file, proj.Licence)
		}
		old, err := os.ReadFile(pos.Filename)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			changes = append(changes, Change{Path: file.Path, New: content, Once: file.Once})
		case errors.Is(err, syscall.ENOTDIR):
			diags.Errorf(diag.Position{Filename: fileAbove(pos.Filename)}, "this file is where a folder of generated files must go").
				Fix("move it, or choose other folders in ctrlgen.yaml")
		case err != nil:
			diags.Errorf(pos, "cannot be written: %v", errors.Unwrap(err)).Fix("move away what is there")
		case file.Once || sameText(old, content):
		case verbatim || len(bytes.TrimSpace(old)) == 0 || project.AuthorOf(file.Path, old) != project.User || slices.Contains(request.Adopted, file.Path):
			changes = append(changes, Change{Path: file.Path, Old: old, New: content})
		default:
			pos.Line, pos.Column = 1, 1
			diags.Errorf(pos, "ctrlgen must write this file, but no generator wrote what is there").
				Fix("move or delete it; ctrlgen replaces only files that start with %q", project.GeneratedLine)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(request.Prunable))) {
		if kept, ok := wanted[strings.ToLower(name)]; ok && (kept == name || sameFile(proj.Abs(kept), proj.Abs(name))) {
			continue
		}
		if old, err := os.ReadFile(proj.Abs(name)); err == nil {
			changes = append(changes, Change{Path: name, Old: old})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// withHeader puts the licence above Go code, and marks every file that is not written once.
func withHeader(file emit.File, licence string) []byte {
	if path.Ext(file.Path) != ".go" {
		if file.Once {
			return file.Content
		}
		return slices.Concat([]byte("# "+project.GeneratedLine+"\n"), file.Content)
	}
	var header []byte
	content := file.Content
	if bytes.HasPrefix(content, []byte("//go:build ")) { // gofmt keeps a constraint above everything
		constraint, rest, _ := bytes.Cut(content, []byte("\n\n"))
		header, content = slices.Concat(constraint, []byte("\n\n")), rest
	}
	if licence != "" {
		header = append(header, licence+"\n\n"...)
	}
	if !file.Once {
		header = append(header, "// "+project.GeneratedLine+"\n\n"...)
	}
	return append(header, content...)
}

// sameText ignores the line ends that git may have converted on checkout.
func sameText(onDisk, rendered []byte) bool {
	return bytes.Equal(onDisk, rendered) || bytes.Equal(bytes.ReplaceAll(onDisk, []byte("\r\n"), []byte("\n")), rendered)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func fileAbove(name string) string {
	for dir := name; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			return dir
		}
	}
	return name
}
