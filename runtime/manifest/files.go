package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// HasExtension reports whether a file is named like a manifest: .yaml, .yml or .json, in any case.
func HasExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// Files returns path itself if it is a file, whatever its name. For a folder it returns the YAML and JSON files at
// any depth below it, in lexical order, without hidden files and folders.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	var files []string
	// The separator makes WalkDir enter a folder that is named through a symbolic link.
	root := filepath.Clean(path) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return filepath.SkipDir
			}
		case !entry.IsDir() && HasExtension(name):
			files = append(files, name)
		}
		return nil
	})
	return files, err
}
