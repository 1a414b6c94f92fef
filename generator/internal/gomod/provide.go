package gomod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

// KubernetesVersion is the release of k8s.io/client-go that generated code is written for.
const KubernetesVersion = "v0.37.2"

// RuntimeModule is the module that generated controllers link to.
const RuntimeModule = "github.com/ctrlgen/ctrlgen"

// kubernetesModules are released together, and work only at one version.
var kubernetesModules = []string{"k8s.io/apimachinery", "k8s.io/api", "k8s.io/client-go", "k8s.io/apiextensions-apiserver"}

// Provide stages the requirements and checksums that the imports need. It removes none.
func (m *Module) Provide(ctx context.Context, imports []string) error {
	file, err := m.File()
	if err != nil {
		return err
	}
	required := slices.Clone(file.Require)
	requireKubernetes(file, imports)
	borrowed, err := m.borrowWorkspace(file)
	if err != nil {
		return err
	}
	if importsFrom(imports, RuntimeModule) && version(file, RuntimeModule) == "" && !slices.Contains(borrowed, RuntimeModule) {
		return fmt.Errorf("go.mod does not require %s, which holds the runtime", RuntimeModule)
	}
	gomod, err := file.Format()
	if err != nil {
		return err
	}
	gosum, err := m.read("go.sum")
	if err != nil {
		return err
	}

	// The go command edits a copy, so that a failed run changes nothing.
	scratch, err := os.MkdirTemp("", "ctrlgen-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	modCopy, sumCopy := filepath.Join(scratch, "go.mod"), filepath.Join(scratch, "go.sum")
	if err := errors.Join(os.WriteFile(modCopy, gomod, 0o600), os.WriteFile(sumCopy, gosum, 0o600)); err != nil {
		return err
	}
	if _, err := m.resolve(ctx, []string{"GOWORK=off"}, []string{"-mod=mod", "-modfile=" + modCopy}, imports); err != nil {
		return err
	}
	if gomod, err = finish(modCopy, borrowed, required); err != nil {
		return err
	}
	if gosum, err = os.ReadFile(sumCopy); err != nil {
		return err
	}
	m.unvendored = m.vendored()
	return errors.Join(m.stage("go.mod", gomod), m.stage("go.sum", gosum))
}

// File parses go.mod as staged.
func (m *Module) File() (*modfile.File, error) {
	data, err := m.read("go.mod")
	if err != nil {
		return nil, err
	}
	return modfile.Parse(filepath.Join(m.Dir, "go.mod"), data, nil)
}

// CanProvide reports whether it is clear which version of which module an import should come from.
func (m *Module) CanProvide(importPath string) bool {
	modules := slices.Clone(kubernetesModules)
	if file, err := m.File(); err == nil {
		for _, r := range file.Require {
			modules = append(modules, r.Mod.Path)
		}
	}
	return slices.ContainsFunc(modules, func(module string) bool { return importsFrom([]string{importPath}, module) })
}

// requireKubernetes pins the modules that the go command would otherwise take at their latest version.
func requireKubernetes(file *modfile.File, imports []string) {
	want := KubernetesVersion
	for _, module := range kubernetesModules {
		want = slices.MaxFunc([]string{want, version(file, module)}, semver.Compare)
	}
	for _, module := range kubernetesModules {
		if version(file, module) == "" && file.Module.Mod.Path != module && importsFrom(imports, module) {
			file.AddNewRequire(module, want, true) // the go command moves it to the direct ones
		}
	}
}

// borrowWorkspace points go.mod at the workspace's other modules, which may be published nowhere, and returns their paths.
// The go command edits go.mod only outside a workspace.
func (m *Module) borrowWorkspace(file *modfile.File) (borrowed []string, err error) {
	if m.Work == "" {
		return nil, nil
	}
	data, err := os.ReadFile(m.Work)
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(m.Work, data, nil)
	if err != nil {
		return nil, err
	}
	for _, use := range work.Use {
		dir := use.Path
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(m.Work), dir)
		}
		if data, err = os.ReadFile(filepath.Join(dir, "go.mod")); err != nil {
			return nil, err
		}
		module := modfile.ModulePath(data)
		if module == file.Module.Mod.Path || slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool { return r.Old.Path == module }) {
			continue
		}
		if err := file.AddReplace(module, "", dir, ""); err != nil {
			return nil, err
		}
		borrowed = append(borrowed, module)
	}
	return borrowed, nil
}

// finish reads the edited go.mod, and takes back what was borrowed from the workspace.
func finish(name string, borrowed []string, required []*modfile.Require) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := modfile.Parse(name, data, nil)
	if err != nil {
		return nil, err
	}
	for _, module := range borrowed {
		err := file.DropReplace(module, "")
		if !slices.ContainsFunc(required, func(r *modfile.Require) bool { return r.Mod.Path == module }) {
			err = errors.Join(err, file.DropRequire(module))
		}
		if err != nil {
			return nil, err
		}
	}
	file.Cleanup()
	return file.Format()
}

func (m *Module) read(base string) ([]byte, error) {
	name := filepath.Join(m.Dir, base)
	if data, ok := m.staged[name]; ok {
		return data, nil
	}
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (m *Module) stage(base string, content []byte) error {
	current, err := m.read(base)
	if err == nil && !bytes.Equal(current, content) {
		m.staged[filepath.Join(m.Dir, base)] = content
	}
	return err
}

func version(file *modfile.File, module string) string {
	for _, r := range file.Require {
		if r.Mod.Path == module {
			return r.Mod.Version
		}
	}
	return ""
}

func importsFrom(imports []string, module string) bool {
	return slices.ContainsFunc(imports, func(path string) bool { return path == module || strings.HasPrefix(path, module+"/") })
}
