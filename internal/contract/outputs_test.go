package contract_test

import (
	"go/types"
	"path"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"
)

const generatorInternal = module + "/generator/internal/"

func TestOutputsImportOnlyTheModel(t *testing.T) {
	allowed := []string{"diag", "emit", "jsonform", "load", "model", "output", "project", "scratch"}
	for _, pkg := range load(t, packages.NeedImports, "./generator/internal/output/...") {
		for importPath := range pkg.Imports {
			isStage := within(importPath, module+"/generator") && !within(importPath, generatorInternal+"output/internal")
			if isStage && !slices.Contains(allowed, path.Base(importPath)) {
				t.Errorf("%s imports %s", pkg.PkgPath, importPath)
			}
		}
	}
}

func TestOutputsReadNoMarkerAndNoFile(t *testing.T) {
	// Upstream's generator of apply configurations takes its schema only as a file, which is a temporary one.
	allowedOfOS := []string{"WriteFile", "RemoveAll"}
	const mode = packages.NeedTypes | packages.NeedTypesInfo | packages.NeedSyntax | packages.NeedImports
	for _, pkg := range load(t, mode, "./generator/internal/output/...") {
		for name, used := range pkg.TypesInfo.Uses {
			if _, isImport := used.(*types.PkgName); isImport || used.Pkg() == nil {
				continue
			}
			switch from := used.Pkg().Path(); {
			case from == "os" && (pkg.Name != "clients" || !slices.Contains(allowedOfOS, used.Name())),
				from == generatorInternal+"project" && slices.Contains([]string{"Project", "Open"}, used.Name()),
				from == generatorInternal+"marker" && (used.Name() == "Text" || isFunc(used)):
				t.Errorf("%s uses %s.%s: put that fact into the model", pkg.Fset.Position(name.Pos()), used.Pkg().Name(), used.Name())
			}
		}
	}
}

func isFunc(object types.Object) bool {
	_, ok := object.(*types.Func)
	return ok
}
