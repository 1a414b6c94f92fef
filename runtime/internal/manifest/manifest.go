// Package manifest reads Kubernetes objects from YAML and JSON files.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object is one object of a file.
type Object struct {
	metav1.TypeMeta
	File string
	JSON []byte
}

// Decode unmarshals the object into v.
func (o Object) Decode(v any) error {
	if err := json.Unmarshal(o.JSON, v); err != nil {
		return fmt.Errorf("%s: %s: %w", o.File, o.Kind, err)
	}
	return nil
}

// Read returns the objects in the given files, and in the .yaml, .yml and .json
// files under the given folders. Lists are flattened, and documents that are not
// objects are left out.
func Read(paths ...string) ([]Object, error) {
	var objects []Object
	for _, root := range paths {
		root, err := filepath.EvalSymlinks(root)
		if err != nil {
			return nil, err
		}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if path != root && !HasExtension(path) {
				return nil
			}
			objects, err = appendFile(objects, path)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// HasExtension reports whether a file is named like a manifest.
func HasExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func appendFile(objects []Object, path string) ([]Object, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))), 4096)
	for {
		var document json.RawMessage
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		objects = appendDocument(objects, path, document, metav1.TypeMeta{})
	}
}

// appendDocument adds an object or a list's items. implied is the type of a
// document that states none, as in a list from the API server.
func appendDocument(objects []Object, path string, document []byte, implied metav1.TypeMeta) []Object {
	head := struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}{TypeMeta: implied}
	if json.Unmarshal(document, &head) != nil || head.Kind == "" {
		return objects
	}
	kind, isList := strings.CutSuffix(head.Kind, "List")
	if !isList || head.Items == nil {
		return append(objects, Object{TypeMeta: head.TypeMeta, File: path, JSON: document})
	}
	for _, item := range head.Items {
		objects = appendDocument(objects, path, item, metav1.TypeMeta{APIVersion: head.APIVersion, Kind: kind})
	}
	return objects
}
