package gomod

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// runtimePackages returns those of the imports that are packages of the runtime.
func runtimePackages(imports []string) []string {
	return slices.DeleteFunc(slices.Clone(imports), func(path string) bool { return len(packageFiles(path)) == 0 })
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
		m.readImporters(dir, copyDir, importers)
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
func (m *Module) readImporters(dir, copyDir string, importers map[string][]string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		base, name := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case base[0] == '.' || base == "vendor" || base == "node_modules" || name == copyDir:
		case entry.IsDir():
			_, err := os.Stat(filepath.Join(name, "go.mod"))
			if isModule := err == nil; !isModule || replacesRuntimeWith(name, copyDir) {
				m.readImporters(name, copyDir, importers)
			}
		case filepath.Ext(base) == ".go":
			if file, err := m.source.Open(name); err == nil && file.Mentions(runtimePackage) {
				importers[name] = runtimePackages(file.Syntax().Imports())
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
