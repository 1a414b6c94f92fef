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
	if !ok || isFile(filepath.Join(root, FileName)) {
		return root, ok
	}
	for below, above := root, filepath.Dir(root); above != below; below, above = above, filepath.Dir(above) {
		if !isFile(filepath.Join(above, FileName)) {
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
func NearestRoot(dir string) (root string, ok bool) {
	for {
		if isFile(filepath.Join(dir, FileName)) || isFile(filepath.Join(dir, "go.mod")) {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}
