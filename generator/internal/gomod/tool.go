package gomod

import (
	"errors"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/ctrlgen/ctrlgen/internal/release"
)

// toolDir is the folder of the module that pins the ctrlgen command for a project that cannot require it.
const toolDir = "tools/ctrlgen"

// canRequireOwnModule reports whether requiring ctrlgen's module leaves the Kubernetes libraries and the go line as they are.
func (m *Module) canRequireOwnModule(file *modfile.File, kubernetes string) bool {
	own, err := ownModule()
	if err != nil || semver.Compare(kubernetes, KubernetesVersion) < 0 {
		return false
	}
	for _, other := range append(m.neighbours(), member{m.Dir, file}) {
		if !allowsGo(other.file, own.Go.Version) {
			return false
		}
		for _, r := range own.Require {
			v := m.inEffect(other.file, r.Mod.Path)
			if isGuarded(r.Mod.Path) && v != "" && semver.Compare(v, r.Mod.Version) < 0 {
				return false
			}
		}
	}
	return true
}

// toolModFile returns the name of the go.mod in toolDir.
func (m *Module) toolModFile() string { return filepath.Join(m.Dir, toolDir, "go.mod") }

// pinnedTool returns the version of ctrlgen that the module in toolDir requires, or "".
func (m *Module) pinnedTool() string {
	file, err := parseModule(filepath.Dir(m.toolModFile()))
	if err != nil || replacement(file.Replace) != nil {
		return ""
	}
	return version(file, RuntimeModule)
}

// pinTool drafts the module in toolDir, unless the user has something there.
func (m *Module) pinTool(modulePath string, running release.Release) error {
	dir := filepath.Dir(m.toolModFile())
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // there is mostly no such folder
		return nil
	}
	gomod, gosum, err := toolModule(path.Join(modulePath, toolDir), running)
	m.toolFiles = map[string][]byte{m.toolModFile(): gomod, filepath.Join(dir, "go.sum"): gosum}
	return err
}

// toolModule returns a go.mod and a go.sum that build the running ctrlgen. They are made of its own, so nothing is fetched.
func toolModule(modulePath string, running release.Release) (gomod, gosum []byte, err error) {
	own, modErr := ownModule()
	sums, sumErr := ownFile("go.sum")
	if err := errors.Join(modErr, sumErr); err != nil {
		return nil, nil, err
	}
	file := new(modfile.File)
	err = errors.Join(file.AddModuleStmt(modulePath), file.AddGoStmt(own.Go.Version), file.AddTool(toolPackage))
	file.AddNewRequire(RuntimeModule, running.Version, true)
	for _, r := range own.Require {
		file.AddNewRequire(r.Mod.Path, r.Mod.Version, true)
	}
	file.SortBlocks()
	gomod, modErr = file.Format()
	gosum, sumErr = withOwnSums(sums, running)
	return gomod, gosum, errors.Join(err, modErr, sumErr)
}
