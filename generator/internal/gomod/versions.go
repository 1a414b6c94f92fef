package gomod

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

// KubernetesVersion is the release of k8s.io/client-go that generated code is written for.
const KubernetesVersion = "v0.37.2"

// kubernetesModules are released together, and work only at one version.
var kubernetesModules = []string{"k8s.io/apimachinery", "k8s.io/api", "k8s.io/client-go", "k8s.io/apiextensions-apiserver"}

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
		provides := func(r *modfile.Require) bool { return importsFrom([]string{path}, r.Mod.Path) }
		isKnown := importsFrom([]string{path}, RuntimeModule) || slices.ContainsFunc(own.Require, provides)
		return !isKnown || strings.Contains(path, "...")
	})
	if len(missing) == 0 || len(known) == 0 {
		return nil
	}
	files, err := runtimeModule(known)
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
