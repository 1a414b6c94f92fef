package plan

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// tempPrefix, followed by digits, names the file that holds new content until it is renamed over the old.
const tempPrefix = ".ctrlgen-"

// RemoveLeftovers removes the temporary files of a run that was killed in [Apply]. The caller holds the project's lock,
// so none of them belongs to a live run.
func RemoveLeftovers(root string, changes []Change) error {
	errs := []error{removeLeftoversIn(root, true)}

	// A file that the killed run was replacing is still out of date, so it is among the changes. That finds the
	// leftovers outside the root: beside a go.mod above it, or beside the target of a link.
	seen := map[string]bool{}
	for _, c := range changes {
		if c.Old == nil {
			continue
		}
		name, err := filepath.EvalSymlinks(filepath.Join(root, c.Path))
		if dir := filepath.Dir(name); err == nil && !seen[dir] {
			seen[dir] = true
			errs = append(errs, removeLeftoversIn(dir, false))
		}
	}
	return errors.Join(errs...)
}

func removeLeftoversIn(dir string, recursive bool) error {
	entries, _ := os.ReadDir(dir) // no run has written to a folder that is absent or cannot be read
	var errs []error
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		switch {
		case isLeftover(entry):
			errs = append(errs, os.Remove(name))
		case recursive && entry.IsDir() && mayHoldOutput(entry.Name()):
			errs = append(errs, removeLeftoversIn(name, true))
		}
	}
	return errors.Join(errs...)
}

func isLeftover(entry fs.DirEntry) bool {
	number, ok := strings.CutPrefix(entry.Name(), tempPrefix)
	return ok && number != "" && strings.Trim(number, "0123456789") == "" && entry.Type().IsRegular()
}

func mayHoldOutput(folder string) bool {
	return folder[0] != '.' && folder != "vendor" && folder != "node_modules"
}
