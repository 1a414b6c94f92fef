package gomod

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// copyHeader starts each Go file and the go.mod of the runtime's copy.
const copyHeader = "// " + project.GeneratedLine + "\n"

// ownFile reads a file of ctrlgen's module, with the line ends that it has in the repository.
func ownFile(name string) ([]byte, error) {
	content, err := ctrlgen.Source.ReadFile(name)
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), err
}

// ownModule parses ctrlgen's go.mod, whose versions are tested together.
func ownModule() (*modfile.File, error) { return ownModFile("go.mod") }

func ownModFile(name string) (*modfile.File, error) {
	data, err := ownFile(name)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(name, data, nil)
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

// packageFiles returns the source files of a package that the runtime is made of, or nothing for any other import path.
func packageFiles(importPath string) (names []string) {
	if !project.Within(importPath, RuntimeModule) {
		return nil
	}
	dir := strings.TrimPrefix(importPath, RuntimeModule+"/")
	entries, _ := ctrlgen.Source.ReadDir(dir) // the user may import a package that does not exist
	for _, entry := range entries {
		if path.Ext(entry.Name()) == ".go" && !strings.HasSuffix(entry.Name(), "_test.go") {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

// runtimeModule returns the files of a module, by their path in it, that holds the runtime's packages among the imports,
// those that they import in turn, and only their requirements.
func runtimeModule(imports []string) (map[string][]byte, error) {
	files, needed, err := runtimeSource(imports)
	if err != nil {
		return nil, err
	}
	files["go.mod"], err = runtimeGoMod(needed)
	return files, err
}

// runtimeSource returns the Go files of that module, and all that they import.
func runtimeSource(imports []string) (files map[string][]byte, needed []string, err error) {
	files = map[string][]byte{}
	visited := map[string]bool{}
	for queue := slices.Clone(imports); len(queue) > 0; queue = queue[1:] {
		if visited[queue[0]] {
			continue
		}
		visited[queue[0]] = true
		for _, name := range packageFiles(queue[0]) {
			content, err := ownFile(name)
			if err != nil {
				return nil, nil, err
			}
			files[name] = slices.Concat([]byte(copyHeader+"\n"), content)
			imported := source.ImportsOf(content)
			needed = append(needed, imported...)
			queue = append(queue, imported...)
		}
	}
	return files, needed, nil
}

// runtimeGoMod returns a go.mod that requires the modules of the imports, at the lowest versions that the runtime builds with.
func runtimeGoMod(imports []string) ([]byte, error) {
	oldest, err := ownModFile("runtime/oldest.mod")
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, r := range oldest.Require {
		if importsFrom(imports, r.Mod.Path) {
			lines = append(lines, "\t"+r.Mod.Path+" "+r.Mod.Version+"\n")
		}
	}
	slices.Sort(lines)
	gomod := fmt.Appendf(nil, "%s\nmodule %s\n\ngo %s\n", copyHeader, RuntimeModule, oldest.Go.Version)
	if len(lines) > 0 {
		gomod = fmt.Appendf(gomod, "\nrequire (\n%s)\n", strings.Join(lines, ""))
	}
	return gomod, nil
}
