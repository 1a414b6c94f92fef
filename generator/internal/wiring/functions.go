package wiring

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// function is a method of the reconciler, or a function of its package. The zero value is none.
type function struct {
	name   string
	method bool
}

// projection is a function to a smaller type.
type projection struct {
	funcPath, funcName string
	// path and name are those of the type that its result points to.
	path, name string
	// typ is that type as far as syntax shows it, or nil.
	typ types.Type
}

// describeValue spells what the cache holds, for a message.
func (b *Binding) describeValue() string {
	switch {
	case b.projection != nil:
		return "*" + b.projection.name
	case b.MetadataOnly:
		return "*metav1.PartialObjectMetadata"
	}
	return b.describeObject()
}

func (b *Binding) describeObject() string {
	return "*" + path.Base(path.Dir(b.Of.Package.PkgPath)) + b.Of.Package.Name + "." + b.Of.Name
}

func (r *Resolver) findFunctions(c *Controller, b *Binding) {
	if b.Project != "" {
		b.projection = r.findProjection(c, b)
	}
	if b.TriggerFunc != "" {
		b.trigger = r.findFunction(c, b.TriggerFunc, b.At("triggerFunc"), "(before, after "+b.describeValue()+") bool", 2, 1)
	}
	if b.Watches.Map != "" {
		b.mapper = r.findFunction(c, b.Watches.Map, b.At("map"), "(obj "+b.describeValue()+") ([]ctrl.Key, error)", 1, 2)
	}
}

// findFunction checks how many parameters and results it has. Their types are for the compiler.
func (r *Resolver) findFunction(c *Controller, name string, pos diag.Position, signature string, params, results int) function {
	found, method := c.Package.Funcs[c.Type+"."+name]
	if !method && token.IsIdentifier(name) {
		found = c.Package.Funcs[name]
	}
	switch {
	case found.FuncDecl == nil && len(c.Package.SyntaxErrors) == 0:
		r.diags.Errorf(pos, "%s is neither a method of %s nor a function of its package", name, c.Type).
			Fix("%sadd func (r *%s) %s%s", suggestFunction(c.Package, c.Type, name), c.Type, name, signature)
	case found.FuncDecl != nil && (found.Type.Params.NumFields() != params || found.Type.Results.NumFields() != results):
		r.diags.Errorf(pos, "%s, at %s, has the wrong signature", name, r.diags.Show(c.Package.Fset.Position(found.Pos()))).Fix("make it %s%s", name, signature)
	}
	return function{name, method}
}

func suggestFunction(pkg *declare.Package, receiver, name string) string {
	var names []string
	for known := range maps.Keys(pkg.Funcs) {
		if known = strings.TrimPrefix(known, receiver+"."); token.IsIdentifier(known) {
			names = append(names, known)
		}
	}
	if near := diag.Closest(name, names); near != "" {
		return "did you mean " + near + "? If not, "
	}
	return ""
}

// findProjection looks in the reconciler's package, or for pkg.Func in one of the project that the reconciler's file imports.
func (r *Resolver) findProjection(c *Controller, b *Binding) *projection {
	pos, pkg, name := b.At("project"), c.Package, b.Project
	if qualifier, rest, ok := strings.Cut(name, "."); ok {
		if pkg, name = r.projectPackage(r.importedAs(c.File, qualifier)), rest; pkg == nil {
			r.diags.Errorf(pos, "this file imports no package of the project as %s", qualifier).Fix("import it, or name a function of this package")
			return nil
		}
	}
	signature := name + "(obj " + b.describeObject() + ") (*Small, error), where Small is a struct of yours"
	found, ok := pkg.Funcs[name]
	switch _, isMethod := pkg.Funcs[c.Type+"."+name]; {
	case ok && found.Recv == nil && (pkg == c.Package || token.IsExported(name)):
	case isMethod:
		r.diags.Errorf(pos, "the projection %s is a method, but it must depend on the object alone", name).Fix("make it func %s", signature)
		return nil
	default:
		if len(pkg.SyntaxErrors) == 0 || pkg != c.Package {
			r.diags.Errorf(pos, "package %s has no function %s", pkg.Name, name).Fix("%sadd func %s", suggestFunction(pkg, "", name), signature)
		}
		return nil
	}

	p := &projection{funcPath: pkg.ImportPath, funcName: name}
	if found.Type.Params.NumFields() == 1 && found.Type.Results.NumFields() == 2 && found.Type.TypeParams == nil {
		if pointer, ok := found.Type.Results.List[0].Type.(*ast.StarExpr); ok {
			switch result := pointer.X.(type) {
			case *ast.Ident:
				p.path, p.name = pkg.ImportPath, result.Name
			case *ast.SelectorExpr:
				p.path, p.name = r.importedAs(found.File, types.ExprString(result.X)), result.Sel.Name
			}
		}
	}
	if p.path == "" || p.path != c.Package.ImportPath && !token.IsExported(p.name) {
		r.diags.Errorf(pos, "%s, at %s, has the wrong signature", name, r.diags.Show(pkg.Fset.Position(found.Pos()))).Fix("make it %s", signature)
		return nil
	}
	if b.Role == declare.RoleReconciles {
		p.typ = r.lookUpType(p.path, p.name)
	}
	return p
}

// importedAs returns the path that a file imports under a name, or "".
func (r *Resolver) importedAs(file *ast.File, name string) string {
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		known := path.Base(importPath)
		if spec.Name != nil {
			known = spec.Name.Name
		} else if pkg := r.projectPackage(importPath); pkg != nil {
			known = pkg.Name
		}
		if known == name {
			return importPath
		}
	}
	return ""
}

func (r *Resolver) projectPackage(importPath string) *declare.Package {
	if !project.Within(importPath, r.proj.ImportPath) {
		return nil
	}
	if pkg := declare.ParsePackage(r.proj, path.Join(".", strings.TrimPrefix(importPath, r.proj.ImportPath)), nil); pkg.Name != "" {
		return pkg
	}
	return nil
}

// lookUpType checks a package's declarations against what is loaded anyway. Whatever else they refer to is invalid.
func (r *Resolver) lookUpType(importPath, name string) types.Type {
	scope, err := loaded{r.api}.Import(importPath)
	if pkg := r.projectPackage(importPath); err != nil && pkg != nil {
		config := types.Config{IgnoreFuncBodies: true, Importer: loaded{r.api}, Error: func(error) {}}
		scope, _ = config.Check(importPath, pkg.Fset, pkg.Files, nil) // the errors are the compiler's to report
	}
	if scope != nil {
		if obj, ok := scope.Scope().Lookup(name).(*types.TypeName); ok {
			return obj.Type()
		}
	}
	return nil
}

type loaded struct{ api *model.API }

func (l loaded) Import(importPath string) (*types.Package, error) {
	for _, pkg := range l.api.Program.Packages() {
		if pkg.PkgPath == importPath && pkg.Types != nil {
			return pkg.Types, nil
		}
	}
	return nil, errors.New("not loaded")
}

// lacksObjectMeta reports whether the projection surely has no metadata: it embeds nothing, and has no GetUID of its own.
func (p *projection) lacksObjectMeta() bool {
	if p.typ == nil || load.StructOf(p.typ) == nil {
		return false
	}
	method, _, _ := types.LookupFieldOrMethod(p.typ, true, nil, "GetUID")
	return method == nil && !slices.ContainsFunc(slices.Collect(load.StructOf(p.typ).Fields()), (*types.Var).Embedded)
}
