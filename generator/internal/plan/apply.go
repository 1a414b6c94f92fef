package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff writes the changes as a unified diff.
func Diff(w io.Writer, changes []Change) error {
	for _, c := range changes {
		from, to := "a/"+c.Path, "b/"+c.Path
		if c.Old == nil {
			from = "/dev/null"
		}
		if c.New == nil {
			to = "/dev/null"
		}
		if _, err := w.Write(diff.Diff(from, c.Old, to, c.New)); err != nil {
			return err
		}
	}
	return nil
}

// FirstEdited returns the path of a file that is no longer as its change found it, or "" if there is none.
func FirstEdited(root string, changes []Change) string {
	for _, c := range changes {
		content, err := os.ReadFile(filepath.Join(root, c.Path))
		if (err == nil) != (c.Old != nil) || !bytes.Equal(content, c.Old) {
			return c.Path
		}
	}
	return ""
}

// Apply makes the changes below root. If one fails, it takes back the others.
func Apply(root string, changes []Change) error {
	// Removals go last, so that what cannot be written is found while everything is still there.
	ordered := slices.Clone(changes)
	slices.SortStableFunc(ordered, func(a, b Change) int { return min(len(b.New), 1) - min(len(a.New), 1) })
	w := writer{}
	for i, c := range ordered {
		if err := w.set(filepath.Join(root, c.Path), c.Old, c.New); err != nil {
			for _, done := range slices.Backward(ordered[:i]) {
				if undo := w.set(filepath.Join(root, done.Path), done.New, done.Old); undo != nil {
					err = errors.Join(err, fmt.Errorf("and cannot restore %s: %w", done.Path, undo))
				}
			}
			for _, dir := range slices.Backward(w.made) {
				_ = os.Remove(dir) // it is empty again, unless someone else has used it
			}
			return err
		}
	}
	for _, c := range changes {
		if c.New == nil {
			removeEmptyDirs(root, filepath.Dir(filepath.Join(root, c.Path)))
		}
	}
	return nil
}

type writer struct {
	// made lists the folders that were created, parents first.
	made []string
}

func (w *writer) set(name string, old, content []byte) error {
	switch {
	case content == nil:
		return os.Remove(name)
	case old != nil:
		return replace(name, content)
	}
	if err := w.mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(name) // the write's error is the one to report
	}
	return err
}

func (w *writer) mkdir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o777)
	if err == nil {
		w.made = append(w.made, dir)
	} else if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() {
		return nil // a run for another project has just made this parent of both
	}
	return err
}

// replace swaps in the new content whole, so that a killed run leaves no half of a file. It keeps links and the mode.
func replace(name string, content []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), tempPrefix)
	if err != nil {
		return err
	}
	_, err = temp.Write(content)
	err = errors.Join(err, temp.Chmod(info.Mode()), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // the write's error is the one to report
	}
	return err
}

// removeEmptyDirs removes dir and its parents while they are empty, but not root or a folder above it.
func removeEmptyDirs(root, dir string) {
	const separator = string(filepath.Separator)
	for ; !strings.HasPrefix(root+separator, dir+separator); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			return
		}
	}
}
