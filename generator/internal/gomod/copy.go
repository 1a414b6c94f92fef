package gomod

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// CopyDir is the folder of a module that holds its copy of the runtime.
const CopyDir = "third_party/ctrlgen"

// copyChanges is what must happen on disk for a module's copy of the runtime to be this ctrlgen's, and to hold just the packages
// that are imported. All names are absolute.
type copyChanges struct {
	// Changed are the files that are absent or differ.
	Changed map[string][]byte
	// Stale are the generated files that are no longer part of it: all of them, once go.mod has stopped using it.
	Stale []string
	// InTheWay are files that must be written, and that no generator wrote.
	InTheWay []string
	// Added is true if go.mod does not refer to the copy yet.
	Added bool
}

// runtimeCopy is the copy of the runtime that a module builds with.
type runtimeCopy struct {
	dir string
	// importers maps each Go file on disk that may need the copy to the packages of it that the file imports.
	importers map[string][]string
	// used are the packages of it that the module itself imports.
	used []string
	// changes bring the disk up to date.
	changes copyChanges
}

// expect tells the module what the files import that the run is about to write, and which it removes, by absolute name,
// so that the copy of the runtime fits the project as it will be. A file that is both is written.
func (m *Module) expect(written map[string][]string, removed []string) error {
	m.expected = map[string][]string{}
	for _, name := range removed {
		m.expected[name] = nil
	}
	for name, imports := range written {
		m.expected[name] = runtimePackages(imports)
	}
	if m.copy.dir == "" {
		return nil
	}
	return m.stageCopy()
}

// reviewCopy stages the repair of a copy that the module builds with, and the removal of one that nothing uses. The go
// command cannot load the module until the copy has a go.mod.
func (m *Module) reviewCopy() error {
	file, fileErr := m.File()
	_, others, workErr := m.workspace()
	shared, sharedErr := m.workspaceRuntime()
	if fileErr != nil || workErr != nil || sharedErr != nil {
		return nil // Check reports it better
	}
	source := shared.Path
	if replacement(file.Replace) != nil {
		source = runtimeDir(m.Dir, file)
	}

	own := filepath.Join(m.Dir, CopyDir)
	if own != source && own != shared.Path && !isCheckout(own) && !replacesRuntimeWith(m.Dir, own) {
		m.unusedCopy = leftovers(own, nil)
	}
	inWorkspace := slices.ContainsFunc(others, func(other member) bool {
		return source == filepath.Join(other.dir, CopyDir)
	})
	if (source == own || inWorkspace) && !isCheckout(source) {
		return m.useCopy(source)
	}
	return nil
}

// runtimeDir returns the folder that the go.mod of the module in dir takes the runtime from, or "".
func runtimeDir(dir string, file *modfile.File) string {
	if r := replacement(file.Replace); r != nil && r.New.Version == "" {
		return resolveDir(dir, r.New.Path)
	}
	return ""
}

// replacesRuntimeWith reports whether the go.mod in dir takes the runtime from copyDir. It looks at no -modfile.
func replacesRuntimeWith(dir, copyDir string) bool {
	file, err := parseModule(dir)
	return err == nil && runtimeDir(dir, file) == copyDir
}

// isCheckout reports whether the user keeps all of ctrlgen's source where the copy would be.
func isCheckout(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "cmd", "ctrlgen"))
	return err == nil
}

// useCopy makes dir the module's copy of the runtime, and stages its files.
func (m *Module) useCopy(dir string) error {
	importers, err := m.findImporters(dir)
	if err != nil {
		return err
	}
	m.copy, m.unusedCopy = runtimeCopy{dir: dir, importers: importers}, without(m.unusedCopy, dir)
	return m.stageCopy()
}

// without returns the names that are not below dir.
func without(names []string, dir string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return below(name, dir) })
}

func below(name, dir string) bool { return strings.HasPrefix(name, dir+string(filepath.Separator)) }

// stageCopy compares the copy on disk with the packages that are imported.
func (m *Module) stageCopy() error {
	importers := maps.Clone(m.copy.importers)
	maps.Copy(importers, m.expected)
	var wanted, used []string
	for name, imports := range importers {
		wanted = append(wanted, imports...)
		if below(name, m.Dir) {
			used = append(used, imports...)
		}
	}
	files, err := runtimeModule(wanted)
	if err != nil {
		return err
	}

	changes := copyChanges{Changed: map[string][]byte{}, Stale: leftovers(m.copy.dir, files), Added: m.copy.changes.Added}
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		name := filepath.Join(m.copy.dir, rel)
		old, _ := os.ReadFile(name) // what cannot be read is reported when it is compared
		old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))
		if bytes.Equal(old, files[rel]) {
			continue
		}
		if len(bytes.TrimSpace(old)) > 0 && !bytes.Contains(old, []byte(copyHeader)) {
			changes.InTheWay = append(changes.InTheWay, name)
		}
		changes.Changed[name] = files[rel]
	}
	slices.Sort(used)
	m.copy.used, m.copy.changes = slices.Compact(used), changes
	return nil
}

// overlay returns the copy's staged files for the go command, with nil for one that is to go.
func (c runtimeCopy) overlay() map[string][]byte {
	files := map[string][]byte{}
	for _, name := range c.changes.Stale {
		files[name] = nil
	}
	maps.Copy(files, c.changes.Changed)
	return files
}

// leftovers returns the generated files below dir that are not among the wanted ones. What cannot be read stays.
func leftovers(dir string, wanted map[string][]byte) (names []string) {
	header := []byte(strings.TrimSpace(copyHeader))
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		rel, _ := filepath.Rel(dir, name) // name is below dir
		if err != nil || !entry.Type().IsRegular() || wanted[filepath.ToSlash(rel)] != nil {
			return nil
		}
		if content, _ := os.ReadFile(name); bytes.HasPrefix(content, header) {
			names = append(names, name)
		}
		return nil
	})
	return names
}
