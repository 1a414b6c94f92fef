package load

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// needEnum marks what the constants of a type refer to, so that their values are known even if another package has them.
func (p *Program) needEnum(enum *TypeDecl) {
	seen := map[token.Pos]bool{}
	var visit func(pkg *Package, name string)
	visit = func(pkg *Package, name string) {
		p.need(pkg.byName[name])
		symbol := pkg.symbols[name]
		if seen[symbol.Pos] {
			return
		}
		seen[symbol.Pos] = true
		for _, ref := range symbol.references() {
			if _, declared := pkg.symbols[ref.name]; declared && ref.qualifier == "." {
				visit(pkg, ref.name)
				continue
			}
			for _, imported := range p.needPackages(enum, pkg, symbol.file, ref.qualifier) {
				visit(imported, ref.name)
			}
		}
	}
	for _, name := range enum.Package.constantsOf(enum.Name) {
		visit(enum.Package, name)
	}
}

// constantsOf returns the constants that name a type of the package, directly or by way of others.
func (pkg *Package) constantsOf(typeName string) []string {
	namedBy := map[string][]string{}
	for name, symbol := range pkg.symbols {
		for _, ref := range symbol.references() {
			if ref.qualifier == "." {
				namedBy[ref.name] = append(namedBy[ref.name], name)
			}
		}
	}
	found := map[string]bool{}
	for queue := slices.Clone(namedBy[typeName]); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !found[name] {
			found[name] = true
			queue = append(queue, namedBy[name]...)
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// reference is a name in an expression. The qualifier of one that has none is ".".
type reference struct{ qualifier, name string }

// references returns the names in a constant's type and value. Other symbols have none.
func (s Symbol) references() (found []reference) {
	if s.Kind != token.CONST {
		return nil
	}
	collect := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			found = append(found, reference{source.FirstName(n.X), n.Sel.Name})
			return false
		case *ast.Ident:
			found = append(found, reference{".", n.Name})
		}
		return true
	}
	for _, expr := range []ast.Expr{s.typ, s.Value} {
		if expr != nil {
			ast.Inspect(expr, collect)
		}
	}
	return found
}
