package source

import (
	"go/ast"
	"go/token"
	"strconv"
)

// Symbol is an exported name of a package. Package is the name that an import of it has by default.
type Symbol struct{ ImportPath, Package, Name string }

// ImportName returns the name by which the file refers to a package that is called pkgName, or "" if it has none.
func (s *Syntax) ImportName(importPath, pkgName string) string {
	for _, spec := range s.AST.Imports {
		switch imported, _ := strconv.Unquote(spec.Path.Value); {
		case imported != importPath:
		case spec.Name == nil:
			return pkgName
		case spec.Name.Name != "_":
			return spec.Name.Name
		}
	}
	return ""
}

// FirstUse returns where the file first refers to a symbol of another package, or no position. It goes by syntax alone.
func (f *File) FirstUse(symbol Symbol) token.Pos {
	if !f.Mentions(symbol.ImportPath) || !f.Mentions(symbol.Name) {
		return token.NoPos
	}
	qualifier := f.Syntax().ImportName(symbol.ImportPath, symbol.Package)
	for node := range ast.Preorder(f.Syntax().AST) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			if pkg, ok := node.X.(*ast.Ident); ok && pkg.Name == qualifier && node.Sel.Name == symbol.Name {
				return node.Pos()
			}
		case *ast.Ident:
			if qualifier == "." && node.Name == symbol.Name {
				return node.Pos()
			}
		}
	}
	return token.NoPos
}

// Identifiers returns every name that the file declares or uses.
func (s *Syntax) Identifiers() map[string]bool {
	names := map[string]bool{}
	for node := range ast.Preorder(s.AST) {
		if id, ok := node.(*ast.Ident); ok {
			names[id.Name] = true
		}
	}
	return names
}
