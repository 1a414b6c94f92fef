package model

import (
	"go/ast"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// ReportNoKind points at whatever comes nearest to being a kind, in an API that has none.
func (api *API) ReportNoKind(tree *source.Tree, diags *diag.List) {
	pos, name, hidden := api.findLookalike(tree)
	switch {
	case hidden:
		diags.Errorf(pos, "no kind found in the inputs, though %s looks like one", name).
			Fix("name its package as an input, and see that no build constraint or +kubebuilder:skip hides it")
	case pos.IsValid():
		diags.Errorf(pos, "no kind found: %s looks like one, but no marker says so", name).Fix("%s", KindRemedy)
	default:
		if len(api.Packages) > 0 && len(api.Packages[0].Syntax) > 0 {
			pos = api.Program.Position(api.Packages[0].Syntax[0].Package)
		}
		diags.Errorf(pos, "no kind found").
			Fix("put `// +kubebuilder:object:root=true` or `// +genclient` above a type that embeds TypeMeta and ObjectMeta,\n" +
				"or name a package or a CRD file as input")
	}
}

// findLookalike returns a struct that embeds ObjectMeta: the near miss, or else one in any file of the project. hidden
// is true if that stands in an API package, where the loader has not seen it.
func (api *API) findLookalike(tree *source.Tree) (pos diag.Position, name string, hidden bool) {
	if decl := api.NearMiss; decl != nil {
		return api.Program.Position(decl.Spec.Name.Pos()), decl.Name, false
	}
	for _, file := range tree.Files() {
		if file.Author != project.User || !file.Mentions("ObjectMeta") {
			continue
		}
		for node := range ast.Preorder(file.Syntax().AST) {
			if spec, ok := node.(*ast.TypeSpec); ok && embedsObjectMeta(spec) {
				return tree.Fset.Position(spec.Name.Pos()), spec.Name.Name, slices.Contains(tree.APIDirs(), file.Dir())
			}
		}
	}
	return diag.Position{}, "", false
}

func embedsObjectMeta(spec *ast.TypeSpec) bool {
	s, ok := spec.Type.(*ast.StructType)
	return ok && slices.ContainsFunc(s.Fields.List, func(f *ast.Field) bool {
		selector, ok := f.Type.(*ast.SelectorExpr)
		return ok && len(f.Names) == 0 && selector.Sel.Name == "ObjectMeta"
	})
}
