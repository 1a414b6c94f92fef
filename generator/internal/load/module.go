package load

import (
	"context"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Load type-checks what a request reaches, and reports the inputs that are absent or do not parse. A new module lacks
// even the requirements of its API types: those are then staged in the module, and the go command runs again.
func Load(ctx context.Context, request Request, diags *diag.List) (*Program, error) {
	program, err := attempt(ctx, request)
	if incomplete := err != nil || len(program.Missing) > 0; incomplete {
		before := request.Module.State()
		provideErr := request.Module.Provide(ctx, request.requirements())
		if gomod.ReportRaise(provideErr, diags) {
			return nil, diag.ErrReported
		}
		if provideErr == nil && !request.Module.State().Equal(before) {
			program, err = attempt(ctx, request)
		}
	}
	if err != nil {
		return nil, err
	}
	program.reportUnloadable(diags)
	if decl := program.tooLarge; decl != nil {
		pos := program.Position(decl.Spec.Name.Pos())
		diags.Errorf(pos, "type %s has more than %d fields, with those of the types that it holds by value", decl.Name, MostFields).
			Fix("a type is spelt out wherever it is used: refer to large parts by name")
	}
	return program, diags.Err()
}

// requirements returns the packages that the request needs, of the modules that ctrlgen may add.
func (r Request) requirements() []string {
	wanted := slices.Concat([]string{MetaV1}, r.Referenced, r.inputImports())
	for _, dependency := range r.Inputs.Dependencies {
		wanted = append(wanted, dependency.Value)
	}
	return slices.DeleteFunc(wanted, func(importPath string) bool { return !r.Module.CanProvide(importPath) })
}

// inputImports returns what the input packages import, also by way of the project's other packages.
func (r Request) inputImports() []string {
	var reached []string
	for _, dir := range r.Inputs.Dirs {
		reached = append(reached, r.Project.Import(dir))
	}
	for i := 0; i < len(reached); i++ {
		for _, file := range r.Source.Files() {
			if r.Project.Import(file.Dir()) != reached[i] {
				continue
			}
			for _, importPath := range file.Syntax().Imports() {
				if !slices.Contains(reached, importPath) {
					reached = append(reached, importPath)
				}
			}
		}
	}
	return reached[len(r.Inputs.Dirs):]
}

// reportUnloadable leaves out a missing import. That matters only if the API's types need it, which the model finds out.
func (p *Program) reportUnloadable(diags *diag.List) {
	others := slices.Concat(p.request.Referenced, p.request.Outside)
	for _, missing := range p.Missing {
		if missing.Pos.IsValid() || slices.Contains(others, missing.Path) {
			continue
		}
		for _, dependency := range p.request.Inputs.Dependencies {
			if dependency.Value == missing.Path {
				missing.Pos = dependency.Pos
			}
		}
		diags.Errorf(missing.Pos, "cannot load %s: %s", missing.Path, missing.Reason)
	}
	for _, module := range p.request.Project.Modules {
		p.reportOtherCopy(module, diags)
	}
	for _, pkg := range p.Inputs {
		for _, e := range pkg.SyntaxErrors {
			diags.Errorf(e.Pos, "%s", e.Message).Fix("fix the Go syntax")
		}
	}
}

// reportOtherCopy reports a nested module in whose place the go command takes a published version.
func (p *Program) reportOtherCopy(module project.Module, diags *diag.List) {
	proj := p.request.Project
	for _, dir := range p.request.Inputs.Dirs {
		isOwn := func(pkg *Package) bool { return pkg.PkgPath == proj.Import(dir) && pkg.Local }
		if project.Within(dir, module.Dir) && !slices.ContainsFunc(p.Inputs, isOwn) {
			diags.Errorf(diag.Position{Filename: p.request.Module.ModFile}, "the project does not build with the module in %s", module.Dir).
				Fix("require %s, and replace it with that folder", module.Path)
			return
		}
	}
}
