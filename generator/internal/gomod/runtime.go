package gomod

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/ctrlgen/ctrlgen"
	"github.com/ctrlgen/ctrlgen/internal/release"
)

const (
	// RuntimeModule is the module that generated controllers link to.
	RuntimeModule = release.Module

	toolPackage    = RuntimeModule + "/cmd/ctrlgen"
	runtimePackage = RuntimeModule + "/runtime"
	harnessPackage = runtimePackage + "/ctrltest"
)

// Pinned returns the version of ctrlgen that the module fetches, or "" if it has none or replaces it.
func (m *Module) Pinned() string {
	file, err := m.File()
	if err != nil || replacement(file.Replace) != nil || m.Work != "" {
		return ""
	}
	return version(file, RuntimeModule)
}

// lacksRuntime reports whether the imports need the runtime, and neither the module nor go.work says where it is.
// In a workspace they may resolve all the same, through another module, but the module would not build by itself.
func (m *Module) lacksRuntime(imports []string) bool {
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
func (m *Module) requireRuntime(file *modfile.File, kubernetes string) (tools []string, err error) {
	// The modules of a workspace must agree on where the runtime comes from.
	source, err := m.workspaceRuntime()
	if err != nil {
		return nil, err
	}
	switch running := release.Current(); {
	case source.Path == RuntimeModule:
		err = file.AddRequire(RuntimeModule, source.Version)
	case source.Version != "":
		err = requireReplaced(file, source.Path, source.Version)
	case source.Path != "":
		err = m.requireFolder(file, source.Path)
	case running.Downloaded() && m.canRequireOwnModule(file, kubernetes):
		tools = []string{toolPackage}
		err = errors.Join(file.AddTool(toolPackage), m.stageOwnSums(running), file.AddRequire(RuntimeModule, running.Version))
	default:
		err = m.requireCopy(file, running)
	}
	if err != nil {
		return nil, err
	}
	gomod, err := file.Format()
	return tools, errors.Join(err, m.stage(m.ModFile, gomod))
}

// requireCopy gives the module a copy of the runtime. A ctrlgen that was installed by version also pins itself beside it.
func (m *Module) requireCopy(file *modfile.File, running release.Release) error {
	if err := m.useCopy(filepath.Join(m.Dir, CopyDir)); err != nil {
		return err
	}
	m.copy.changes.Added = true
	if running.Downloaded() {
		if err := m.pinTool(file.Module.Mod.Path, running); err != nil {
			return err
		}
	}
	return requireReplaced(file, "./"+CopyDir, "")
}

func (m *Module) requireFolder(file *modfile.File, dir string) error {
	rel, err := relativeDir(m.Dir, dir)
	if err != nil {
		return err
	}
	return requireReplaced(file, rel, "")
}

// requireReplaced takes the runtime from another module at a version, or from a folder with none.
func requireReplaced(file *modfile.File, path, version string) error {
	return errors.Join(file.AddRequire(RuntimeModule, "v0.0.0"), file.AddReplace(RuntimeModule, "", path, version))
}

func (m *Module) stageOwnSums(running release.Release) error {
	sums, err := m.read(m.sumFile())
	if err != nil {
		return err
	}
	sums, err = withOwnSums(sums, running)
	if err != nil {
		return err
	}
	return m.stage(m.sumFile(), sums)
}

// withOwnSums adds ctrlgen to a go.sum. That spares the go command a look-up in the checksum database, which does not know a
// private ctrlgen.
func withOwnSums(sums []byte, running release.Release) ([]byte, error) {
	open := func(name string) (io.ReadCloser, error) { return ctrlgen.Source.Open(name) }
	modSum, err := dirhash.Hash1([]string{"go.mod"}, open)
	if err != nil {
		return nil, err
	}
	own := fmt.Appendf(nil, "%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", RuntimeModule, running.Version, running.Sum, modSum)
	lines := slices.Collect(bytes.Lines(append(own, sums...)))
	slices.SortStableFunc(lines, func(a, b []byte) int { return bytes.Compare(firstWord(a), firstWord(b)) })
	return bytes.Join(lines, nil), nil
}

func firstWord(line []byte) []byte {
	word, _, _ := bytes.Cut(line, []byte(" "))
	return word
}

func replacement(replaces []*modfile.Replace) *modfile.Replace {
	for _, r := range replaces {
		if r.Old.Path == RuntimeModule {
			return r
		}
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
	rel = filepath.ToSlash(rel)
	if !modfile.IsDirectoryPath(rel) {
		rel = "./" + rel
	}
	return rel, err
}
