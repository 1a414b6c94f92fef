package resolve

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// A hook is a method that the runtime calls if an argument of a marker asks for it.
type hook struct {
	name string
	// signature is what follows the context in its declaration.
	signature string
	// argument asks for the hook, with a value such as example.
	argument, example string
	declared          bool
}

// A hookedType is the struct of a reconciler or a webhook, with the marker that declares its hooks.
type hookedType struct {
	pkg      *source.Package
	spec     *ast.TypeSpec
	receiver string
	role     marker.Role
	place    declare.Place
}

func (r *Resolver) checkReconcilerHooks(c *model.Controller, b *model.Binding) {
	obj := "obj " + describeValue(b)
	r.checkHooks(hookedType{pkg: c.Package, spec: c.Spec, receiver: "r", role: marker.RoleReconciles, place: b.Place}, []hook{
		{"Reconcile", obj + ") (ctrl.Result, error)", "kind", "Widget", true},
		{"Finalize", obj + ") (ctrl.Result, error)", "finalizer", "example.com/cleanup", b.Reconciles.Finalizer != ""},
		{"Deleted", obj + ") error", "deleted", "true", b.Reconciles.Deleted},
	})
}

func (r *Resolver) checkWebhookHooks(w *model.Webhook) {
	args, object := w.Admits.Args, describeKind(w.Of)
	r.checkHooks(hookedType{pkg: w.Package, spec: w.Spec, receiver: "w", role: marker.RoleAdmits, place: w.Admits.Place}, []hook{
		{"Default", "obj " + object + ") error", "default", "true", args.Default},
		{"Validate", "old, obj " + object + ") (webhook.Warnings, error)", "validate", "true", args.Validate},
		{"ValidateDelete", "old " + object + ") (webhook.Warnings, error)", "validateDelete", "true", args.ValidateDelete},
	})
}

// checkHooks warns where a marker and the methods of its type disagree. A missing method is no error, because people
// generate between writing a marker and its method.
func (r *Resolver) checkHooks(t hookedType, hooks []hook) {
	if len(t.pkg.SyntaxErrors) > 0 {
		return
	}
	typeName := t.spec.Name.Name
	for _, h := range hooks {
		switch method, written := t.pkg.Funcs[typeName+"."+h.name]; {
		case h.declared && !written && !mayInherit(t.spec):
			r.diags.Warnf(t.place.At(h.argument), "%s has no method %s, so its wiring will not compile", typeName, h.name).
				UnlessErrorAt(t.place.Pos).
				Fix("add func (%s *%s) %s(ctx context.Context, %s", t.receiver, typeName, h.name, h.signature)
		case written && !t.place.Has(h.argument) && !selects(t.pkg, h.name):
			r.diags.Warnf(t.pkg.Fset.Position(method.Name.Pos()), "the runtime never calls %s, because no marker asks for it", h.name).
				UnlessErrorAt(t.place.Pos).
				Fix("add %s=%s to +ctrlgen:%s, or remove the method", h.argument, h.example, t.role)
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
