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

// Commands returns the command lines that generate for the packages, to be run at the root of the module.
func Commands(module string, packages []string) [][]string {
	out := func(dir string) []string {
		return []string{"--output-dir", path.Join(Output, dir), "--output-pkg", path.Join(module, Output, dir)}
	}
	pkg := func(dir string) string { return path.Join(module, Output, dir) }
	plurals := []string{"--plural-exceptions", "Endpoints:Endpoints"}
	return [][]string{
		slices.Concat([]string{"applyconfiguration-gen"}, out("applyconfiguration"), packages),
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

// Read returns the clientset, listers and informers of the module in dir, each file from below its header.
// The fake clientset's constructor, which is ctrlgen's own, is left out.
func Read(dir string) (map[string][]byte, error) {
	files, root := map[string][]byte{}, os.DirFS(filepath.Join(dir, Output))
	for _, output := range []string{"clientset", "listers", "informers"} {
		err := fs.WalkDir(root, output, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || name == "clientset/versioned/fake/clientset_generated.go" {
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

// Compare returns an error with the differences between two results of Read.
func Compare(upstream, ours map[string][]byte) error {
	all := maps.Clone(upstream)
	maps.Copy(all, ours)
	var differences []byte
	for _, name := range slices.Sorted(maps.Keys(all)) {
		differences = append(differences, diff.Diff("upstream/"+name, upstream[name], "ctrlgen/"+name, ours[name])...)
	}
	if len(differences) > 0 {
		return fmt.Errorf("the output is not upstream's:\n%.6000s", differences)
	}
	return nil
}
