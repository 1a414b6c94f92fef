package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// collect returns a project's examples and filled objects, and counts them.
func (p *project) collect() ([]roundtrip.Case, error) {
	kinds, err := roundtrip.Kinds(filepath.Join(p.source, "crds"))
	if err != nil {
		return nil, err
	}
	var cases []roundtrip.Case
	crds := map[string]bool{}
	for _, kind := range kinds {
		filled, err := kind.Filled(1, randomObjects)
		if err != nil {
			return nil, err
		}
		cases = append(cases, filled...)
		crds[kind.CRD] = true
	}
	p.crds, p.filled = len(crds), len(cases)

	files, err := manifest.Files(filepath.Join(p.source, "examples"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		examples, err := p.examplesIn(file, kinds)
		if err != nil {
			return nil, err
		}
		cases = append(cases, examples...)
	}
	p.examples = len(cases) - p.filled
	return cases, nil
}

// examplesIn returns a file's objects of the given kinds. It notes those that a server would refuse, and leaves them out.
func (p *project) examplesIn(file string, kinds []roundtrip.Kind) ([]roundtrip.Case, error) {
	objects, err := manifest.Read(file)
	if err != nil {
		return nil, err
	}
	var cases []roundtrip.Case
	for i, object := range objects {
		for _, kind := range kinds {
			if object.GetAPIVersion() != kind.APIVersion || object.GetKind() != kind.Kind {
				continue
			}
			c, err := kind.Case(fmt.Sprintf("%s, object %d", filepath.Base(file), i+1), object.Object)
			if err != nil {
				return nil, err
			}
			if err := c.Mistyped(); err != nil {
				p.refused = append(p.refused, fmt.Sprintf("%s: %v", c.Name, err))
				continue
			}
			cases = append(cases, c)
		}
	}
	return cases, nil
}
