package model

import (
	"go/types"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// Reachable returns the declarations that the roots are built from, and the roots themselves.
func Reachable(program *load.Program, roots []*load.TypeDecl) []*load.TypeDecl {
	var all []*load.TypeDecl
	seen := map[*load.TypeDecl]bool{}
	var walk func(types.Type)
	visit := func(obj *types.TypeName, definition types.Type) {
		if decl := program.Decl(obj); decl != nil && !seen[decl] {
			seen[decl] = true
			all = append(all, decl)
			walk(definition)
		}
	}
	walk = func(t types.Type) {
		switch t := t.(type) {
		case *types.Alias:
			visit(t.Obj(), t.Rhs())
		case *types.Named:
			for arg := range t.TypeArgs().Types() {
				walk(arg)
			}
			visit(t.Obj(), t.Underlying())
		case *types.Struct:
			for f := range t.Fields() {
				walk(f.Type())
			}
		case *types.Map:
			walk(t.Key())
			walk(t.Elem())
		case interface{ Elem() types.Type }:
			walk(t.Elem())
		}
	}
	for _, root := range roots {
		walk(root.Obj.Type())
	}
	return all
}

// checkTypes reports the type errors in whatever the API is built from. Helper types may be as broken as they like.
func (b builder) checkTypes(pkgs []*Package) (failed bool) {
	var roots []*load.TypeDecl
	for _, pkg := range pkgs {
		roots = append(roots, pkg.Objects...)
		for _, decl := range pkg.Decls {
			// A second declaration of a name is not reachable, but it keeps the package from building.
			if pkg.Decl(decl.Name) != decl && decl.Name != "_" {
				b.reportTypeErrors(decl)
			}
		}
	}
	for _, decl := range Reachable(b.program, roots) {
		b.reportTypeErrors(decl)
		failed = failed || len(decl.Errors)+len(decl.Missing) > 0
	}
	return failed
}

func (b builder) reportTypeErrors(decl *load.TypeDecl) {
	for _, missing := range decl.Missing {
		b.diags.Errorf(missing.Pos, "cannot load %s: %s", missing.Path, missing.Reason).
			Fix("fix the import path, or add its module with `go get`")
	}
	for _, e := range decl.Errors {
		first, _, _ := strings.Cut(e.Msg, "\n")
		b.errorf(e.Pos, "%s does not type-check: %s", decl.Describe(e.Pos), strings.TrimSuffix(first, ":")).
			Fix("fix the declaration")
	}
}
