package load

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// need marks a declaration, and those that it refers to, for type-checking.
func (p *Program) need(decl *TypeDecl) {
	if decl == nil || decl.needed {
		return
	}
	decl.needed = true
	pkg := decl.Package
	// The insides of a dependency's type are of no interest if it copies itself. This keeps out math/big and the like.
	opaque := !pkg.Local && decl.Method("DeepCopyInto") != nil

	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncType:
			return false
		case *ast.StructType:
			p.indexFields(decl, n.Fields)
		case *ast.Field:
			if !opaque || len(n.Names) == 0 || slices.ContainsFunc(n.Names, (*ast.Ident).IsExported) {
				ast.Inspect(n.Type, visit)
			}
			return false
		case *ast.SelectorExpr:
			p.needImported(decl, source.FirstName(n.X), n.Sel.Name)
			return false
		case *ast.Ident:
			if local := pkg.byName[n.Name]; local != nil {
				p.need(local)
			} else if n.IsExported() {
				p.needImported(decl, ".", n.Name)
			}
		}
		return true
	}
	ast.Inspect(decl.Spec, visit)
	if decl.Markers.On("k8s:enum") {
		p.needEnum(decl)
	}
}

func (p *Program) indexFields(decl *TypeDecl, list *ast.FieldList) {
	for _, field := range list.List {
		syntax := fieldSyntax{Field: field, decl: decl}
		for _, name := range field.Names {
			p.fields[name.Pos()] = syntax
		}
		if len(field.Names) == 0 {
			p.fields[embeddedName(field.Type).Pos()] = syntax
		}
	}
}

func embeddedName(expr ast.Expr) ast.Expr {
	switch e := expr.(type) {
	case *ast.StarExpr:
		return embeddedName(e.X)
	case *ast.IndexExpr:
		return embeddedName(e.X)
	case *ast.IndexListExpr:
		return embeddedName(e.X)
	case *ast.SelectorExpr:
		return e.Sel
	}
	return expr
}

func (p *Program) needImported(from *TypeDecl, qualifier, name string) {
	for _, pkg := range p.needPackages(from, from.Package, from.File.AST, qualifier) {
		p.need(pkg.byName[name])
	}
}

// needPackages parses the packages that a file of pkg imports under a name, and has them checked before pkg.
// Those that cannot be loaded are missing for the type that asks.
func (p *Program) needPackages(asker *TypeDecl, pkg *Package, file *ast.File, qualifier string) (loaded []*Package) {
	imported, pos := p.imported(pkg, file, qualifier)
	for _, other := range imported {
		if len(other.GoFiles) == 0 {
			if other.ID != "unsafe" {
				asker.Missing = append(asker.Missing, p.miss(other.Package, pos))
			}
			continue
		}
		p.parse(other)
		if !slices.Contains(pkg.needs, other) {
			pkg.needs = append(pkg.needs, other)
		}
		loaded = append(loaded, other)
	}
	return loaded
}

// imported returns the packages that a file imports under a name, of which only "." can have several.
func (p *Program) imported(pkg *Package, file *ast.File, qualifier string) (found []*Package, pos token.Pos) {
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		raw := pkg.Imports()[importPath]
		if raw == nil {
			continue
		}
		name := raw.Name
		if spec.Name != nil {
			name = spec.Name.Name
		} else if name == "" {
			name = path.Base(importPath)
		}
		if name == qualifier {
			found, pos = append(found, p.pkg(raw)), spec.Path.Pos()
		}
	}
	return found, pos
}

// check type-checks the needed declarations of a package, after those of the packages that they refer to.
func (p *Program) check(pkg *Package) {
	if pkg.checked {
		return
	}
	pkg.checked = true
	for _, dep := range pkg.needs {
		p.check(dep)
	}

	files := make([]*ast.File, len(pkg.Syntax))
	for i, file := range pkg.Syntax {
		files[i] = pkg.neededPart(file)
	}
	config := types.Config{
		IgnoreFuncBodies:         true,
		DisableUnusedImportCheck: true,
		FakeImportC:              true,
		Sizes:                    pkg.TypesSizes,
		Importer: importer(func(importPath string) (*types.Package, error) {
			raw := pkg.Imports()[importPath]
			switch {
			case importPath == "unsafe":
				return types.Unsafe, nil
			case raw == nil || len(raw.GoFiles) == 0:
				return nil, errors.New("not found")
			case raw.Types != nil:
				return raw.Types, nil
			}
			// No needed declaration refers to it, so it may as well be empty.
			empty := types.NewPackage(raw.PkgPath, raw.Name)
			empty.MarkComplete()
			return empty, nil
		}),
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); ok && pkg.Local && !strings.HasPrefix(e.Msg, "\t") {
				pkg.noteError(e)
			}
		},
	}
	pkg.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{},
		Defs:  map[*ast.Ident]types.Object{},
		Uses:  map[*ast.Ident]types.Object{},
	}
	pkg.Types, _ = config.Check(pkg.PkgPath, p.Fset, files, pkg.TypesInfo) // errors went to config.Error
	for _, decl := range pkg.Decls {
		if obj, ok := pkg.TypesInfo.Defs[decl.Spec.Name].(*types.TypeName); ok && obj.Type() != nil {
			decl.Obj, p.decls[obj] = obj, decl
		}
	}
}

// neededPart returns a copy of the file with its imports, constants, needed types and their methods.
func (pkg *Package) neededPart(file *ast.File) *ast.File {
	part := *file
	part.Decls = nil
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv != nil && len(decl.Recv.List) == 1 && shapesData(decl.Name.Name) {
				if receiver := pkg.byName[source.FirstName(decl.Recv.List[0].Type)]; receiver != nil && receiver.needed {
					part.Decls = append(part.Decls, decl)
				}
			}
		case *ast.GenDecl:
			kept := *decl
			if decl.Tok == token.TYPE {
				kept.Specs = slices.DeleteFunc(slices.Clone(decl.Specs), func(spec ast.Spec) bool {
					return !pkg.byName[spec.(*ast.TypeSpec).Name.Name].needed
				})
			}
			if decl.Tok != token.VAR && len(kept.Specs) > 0 {
				part.Decls = append(part.Decls, &kept)
			}
		}
	}
	return &part
}

// noteError keeps an error if it lies in a type declaration, outside the function types that need never follows.
func (pkg *Package) noteError(e types.Error) {
	inside := func(n ast.Node) bool { return n.Pos() <= e.Pos && e.Pos < n.End() }
	for _, decl := range pkg.Decls {
		if !inside(decl.Spec) {
			continue
		}
		for n := range ast.Preorder(decl.Spec) {
			if _, isFunc := n.(*ast.FuncType); isFunc && inside(n) {
				return
			}
		}
		decl.Errors = append(decl.Errors, e)
	}
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }
