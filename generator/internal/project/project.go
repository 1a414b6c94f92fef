// Package project finds a project's root, reads its configuration, and lists what is already in it.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/generator/internal/configcheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Overrides are the command line's settings, which win over ctrlgen.yaml. Paths are absolute.
type Overrides struct {
	Output, Header string
	// Inputs are as the user typed them.
	Inputs []string
	// Config stands for the content of ctrlgen.yaml, unless it is nil.
	Config []byte
}

// Project is a folder that ctrlgen generates into.
type Project struct {
	Paths
	Config config.Config
	// Licence is the comment that starts every Go file, or "". HasHeader is true if a file gives it, even an empty one.
	Licence   string
	HasHeader bool
	// Files are the paths of all files, but for those that the go command would skip and those of nested projects.
	Files []string
	// Manifests are the YAML files under config/, and wherever else CRDs and roles are written.
	Manifests Manifests
	// Charts are the folders of the Helm charts that ctrlgen keeps current.
	Charts []string
	// OtherModules are the nested modules that are neither part of the project nor projects of their own.
	OtherModules []Module

	definitions func() []Definition
	ignored     []*modfile.Ignore
	// named are the folders that inputs name.
	named []string
}

// Open reads the project that holds dir. It returns nil if there is none.
func Open(dir string, overrides Overrides, diags *diag.List) *Project {
	root, _ := config.ProjectRoot(dir)
	moduleDir, modulePath, err := findModule(cmp.Or(root, dir))
	if err != nil {
		diags.Errorf(diag.Position{}, "%v", err).
			Fix("run ctrlgen inside a Go module, or start one with `ctrlgen init` or `go mod init`")
		return nil
	}
	p := &Project{Paths: Paths{
		Root: root, ImportPath: importPath(moduleDir, modulePath, root), ModuleDir: moduleDir, ModulePath: modulePath,
	}}

	file := filepath.Join(root, config.FileName)
	if overrides.Config != nil {
		p.Config = configcheck.Parse(file, overrides.Config, diags)
	} else if data, err := os.ReadFile(file); err == nil {
		p.Config = configcheck.Parse(file, data, diags)
	} else if !errors.Is(err, fs.ErrNotExist) {
		diags.Errorf(diag.Position{Filename: file}, "%v", err)
	}
	p.Modules = p.ownModules(diags)
	p.definitions = sync.OnceValue(p.readDefinitions)
	p.Layout = p.layout(overrides.Output, diags)
	p.ignored, p.named = ignoreLines(moduleDir), p.namedDirs(dir, overrides.Inputs)
	if err := p.scan(); err != nil {
		diags.Errorf(diag.Position{}, "cannot read the project: %v", err)
	}
	p.checkLeftAlone(diags)
	p.Charts = p.findCharts(diags)
	p.Licence, p.HasHeader = p.licence(overrides.Header, diags)
	return p
}

// Exists reports whether something is at a path that is relative to the root.
func (p *Project) Exists(rel string) bool {
	_, err := os.Lstat(p.Abs(rel))
	return err == nil
}

// Owns reports whether dir belongs to the project, rather than to a dependency or a nested project.
func (p *Project) Owns(dir string) bool {
	if root, _ := config.NearestRoot(dir); root != p.Root && !p.hasModule(p.Rel(root)) {
		return false
	}
	return !strings.HasPrefix(p.Rel(dir)+"/", "vendor/")
}

// ImportPathOf returns the import path of any folder inside a Go module.
func ImportPathOf(dir string) (string, error) {
	moduleDir, modulePath, err := findModule(dir)
	if err != nil {
		return "", err
	}
	return importPath(moduleDir, modulePath, dir), nil
}

func importPath(moduleDir, modulePath, dir string) string {
	rel, _ := filepath.Rel(moduleDir, dir) // dir is below moduleDir
	return path.Join(modulePath, filepath.ToSlash(rel))
}

func findModule(from string) (dir, modulePath string, err error) {
	dir, ok := config.Above(from, "go.mod")
	if !ok {
		return "", "", fmt.Errorf("no go.mod in %s or above it", from)
	}
	file := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(file)
	if err != nil {
		return "", "", err
	}
	modulePath = modfile.ModulePath(data)
	if modulePath == "" {
		return "", "", fmt.Errorf("%s has no module line", file)
	}
	return dir, modulePath, nil
}
