package crdinput

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdtypes"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Check reports where the types do not fit the project's own Go. The model would point into a file that has not been
// written.
func (t Types) Check(paths project.Paths, tree *source.Tree, program *load.Program, diags *diag.List) error {
	for _, pkg := range t.packages {
		checkSharedFolder(tree, pkg, diags)
		for _, loaded := range program.Inputs {
			if loaded.PkgPath == paths.Import(pkg.Dir) {
				checkNames(program, loaded, pkg, diags)
				checkMapped(loaded, pkg, diags)
			}
		}
	}
	return diags.Err()
}

func checkSharedFolder(tree *source.Tree, pkg crdtypes.Package, diags *diag.List) {
	for _, file := range tree.In(pkg.Dir) {
		if file.Author != project.User {
			continue
		}
		for _, m := range file.Syntax().PackageMarkers.Named("groupName") {
			if m.Value() != pkg.Group {
				diags.Errorf(tree.Fset.Position(m.Pos), "this package is of the group %s, but the types of %s would go here too", m.Value(), pkg.Group).
					Fix("give them another folder in %s:\n  crds:\n    groups:\n      %s: FOLDER", config.FileName, pkg.Group)
			}
		}
	}
}

// checkNames reports a hand-written type that has the name of a generated one.
func checkNames(program *load.Program, loaded *load.Package, pkg crdtypes.Package, diags *diag.List) {
	generated := map[string]bool{}
	for _, decl := range loaded.Decls {
		generated[decl.Name] = generated[decl.Name] || program.FromCRD(decl)
	}
	for _, decl := range loaded.Decls {
		if generated[decl.Name] && !program.FromCRD(decl) {
			diags.Errorf(program.Position(decl.Spec.Pos()), "the type %s is also made from the CRD YAML of %s/%s", decl.Name, pkg.Group, pkg.Version).
				Fix("delete or rename it, or use crds.kinds or crds.overrides in %s to leave out or rename the generated one", config.FileName)
		}
	}
}

// checkMapped reports the existing types that ctrlgen.yaml names, and that cannot be loaded.
func checkMapped(loaded *load.Package, pkg crdtypes.Package, diags *diag.List) {
	for _, mapped := range pkg.Mapped {
		for _, decl := range loaded.Decls {
			if reason := whyUnusable(decl, mapped); reason != "" {
				diags.Errorf(mapped.Setting.Pos, "cannot use the type %s: %s", mapped.Setting.Value, reason).
					Fix("check its import path and its name, and that go.mod requires its module")
			}
		}
	}
}

func whyUnusable(decl *load.TypeDecl, mapped crdtypes.Mapped) string {
	for _, missing := range decl.Missing {
		if missing.Path == mapped.Package {
			return missing.Reason
		}
	}
	for _, e := range decl.Errors {
		if slices.Contains(strings.FieldsFunc(e.Msg, func(c rune) bool { return c == ' ' || c == '.' }), mapped.Name) {
			return e.Msg
		}
	}
	return ""
}
