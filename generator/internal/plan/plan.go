// Package plan compares rendered files with the disk, and then shows or makes the difference. It is the only place
// that decides to write or to delete.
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
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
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
	Files []emit.File
	// Licence starts every Go file that gets a header.
	Licence string
	// Prunable comes from [Prunable]. These files go unless Files has them.
	Prunable []string
}

// Compare returns the changes, sorted by path, and reports the files that are in the way. It writes nothing.
func Compare(paths project.Paths, request Request, diags *diag.List) []Change {
	var changes []Change
	// The keys are in lower case, since some file systems ignore case.
	wanted := map[string]string{}
	for _, file := range request.Files {
		key := strings.ToLower(file.Path)
		if other, ok := wanted[key]; ok {
			diags.Errorf(diag.Position{Filename: paths.Abs(file.Path)}, "two outputs would be written to %s and %s", other, file.Path).
				Fix("rename a kind, or give each output a folder of its own")
		}
		wanted[key] = file.Path
		if change, differs := compareFile(paths, file, request.Licence, diags); differs {
			changes = append(changes, change)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(request.Prunable))) {
		kept, ok := wanted[strings.ToLower(name)]
		if ok && (kept == name || sameFile(paths.Abs(kept), paths.Abs(name))) {
			continue
		}
		if old, err := os.ReadFile(paths.Abs(name)); err == nil {
			changes = append(changes, Change{Path: name, Old: old})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func compareFile(paths project.Paths, file emit.File, licence string, diags *diag.List) (change Change, differs bool) {
	name := paths.Abs(file.Path)
	old, err := os.ReadFile(name)
	content := file.Content
	if !file.Verbatim {
		file.Content = withLicenceOf(old, file)
		content = withHeader(file, licence)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && isDangling(fileAbove(name)):
		diags.Errorf(diag.Position{Filename: fileAbove(name)}, "ctrlgen must write here, but this link leads nowhere").
			Fix("remove it, or create what it points to")
	case errors.Is(err, fs.ErrNotExist):
		return Change{Path: file.Path, New: content, Once: file.Once}, true
	case errors.Is(err, syscall.ENOTDIR):
		diags.Errorf(diag.Position{Filename: fileAbove(name)}, "this file is where a folder of generated files must go").
			Fix("move it, or choose other folders in ctrlgen.yaml")
	case err != nil:
		diags.Errorf(diag.Position{Filename: name}, "cannot be written: %v", errors.Unwrap(err)).Fix("move away what is there")
	case file.Once || sameText(old, content):
	case mayReplace(file, old):
		return Change{Path: file.Path, Old: old, New: content}, true
	default:
		diags.Errorf(diag.Position{Filename: name, Line: 1, Column: 1}, "ctrlgen must write this file, but no generator wrote what is there").
			Fix("move or delete it; ctrlgen replaces only files that start with %q", project.GeneratedLine)
	}
	return Change{}, false
}

func mayReplace(file emit.File, old []byte) bool {
	return file.Verbatim || file.Adopts || len(bytes.TrimSpace(old)) == 0 || project.AuthorOf(file.Path, old) != project.User
}

// withLicenceOf keeps the licence above a YAML file, which may come from controller-gen's headerFile. Content that starts
// with comments gets none: the next run could not tell the two apart.
func withLicenceOf(old []byte, file emit.File) []byte {
	if !config.IsYAML(file.Path) || len(project.CommentsAbove(file.Content)) > 0 {
		return file.Content
	}
	return slices.Concat(project.LicenceAbove(old), file.Content)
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
	return bytes.Equal(onDisk, rendered) || bytes.Equal(unixLines(onDisk), unixLines(rendered))
}

func unixLines(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// isDangling takes a name that its folder lists.
func isDangling(name string) bool {
	_, err := os.Stat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// fileAbove returns the longest part of a path that is on the disk, if only as a link.
func fileAbove(name string) string {
	for dir := name; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			return dir
		}
	}
	return name
}
