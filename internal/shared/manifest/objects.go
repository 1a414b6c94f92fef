package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Read returns the objects in the [Files] of each path. Lists are flattened, and documents that are not objects are
// left out. Files are UTF-8, or UTF-16 with a byte order mark.
func Read(paths ...string) ([]*unstructured.Unstructured, error) {
	found, err := readObjects(paths)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(found))
	for i, o := range found {
		objects[i] = &unstructured.Unstructured{}
		// Unlike the standard library's, this decoder keeps integers exact.
		if err := kubejson.Unmarshal(o.json, &objects[i].Object); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", o.file, o.Kind, err)
		}
		objects[i].SetGroupVersionKind(o.GroupVersionKind())
	}
	return objects, nil
}

// An object is one object of a file, not yet decoded.
type object struct {
	metav1.TypeMeta
	file string
	// json is the object as the file has it. An item of a typed list may lack its apiVersion and kind there.
	json []byte
}

func (o object) decode(into any) error {
	if err := json.Unmarshal(o.json, into); err != nil {
		return fmt.Errorf("%s: %s: %w", o.file, o.Kind, err)
	}
	return nil
}

func readObjects(paths []string) ([]object, error) {
	var objects []object
	for _, path := range paths {
		files, err := Files(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			objects, err = appendFile(objects, file)
			if err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

func appendFile(objects []object, path string) ([]object, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := plainText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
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

// plainText returns a file's content as UTF-8, with Unix line ends and no byte order marks. Windows PowerShell redirects
// output as UTF-16, and joining files leaves their marks at the start of a line.
func plainText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	return strings.ReplaceAll(text, "\n\ufeff", "\n"), err
}

// appendDocument adds an object, or the items of a list or an array. implied is the
// type of a document that states none, as in a list from the API server.
func appendDocument(objects []object, path string, document []byte, implied metav1.TypeMeta) []object {
	var array []json.RawMessage
	if json.Unmarshal(document, &array) == nil {
		return appendItems(objects, path, array, implied)
	}
	head := struct {
		metav1.TypeMeta
		Items json.RawMessage `json:"items"`
	}{TypeMeta: implied}
	if json.Unmarshal(document, &head) != nil || head.Kind == "" {
		return objects
	}
	kind, isList := strings.CutSuffix(head.Kind, "List")
	var items []json.RawMessage
	if !isList || json.Unmarshal(head.Items, &items) != nil || items == nil {
		return append(objects, object{TypeMeta: head.TypeMeta, file: path, json: document})
	}
	return appendItems(objects, path, items, metav1.TypeMeta{APIVersion: head.APIVersion, Kind: kind})
}

func appendItems(objects []object, path string, items []json.RawMessage, implied metav1.TypeMeta) []object {
	for _, item := range items {
		objects = appendDocument(objects, path, item, implied)
	}
	return objects
}
