package gomod

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// missingKubernetes returns the Kubernetes libraries that go.mod lacks, and that the imports need, also by way of the runtime.
func missingKubernetes(file *modfile.File, imports []string) []string {
	_, reached, _ := runtimeSource(imports) // embedded files can be read
	imports = slices.Concat(imports, reached)
	return slices.DeleteFunc(slices.Clone(kubernetesModules), func(module string) bool {
		return version(file, module) != "" || file.Module.Mod.Path == module || !importsFrom(imports, module)
	})
}

// requireVersions pins what the go command would otherwise take at its latest version, or at the runtime's lowest.
// dir is free for temporary files.
func (m *Module) requireVersions(ctx context.Context, file *modfile.File, imports []string, dir string) error {
	kubernetes := m.kubernetes(ctx)
	isCurrent := m.canRequireOwnModule(file, kubernetes)
	for _, module := range missingKubernetes(file, imports) {
		file.AddNewRequire(module, kubernetes, true) // the go command moves it to the direct ones
	}
	if !isCurrent {
		return nil // the module's own release of Kubernetes decides the rest
	}
	return m.requireTested(ctx, file, imports, dir)
}

// requireTested adds the modules that the imports need and go.mod lacks, at the versions that ctrlgen is tested with.
// Left alone, the go command would take the oldest that will do. To learn which they are, it asks a copy of ctrlgen's
// module, made in dir.
func (m *Module) requireTested(ctx context.Context, file *modfile.File, imports []string, dir string) error {
	own, err := ownModule()
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(own.Require), func(r *modfile.Require) bool {
		return version(file, r.Mod.Path) != "" || r.Mod.Path == file.Module.Mod.Path
	})
	known := slices.DeleteFunc(slices.Clone(imports), func(path string) bool {
		provides := func(r *modfile.Require) bool { return project.Within(path, r.Mod.Path) }
		isKnown := project.Within(path, RuntimeModule) || slices.ContainsFunc(own.Require, provides)
		return !isKnown || strings.Contains(path, "...")
	})
	if len(missing) == 0 || len(known) == 0 {
		return nil
	}
	files, _, err := runtimeSource(known)
	if err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		files[name], err = ownFile(name)
		if err != nil {
			return err
		}
	}
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o600)); err != nil {
			return err
		}
	}
	list := []string{
		"list", "-e", "-deps", "-mod=readonly", "-modfile=go.mod", "-buildvcs=false", "-pgo=off",
		"-f={{with .Module}}{{.Path}}{{end}}",
	}
	out, err := (&Module{Dir: dir, vars: m.vars}).run(ctx, []string{"GOWORK=off"}, slices.Concat(list, known)...)
	if err != nil {
		return err
	}
	needed := strings.Fields(string(out))
	for _, r := range missing {
		if slices.Contains(needed, r.Mod.Path) {
			file.AddNewRequire(r.Mod.Path, r.Mod.Version, true)
		}
	}
	return nil
}
