// Package reference runs upstream's generators as their own commands, and compares their output with ctrlgen's.
// The equality test and the benchmark share it.
package reference

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Output is the folder that the commands write to.
const Output = "pkg/generated"

// Tools are the import paths of the four commands.
func Tools() []string {
	var tools []string
	for _, name := range []string{"applyconfiguration-gen", "client-gen", "lister-gen", "informer-gen"} {
		tools = append(tools, "k8s.io/code-generator/cmd/"+name)
	}
	return tools
}

// EmptySchema is an OpenAPI document with no types. Given any document, applyconfiguration-gen writes the Extract
// functions, as ctrlgen always does.
const EmptySchema = `{"swagger": "2.0", "info": {"title": "none", "version": "0"}, "paths": {}}`

// Commands returns the command lines that generate for the packages, to be run at the root of the module.
// applyFlags are added to those of applyconfiguration-gen, which comes first.
func Commands(module string, packages []string, applyFlags ...string) [][]string {
	out := func(dir string) []string {
		return []string{"--output-dir", path.Join(Output, dir), "--output-pkg", path.Join(module, Output, dir)}
	}
	pkg := func(dir string) string { return path.Join(module, Output, dir) }
	plurals := []string{"--plural-exceptions", "Endpoints:Endpoints"}
	return [][]string{
		slices.Concat([]string{"applyconfiguration-gen"}, out("applyconfiguration"), applyFlags, packages),
		slices.Concat([]string{"client-gen"}, out("clientset"), plurals, []string{
			"--clientset-name", "versioned", "--input-base", "", "--input", strings.Join(packages, ","),
			"--apply-configuration-package", pkg("applyconfiguration"),
		}),
		slices.Concat([]string{"lister-gen"}, out("listers"), plurals, packages),
		slices.Concat([]string{"informer-gen"}, out("informers"), plurals, []string{
			"--versioned-clientset-package", pkg("clientset/versioned"), "--listers-package", pkg("listers"),
		}, packages),
	}
}

// ownFiles are the two files that ctrlgen writes in upstream's place.
var ownFiles = []string{
	// Upstream's tracker files objects under a plural that it guesses.
	"clientset/versioned/fake/clientset_generated.go",
	// Upstream takes the schema from an OpenAPI document, and ctrlgen from the Go types.
	"applyconfiguration/internal/internal.go",
}

// Read returns some outputs of the module in dir, such as "listers", each file from below its header.
// It leaves out the files that ctrlgen writes in upstream's place.
func Read(dir string, outputs ...string) (map[string][]byte, error) {
	files, root := map[string][]byte{}, os.DirFS(filepath.Join(dir, Output))
	for _, output := range outputs {
		err := fs.WalkDir(root, output, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || slices.Contains(ownFiles, name) {
				return err
			}
			content, err := fs.ReadFile(root, name)
			if _, body, generated := bytes.Cut(content, []byte("DO NOT EDIT.\n")); generated {
				files[name] = body
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Diff returns the differences between two results of Read, as a unified diff.
func Diff(upstream, ours map[string][]byte) []byte {
	all := maps.Clone(upstream)
	maps.Copy(all, ours)
	var differences []byte
	for _, name := range slices.Sorted(maps.Keys(all)) {
		differences = append(differences, diff.Diff("upstream/"+name, upstream[name], "ctrlgen/"+name, ours[name])...)
	}
	return differences
}

// Compare returns an error with the start of the differences between two results of Read, if there are any.
func Compare(upstream, ours map[string][]byte) error {
	if differences := Diff(upstream, ours); len(differences) > 0 {
		return fmt.Errorf("the output is not upstream's:\n%.6000s", differences)
	}
	return nil
}
