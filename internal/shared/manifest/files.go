package manifest

import (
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
// any depth below it, in lexical order, without hidden files and folders. It follows symbolic links, except those that
// lead back up, and reads each folder once.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	return filesBelow(path, nil, map[string]bool{})
}

// filesBelow reads a folder that was reached through those in above. They and the keys of seen are free of links.
func filesBelow(dir string, above []string, seen map[string]bool) ([]string, error) {
	resolved, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	if seen[resolved] || slices.ContainsFunc(above, func(name string) bool { return strings.HasPrefix(name, resolved) }) {
		return nil, nil
	}
	seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case isDir(name):
			below, err := filesBelow(name, append(above, resolved), seen)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case HasExtension(name):
			files = append(files, name)
		}
	}
	return files, nil
}

// resolve returns the absolute name of a folder, without links and with a separator at its end.
func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	dir, err = filepath.EvalSymlinks(dir)
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator), err
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
