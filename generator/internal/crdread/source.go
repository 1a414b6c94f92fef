package crdread

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Source is the content of one input.
type Source struct {
	// Name is the file name in positions.
	Name string
	Data []byte
}

// HasExtension reports whether a file is named like YAML or JSON.
func HasExtension(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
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

// Open reads a file, or the files of a folder. A folder with none is an error.
func Open(path string) ([]Source, error) {
	files, err := Files(path)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
	}
	sources := make([]Source, len(files))
	for i, name := range files {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		sources[i], err = FromReader(name, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// FromReader reads a source from a stream. It stops just past the size limit, which Read then reports.
func FromReader(name string, r io.Reader) (Source, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	return Source{Name: name, Data: data}, err
}
