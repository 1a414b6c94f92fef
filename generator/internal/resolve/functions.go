package resolve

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

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// describeValue spells what the cache holds, for a message.
func describeValue(b *model.Binding) string {
	switch {
	case b.Projection != nil:
		return "*" + b.Projection.TypeName
	case b.MetadataOnly:
		return "*metav1.PartialObjectMetadata"
	}
	return describeObject(b)
}

func describeObject(b *model.Binding) string {
	if b.Owns.Unstructured {
		return "*unstructured.Unstructured"
	}
	return describeKind(b.Of)
}

func describeKind(kind *model.Kind) string {
	return "*" + path.Base(path.Dir(kind.Package.PkgPath)) + kind.Package.Name + "." + kind.Name
}

func (r *Resolver) findFunctions(c *model.Controller, b *model.Binding) {
	if b.Project != "" {
		b.Projection = r.findProjection(c, b)
	}
	if b.TriggerFunc != "" {
		b.Predicate = r.findFunction(c, b.TriggerFunc, b.At("triggerFunc"), "(before, after "+describeValue(b)+") bool", 2, 1)
	}
	if b.Watches.Map != "" {
		b.Mapper = r.findFunction(c, b.Watches.Map, b.At("map"), "(obj "+describeValue(b)+") ([]ctrl.Key, error)", 1, 2)
	}
}

// findFunction checks how many parameters and results it has. Their types are for the compiler.
func (r *Resolver) findFunction(
	c *model.Controller,
	name string,
	pos diag.Position,
	signature string,
	params, results int,
) model.Function {
	found, method := c.Package.Funcs[c.Type+"."+name]
	if !method && token.IsIdentifier(name) {
		found = c.Package.Funcs[name]
	}
	switch {
	case found.FuncDecl == nil && len(c.Package.SyntaxErrors) == 0:
		r.diags.Errorf(pos, "%s is neither a method of %s nor a function of its package", name, c.Type).
			Fix("%sadd func (r *%s) %s%s", suggestFunction(c.Package, c.Type, name), c.Type, name, signature)
	case found.FuncDecl != nil && (found.Type.Params.NumFields() != params || found.Type.Results.NumFields() != results):
		r.diags.Errorf(pos, "%s, at %s, has the wrong signature", name, r.diags.Show(c.Package.Fset.Position(found.Pos()))).
			Fix("make it %s%s", name, signature)
	}
	return model.Function{Name: name, IsMethod: method}
}

func suggestFunction(pkg *source.Package, receiver, name string) string {
	var names []string
	for known := range maps.Keys(pkg.Funcs) {
		known = strings.TrimPrefix(known, receiver+".")
		if token.IsIdentifier(known) {
			names = append(names, known)
		}
	}
	if near := diag.Closest(name, names); near != "" {
		return "did you mean " + near + "? If not, "
	}
	return ""
}

// findProjection looks in the reconciler's package, or for pkg.Func in one of the project that the reconciler's file imports.
func (r *Resolver) findProjection(c *model.Controller, b *model.Binding) *model.Projection {
	pos, pkg, name := b.At("project"), c.Package, b.Project
	if qualifier, rest, ok := strings.Cut(name, "."); ok {
		pkg, name = r.projectPackage(r.importedAs(c.File, qualifier)), rest
		if pkg == nil {
			r.diags.Errorf(pos, "this file imports no package of the project as %s", qualifier).
				Fix("import it, or name a function of this package")
			return nil
		}
	}
	signature := name + "(obj " + describeObject(b) + ") (*Small, error), where Small is a struct of yours"
	found, ok := pkg.Funcs[name]
	switch _, isMethod := pkg.Funcs[c.Type+"."+name]; {
	case ok && found.Recv == nil && (pkg == c.Package || token.IsExported(name)):
	case isMethod:
		r.diags.Errorf(pos, "the projection %s is a method, but it must depend on the object alone", name).
			Fix("make it func %s", signature)
		return nil
	default:
		if len(pkg.SyntaxErrors) == 0 || pkg != c.Package {
			r.diags.Errorf(pos, "package %s has no function %s", pkg.Name, name).
				Fix("%sadd func %s", suggestFunction(pkg, "", name), signature)
		}
		return nil
	}

	p := &model.Projection{FuncPackage: pkg.ImportPath, FuncName: name}
	if found.Type.Params.NumFields() == 1 && found.Type.Results.NumFields() == 2 && found.Type.TypeParams == nil {
		if pointer, ok := found.Type.Results.List[0].Type.(*ast.StarExpr); ok {
			switch result := pointer.X.(type) {
			case *ast.Ident:
				p.TypePackage, p.TypeName = pkg.ImportPath, result.Name
			case *ast.SelectorExpr:
				p.TypePackage, p.TypeName = r.importedAs(found.File, types.ExprString(result.X)), result.Sel.Name
			}
		}
	}
	if p.TypePackage == "" || p.TypePackage != c.Package.ImportPath && !token.IsExported(p.TypeName) {
		r.diags.Errorf(pos, "%s, at %s, has the wrong signature", name, r.diags.Show(pkg.Fset.Position(found.Pos()))).
			Fix("make it %s", signature)
		return nil
	}
	if b.Role == marker.RoleReconciles {
		p.Type = r.lookUpType(p.TypePackage, p.TypeName)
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

func (r *Resolver) projectPackage(importPath string) *source.Package {
	if !project.Within(importPath, r.proj.ImportPath) {
		return nil
	}
	if pkg := r.tree.Package(path.Join(".", strings.TrimPrefix(importPath, r.proj.ImportPath))); pkg.Name != "" {
		return pkg
	}
	return nil
}

// lookUpType checks a package's declarations against what is loaded anyway. Whatever else they refer to is invalid.
func (r *Resolver) lookUpType(importPath, name string) types.Type {
	scope, err := loaded{r.api}.Import(importPath)
	if pkg := r.projectPackage(importPath); err != nil && pkg != nil {
		config := types.Config{IgnoreFuncBodies: true, Importer: loaded{r.api}, Error: func(error) {}}
		var files []*ast.File
		for _, file := range pkg.Files {
			files = append(files, file.AST)
		}
		scope, _ = config.Check(importPath, pkg.Fset, files, nil) // the errors are the compiler's to report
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
func lacksObjectMeta(p *model.Projection) bool {
	if p.Type == nil || load.StructOf(p.Type) == nil {
		return false
	}
	method, _, _ := types.LookupFieldOrMethod(p.Type, true, nil, "GetUID")
	return method == nil && !slices.ContainsFunc(slices.Collect(load.StructOf(p.Type).Fields()), (*types.Var).Embedded)
}
