package gomod

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

// Provide stages the requirements and checksums that the imports need, the runtime included. It removes no requirement.
// If that would raise a Kubernetes library or the go line, it returns an error for [ReportRaise].
func (m *Module) Provide(ctx context.Context, imports []string) error {
	before, beforeErr := m.File()
	file, err := m.File()
	if err := errors.Join(beforeErr, err); err != nil {
		return err
	}
	// The go command edits a copy, so that a failed run changes nothing.
	temp, err := scratch.Dir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)

	var tools []string
	if m.lacksRuntime(imports) {
		tools, err = m.requireRuntime(file, m.kubernetes(ctx))
		if err != nil {
			return err
		}
	}
	borrowed, err := m.borrowWorkspace(file)
	if err != nil {
		return err
	}
	// The user's own files need the requirements of a new runtime too.
	if len(tools) > 0 {
		imports = append(slices.Clip(imports), harnessPackage)
	}
	imports = slices.Concat(imports, m.copy.used)
	if err := m.refuseRuntime(ctx, before, imports); err != nil {
		return err
	}
	if err := m.requireVersions(ctx, file, imports, filepath.Join(temp, "ctrlgen")); err != nil {
		return err
	}
	modCopy, err := m.copyModFile(file, temp)
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"-mod=mod", "-modfile=" + modCopy}, tools)
	_, resolveErr := m.resolve(ctx, []string{"GOWORK=off"}, args, imports, m.overlay())
	if err := cmp.Or(m.refuseRaises(ctx, before, modCopy), resolveErr); err != nil {
		return err
	}
	gomod, err := finish(modCopy, borrowed, before)
	if err != nil {
		return err
	}
	gosum, err := os.ReadFile(filepath.Join(temp, "go.sum"))
	if err != nil {
		return err
	}
	m.unvendored = m.vendored()
	return errors.Join(m.stage(m.ModFile, gomod), m.stage(m.sumFile(), gosum))
}

// File parses go.mod as staged.
func (m *Module) File() (*modfile.File, error) {
	data, err := m.read(m.ModFile)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(m.ModFile, data, nil)
}

// CanProvide reports whether it is clear which version of which module an import should come from.
func (m *Module) CanProvide(importPath string) bool {
	modules := slices.Clone(kubernetesModules)
	if file, err := m.File(); err == nil {
		for _, r := range file.Require {
			modules = append(modules, r.Mod.Path)
		}
	}
	return slices.ContainsFunc(modules, func(module string) bool { return project.Within(importPath, module) })
}

// finish reads the edited go.mod, and takes back what was borrowed from the workspace.
func finish(name string, borrowed []string, before *modfile.File) ([]byte, error) {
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
		if version(before, module) == "" {
			err = errors.Join(err, file.DropRequire(module))
		}
		if err != nil {
			return nil, err
		}
	}
	if before.Toolchain == nil {
		file.DropToolchainStmt() // the go command names itself when it touches the go line
	}
	file.Cleanup()
	if err := sortNewRequirements(file, before.Require); err != nil {
		return nil, err
	}
	return file.Format()
}

// sortNewRequirements moves what is new, or has become direct, to the block where `go mod tidy` would put it.
// The user's own lines stay where they are.
func sortNewRequirements(file *modfile.File, before []*modfile.Require) error {
	var all []*modfile.Require
	for _, r := range file.Require {
		all = append(all, &modfile.Require{Mod: r.Mod, Indirect: r.Indirect})
	}
	for _, r := range all {
		same := func(old *modfile.Require) bool { return old.Mod.Path == r.Mod.Path && old.Indirect == r.Indirect }
		if !slices.ContainsFunc(before, same) {
			if err := file.DropRequire(r.Mod.Path); err != nil {
				return err
			}
		}
	}
	file.Cleanup()
	file.SetRequireSeparateIndirect(all)
	file.Cleanup()
	return nil
}

func (m *Module) read(name string) ([]byte, error) {
	if data, ok := m.staged[name]; ok {
		return data, nil
	}
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (m *Module) stage(name string, content []byte) error {
	current, err := m.read(name)
	if err == nil && !bytes.Equal(current, content) {
		m.staged[name] = content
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
	return slices.ContainsFunc(imports, func(path string) bool { return project.Within(path, module) })
}

// Tidy runs `go mod tidy` on the module in dir, which it changes on disk. vars are those of [Standalone].
func Tidy(ctx context.Context, dir string, vars []string) error {
	_, err := (&Module{Dir: dir, vars: vars}).run(ctx, nil, "mod", "tidy")
	return err
}
