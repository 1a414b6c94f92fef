package gomod

import (
	"bytes"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// importsOf returns the import paths of Go source, as far as they parse.
func importsOf(src []byte) []string {
	const mode = parser.ImportsOnly | parser.SkipObjectResolution
	parsed, _ := parser.ParseFile(token.NewFileSet(), "", src, mode) // the compiler reports syntax errors
	if parsed == nil {
		return nil
	}
	var paths []string
	for _, spec := range parsed.Imports {
		if path := strings.Trim(spec.Path.Value, "\"`"); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// runtimeImports returns the packages of the runtime that Go source imports.
func runtimeImports(src []byte) []string {
	if !bytes.Contains(src, []byte(runtimePackage)) {
		return nil // most files need not be parsed
	}
	return slices.DeleteFunc(importsOf(src), func(path string) bool { return len(packageFiles(path)) == 0 })
}

// findImporters returns the runtime's packages that each Go file imports, whatever its build tags. It reads every module
// that is known to build with the copy in copyDir: this one, the rest of its workspace, the folders that these replace
// modules with, and the modules below any of them whose own replace line leads to the copy.
func (m *Module) findImporters(copyDir string) (map[string][]string, error) {
	file, err := m.File()
	if err != nil {
		return nil, err
	}
	work, others, err := m.workspace()
	if err != nil {
		return nil, err
	}
	dirs := localUsers(filepath.Dir(m.Work), work.Replace)
	for _, module := range append(others, member{m.Dir, file}) {
		dirs = append(dirs, module.dir)
		dirs = append(dirs, localUsers(module.dir, module.file.Replace)...)
	}
	slices.Sort(dirs)

	importers := map[string][]string{}
	for _, dir := range slices.Compact(dirs) {
		readImporters(dir, copyDir, importers)
	}
	return importers, nil
}

// localUsers returns the folders among the replacements whose modules require the runtime.
func localUsers(base string, replaces []*modfile.Replace) (dirs []string) {
	for _, r := range replaces {
		if r.New.Version != "" {
			continue
		}
		dir := resolveDir(base, r.New.Path)
		if file, err := parseModule(dir); err == nil && version(file, RuntimeModule) != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// readImporters adds the Go files below dir that import the runtime. What cannot be read cannot be built either.
func readImporters(dir, copyDir string, importers map[string][]string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		base, name := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case base[0] == '.' || base == "vendor" || base == "node_modules" || name == copyDir:
		case entry.IsDir():
			_, err := os.Stat(filepath.Join(name, "go.mod"))
			if isModule := err == nil; !isModule || replacesRuntimeWith(name, copyDir) {
				readImporters(name, copyDir, importers)
			}
		case filepath.Ext(base) == ".go":
			content, _ := os.ReadFile(name)
			if imports := runtimeImports(content); len(imports) > 0 {
				importers[name] = imports
			}
		}
	}
}

// parseModule parses the go.mod in dir.
func parseModule(dir string) (*modfile.File, error) {
	name := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(name, data, nil)
}
