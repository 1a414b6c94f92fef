package gomod

import (
	"bytes"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// copyHeader starts each Go file and the go.mod of the runtime's copy.
const copyHeader = "// " + project.GeneratedLine + "\n"

// ownFile reads a file of ctrlgen's module, with the line ends that it has in the repository.
func ownFile(name string) ([]byte, error) {
	content, err := ctrlgen.Source.ReadFile(name)
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), err
}

// ownModule parses ctrlgen's go.mod, whose versions are tested together.
func ownModule() (*modfile.File, error) {
	data, err := ownFile("go.mod")
	if err != nil {
		return nil, err
	}
	return modfile.Parse("go.mod", data, nil)
}

// New returns go.mod and go.sum for a module that requires nothing yet. The checksums are ctrlgen's own: each saves a
// request to the checksum database, and [Tidy] drops those that are not used.
func New(modulePath string) (gomod, gosum []byte, err error) {
	own, err := ownModule()
	if err != nil {
		return nil, nil, err
	}
	gosum, err = ownFile("go.sum")
	return fmt.Appendf(nil, "module %s\n\ngo %s\n", modfile.AutoQuote(modulePath), own.Go.Version), gosum, err
}

// runtimeCopy returns the files of a module that holds the runtime and nothing else, by their path in it.
func runtimeCopy() (map[string][]byte, error) {
	files := map[string][]byte{}
	var imports []string
	err := fs.WalkDir(ctrlgen.Source, "runtime", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		content, err := ownFile(name)
		files[name], imports = slices.Concat([]byte(copyHeader+"\n"), content), append(imports, ImportsOf(content)...)
		return err
	})
	if err != nil {
		return nil, err
	}
	own, err := ownModule()
	if err != nil {
		return nil, err
	}
	gomod := fmt.Appendf(nil, "%s\nmodule %s\n\ngo %s\n\nrequire (\n", copyHeader, RuntimeModule, own.Go.Version)
	var lines []string
	for _, r := range own.Require {
		if importsFrom(imports, r.Mod.Path) {
			lines = append(lines, "\t"+r.Mod.Path+" "+r.Mod.Version+"\n")
		}
	}
	slices.Sort(lines)
	files["go.mod"] = append(gomod, strings.Join(lines, "")+")\n"...)
	return files, nil
}

// ImportsOf returns the import paths of Go source, or nil if they do not parse.
func ImportsOf(src []byte) []string {
	parsed, err := parser.ParseFile(token.NewFileSet(), "", src, parser.ImportsOnly|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var paths []string
	for _, spec := range parsed.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, "\"`"))
	}
	return paths
}
