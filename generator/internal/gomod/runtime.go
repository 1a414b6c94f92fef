package gomod

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/ctrlgen/ctrlgen"
	"github.com/ctrlgen/ctrlgen/internal/release"
)

const (
	// RuntimeModule is the module that generated controllers link to.
	RuntimeModule = release.Module
	// CopyDir is the folder of a module that holds its copy of the runtime.
	CopyDir = "third_party/ctrlgen"

	toolPackage    = RuntimeModule + "/cmd/ctrlgen"
	harnessPackage = RuntimeModule + "/runtime/ctrltest"
)

// Copy is what must happen on disk for a module's copy of the runtime to be this ctrlgen's. All names are absolute.
type Copy struct {
	// Changed are the files that are absent or differ.
	Changed map[string][]byte
	// Stale are the generated files that are no longer part of it: all of them, once go.mod has stopped using it.
	Stale []string
	// InTheWay are files that must be written, and that no generator wrote.
	InTheWay []string
	// Added is true if go.mod does not refer to the copy yet.
	Added bool
}

// Copy returns the staged changes to the copy of the runtime.
func (m *Module) Copy() Copy { return m.copy }

// Pinned returns the version of ctrlgen that the module fetches, or "" if it has none or replaces it.
func (m *Module) Pinned() string {
	file, err := m.File()
	if err != nil || replacement(file.Replace) != nil || m.Work != "" {
		return ""
	}
	return version(file, RuntimeModule)
}

// reviewCopy stages the repair of a copy that go.mod refers to, and else its removal. The go command cannot load the
// module until the copy has a go.mod.
func (m *Module) reviewCopy() error {
	file, err := m.File()
	if err != nil {
		return nil // the go command reports it better
	}
	dir := filepath.Join(m.Dir, CopyDir)
	if r := replacement(file.Replace); r != nil && r.New.Version == "" && resolveDir(m.Dir, r.New.Path) == dir && !isCheckout(dir) {
		return m.stageCopy(dir)
	}
	if _, err := os.Stat(dir); err != nil || isCheckout(dir) {
		return nil
	}
	if shared, err := m.workspaceRuntime(); err == nil && shared.Path != dir {
		m.copy.Stale = leftovers(dir, nil)
	}
	return nil
}

// isCheckout reports whether the user keeps all of ctrlgen's source where the copy would be.
func isCheckout(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "cmd", "ctrlgen"))
	return err == nil
}

func (m *Module) stageCopy(dir string) error {
	files, err := runtimeCopy()
	if err != nil {
		return err
	}
	m.copy = Copy{Changed: map[string][]byte{}}
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		name := filepath.Join(dir, rel)
		old, err := os.ReadFile(name)
		old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))
		if bytes.Equal(old, files[rel]) {
			continue
		}
		if err == nil && len(bytes.TrimSpace(old)) > 0 && !bytes.Contains(old, []byte(copyHeader)) {
			m.copy.InTheWay = append(m.copy.InTheWay, name)
		}
		m.copy.Changed[name] = files[rel]
	}
	m.copy.Stale = leftovers(dir, files)
	return nil
}

// leftovers returns the generated files below dir that are not among the wanted ones.
func leftovers(dir string, wanted map[string][]byte) (names []string) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if rel, _ := filepath.Rel(dir, name); err == nil && entry.Type().IsRegular() && wanted[filepath.ToSlash(rel)] == nil {
			if content, _ := os.ReadFile(name); bytes.HasPrefix(content, []byte(strings.TrimSpace(copyHeader))) {
				names = append(names, name)
			}
		}
		return nil // what cannot be read stays
	})
	return names
}

// LacksRuntime reports whether the imports need the runtime, and neither the module nor go.work says where it is.
// In a workspace they may resolve all the same, through another module, but the module would not build by itself.
func (m *Module) LacksRuntime(imports []string) bool {
	if !importsFrom(imports, RuntimeModule) {
		return false
	}
	file, fileErr := m.File()
	work, others, err := m.workspace()
	if fileErr != nil || err != nil {
		return false // the go command reports it better
	}
	isRuntime := func(other member) bool { return other.file.Module.Mod.Path == RuntimeModule }
	return version(file, RuntimeModule) == "" && replacement(slices.Concat(file.Replace, work.Replace)) == nil &&
		!slices.ContainsFunc(append(others, member{m.Dir, file}), isRuntime)
}

// requireRuntime gives ctrlgen to a module that lacks it, and returns the tools that it adds.
// It stages go.mod at once: should the other requirements fail to resolve, `go mod tidy` can then finish the work.
func (m *Module) requireRuntime(file *modfile.File) (tools []string, err error) {
	// The modules of a workspace must agree on where the runtime comes from.
	source, err := m.workspaceRuntime()
	switch running := release.Current(); {
	case err != nil || source.Version != "":
	case source.Path != "":
		source.Path, err = relativeDir(m.Dir, source.Path)
	case running.Downloaded():
		source.Path, source.Version, tools = RuntimeModule, running.Version, []string{toolPackage}
		err = errors.Join(file.AddTool(toolPackage), m.stageOwnSums(running))
	default:
		err = m.stageCopy(filepath.Join(m.Dir, CopyDir))
		source.Path, m.copy.Added = "./"+CopyDir, true
	}
	if source.Path == RuntimeModule {
		err = errors.Join(err, file.AddRequire(RuntimeModule, source.Version))
	} else {
		err = errors.Join(err, file.AddRequire(RuntimeModule, "v0.0.0"), file.AddReplace(RuntimeModule, "", source.Path, source.Version))
	}
	if err != nil {
		return nil, err
	}
	gomod, err := file.Format()
	return tools, errors.Join(err, m.stage("go.mod", gomod))
}

// stageOwnSums spares the go command a look-up in the checksum database, which does not know a private ctrlgen.
func (m *Module) stageOwnSums(running release.Release) error {
	sums, readErr := m.read("go.sum")
	modSum, err := dirhash.Hash1([]string{"go.mod"}, func(name string) (io.ReadCloser, error) { return ctrlgen.Source.Open(name) })
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	own := fmt.Appendf(nil, "%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", RuntimeModule, running.Version, running.Sum, modSum)
	lines := slices.Collect(bytes.Lines(append(own, sums...)))
	slices.SortStableFunc(lines, func(a, b []byte) int { return bytes.Compare(firstWord(a), firstWord(b)) })
	return m.stage("go.sum", bytes.Join(lines, nil))
}

func firstWord(line []byte) []byte {
	word, _, _ := bytes.Cut(line, []byte(" "))
	return word
}

func replacement(replaces []*modfile.Replace) *modfile.Replace {
	if i := slices.IndexFunc(replaces, func(r *modfile.Replace) bool { return r.Old.Path == RuntimeModule }); i >= 0 {
		return replaces[i]
	}
	return nil
}

func resolveDir(base, dir string) string {
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(base, dir)
}

// relativeDir spells the way from base to dir as a replace line wants it.
func relativeDir(base, dir string) (string, error) {
	rel, err := filepath.Rel(base, dir)
	if rel = filepath.ToSlash(rel); !modfile.IsDirectoryPath(rel) {
		rel = "./" + rel
	}
	return rel, err
}
