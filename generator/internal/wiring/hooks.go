package wiring

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
)

// checkHooks warns where the reconciles marker and the reconciler's methods disagree. A missing method is no error,
// because people generate between writing a marker and its method.
func (r *Resolver) checkHooks(c *Controller, b *Binding) {
	if len(c.Package.SyntaxErrors) > 0 || r.diags.FailedAt(b.Pos) {
		return
	}
	for _, hook := range []struct {
		name, results, argument string
		declared                bool
	}{
		{"Reconcile", "(ctrl.Result, error)", "kind", true},
		{"Finalize", "(ctrl.Result, error)", "finalizer", b.Reconciles.Finalizer != ""},
		{"Deleted", "error", "deleted", b.Reconciles.Deleted},
	} {
		switch method, written := c.Package.Funcs[c.Type+"."+hook.name]; {
		case hook.declared && !written && !mayInherit(c):
			r.diags.Warnf(b.At(hook.argument), "%s has no method %s, so its wiring will not compile", c.Type, hook.name).
				Fix("add func (r *%s) %s(ctx context.Context, obj %s) %s", c.Type, hook.name, b.describeValue(), hook.results)
		case written && !b.Has(hook.argument) && !selects(c.Package, hook.name):
			example := map[string]string{"finalizer": "example.com/cleanup", "deleted": "true"}[hook.argument]
			r.diags.Warnf(c.Package.Fset.Position(method.Name.Pos()), "the runtime never calls %s, because no marker asks for it", hook.name).
				Fix("add %s=%s to +ctrlgen:reconciles, or remove the method", hook.argument, example)
		}
	}
}

// mayInherit reports whether the reconciler embeds something beside Deps, whose methods syntax does not show.
func mayInherit(c *Controller) bool {
	for node := range ast.Preorder(c.File) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == c.Type {
			s, isStruct := spec.Type.(*ast.StructType)
			return !isStruct || slices.ContainsFunc(s.Fields.List, func(field *ast.Field) bool {
				return len(field.Names) == 0 && types.ExprString(field.Type) != "Deps"
			})
		}
	}
	return false
}

// selects reports whether the package's own code may call a method of that name.
func selects(pkg *declare.Package, name string) bool {
	for _, file := range pkg.Files {
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && selector.Sel.Name == name {
				return true
			}
		}
	}
	return false
}
