package resolve

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// checkHooks warns where the reconciles marker and the reconciler's methods disagree. A missing method is no error,
// because people generate between writing a marker and its method.
func (r *Resolver) checkHooks(c *model.Controller, b *model.Binding) {
	if len(c.Package.SyntaxErrors) > 0 {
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
		case hook.declared && !written && !mayInherit(c.Spec):
			r.diags.Warnf(b.At(hook.argument), "%s has no method %s, so its wiring will not compile", c.Type, hook.name).
				UnlessErrorAt(b.Pos).
				Fix("add func (r *%s) %s(ctx context.Context, obj %s) %s", c.Type, hook.name, describeValue(b), hook.results)
		case written && !b.Has(hook.argument) && !selects(c.Package, hook.name):
			example := map[string]string{"finalizer": "example.com/cleanup", "deleted": "true"}[hook.argument]
			r.diags.Warnf(c.Package.Fset.Position(method.Name.Pos()), "the runtime never calls %s, because no marker asks for it", hook.name).
				UnlessErrorAt(b.Pos).
				Fix("add %s=%s to +ctrlgen:reconciles, or remove the method", hook.argument, example)
		}
	}
}

// mayInherit reports whether a struct embeds something beside Deps, whose methods syntax does not show.
func mayInherit(spec *ast.TypeSpec) bool {
	s, isStruct := spec.Type.(*ast.StructType)
	return !isStruct || slices.ContainsFunc(s.Fields.List, func(field *ast.Field) bool {
		return len(field.Names) == 0 && types.ExprString(field.Type) != "Deps"
	})
}

// selects reports whether the package's own code may call a method of that name.
func selects(pkg *source.Package, name string) bool {
	for _, file := range pkg.Files {
		for node := range ast.Preorder(file.AST) {
			if selector, ok := node.(*ast.SelectorExpr); ok && selector.Sel.Name == name {
				return true
			}
		}
	}
	return false
}

func (r *Resolver) checkStatus(b *model.Binding) {
	argument, remedy := "status", "remove the argument"
	if b.Reconciles.Ready != "" {
		argument = "ready"
	}
	editable := b.Of.Package.Local && !b.Of.Package.FromCRD
	switch {
	case r.faultyAPI:
	case b.Reconciles.Status && b.Of.Status() == nil:
		if editable {
			remedy = "add the field Status " + b.Of.Name + "Status `json:\"status,omitzero\"`, or " + remedy
		}
		r.diags.Errorf(b.At(argument), "%s has no status", b.Of.Name).Fix("%s", remedy)
	case b.Reconciles.Ready != "" && !b.Of.HasConditions():
		remedy = "write status=true in its place"
		if editable {
			remedy = "add the field Conditions []metav1.Condition `json:\"conditions,omitempty\"` to the status, or " + remedy
		}
		r.diags.Errorf(b.At(argument), "ready needs a list of conditions, and %s has none at .status.conditions", b.Of.Name).
			Fix("%s", remedy)
	}
}
