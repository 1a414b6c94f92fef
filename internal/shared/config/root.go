package config

import (
	"os"
	"path/filepath"
	"slices"
)

// ProjectRoot returns the root of the project that holds the absolute path dir. That is the [NearestRoot], unless the
// ctrlgen.yaml above it names it among its modules. It reports false if there is none.
func ProjectRoot(dir string) (root string, ok bool) {
	root, ok = NearestRoot(dir)
	if !ok || Holds(root, FileName) {
		return root, ok
	}
	for below, above := root, filepath.Dir(root); above != below; below, above = above, filepath.Dir(above) {
		if !Holds(above, FileName) {
			continue
		}
		c, _ := Read(above) // its faults are for that project's runs to report
		if slices.ContainsFunc(c.Modules, func(module Text) bool { return filepath.Join(above, module.Value) == root }) {
			return above, true
		}
		break
	}
	return root, true
}

// NearestRoot returns the nearest folder with a ctrlgen.yaml or a go.mod, from the absolute path dir upward.
// It reports false if there is none.
func NearestRoot(dir string) (root string, ok bool) { return Above(dir, FileName, "go.mod") }

// Above returns the nearest folder that holds one of some files, from the absolute path dir upward.
func Above(dir string, names ...string) (found string, ok bool) {
	for !Holds(dir, names...) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	return dir, true
}

// Holds reports whether a folder has a file with one of the names.
func Holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && !info.IsDir()
	})
}
