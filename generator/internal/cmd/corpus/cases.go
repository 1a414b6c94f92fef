package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/roundtrip"
)

// collect returns a project's examples and filled objects, and counts them.
func (p *project) collect() ([]roundtrip.Case, error) {
	sources, err := crdread.Open(filepath.Join(p.source, "crds"))
	if err != nil {
		return nil, err
	}
	kinds, err := roundtrip.Kinds(sources...)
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
		cases, crds[kind.CRD] = append(cases, filled...), true
	}
	p.crds, p.filled = len(crds), len(cases)

	examples, err := crdread.Open(filepath.Join(p.source, "examples"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, example := range examples {
		objects, err := decodeAll(example.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", example.Name, err)
		}
		for i, object := range objects {
			for _, kind := range kinds {
				if object["apiVersion"] != kind.APIVersion || object["kind"] != kind.Kind {
					continue
				}
				c, err := kind.Case(fmt.Sprintf("%s, document %d", filepath.Base(example.Name), i+1), object)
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
	}
	p.examples = len(cases) - p.filled
	return cases, nil
}

// decodeAll reads the documents of a file as kubectl does.
func decodeAll(data []byte) ([]map[string]any, error) {
	var objects []map[string]any
	for stream := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096); ; {
		var raw json.RawMessage
		if err := stream.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		var object map[string]any
		if len(raw) > 0 {
			if err := utiljson.Unmarshal(raw, &object); err != nil {
				return nil, err
			}
		}
		objects = append(objects, object)
	}
}
