package crdread

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// Source is the content of one input.
type Source struct {
	// Name is the file name in positions.
	Name string
	Data []byte
}

// Open reads a file, or the files of a folder. A folder with none is an error.
func Open(path string) ([]Source, error) {
	files, err := manifest.Files(path)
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
