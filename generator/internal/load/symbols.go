package load

import (
	"go/ast"
	"go/token"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Symbol is a package-level declaration, known by its syntax alone.
type Symbol struct {
	// Kind is token.VAR, CONST, FUNC or TYPE.
	Kind token.Token
	Pos  token.Pos
	// Value is a variable's or a constant's initial value, if it has one.
	Value ast.Expr
	// Func is a function's signature.
	Func *ast.FuncType

	file *ast.File
	// typ is the type that a variable or a constant is declared with, or nil.
	typ ast.Expr
}

// Symbol looks up a name in the package's scope.
func (pkg *Package) Symbol(name string) (Symbol, bool) {
	s, ok := pkg.symbols[name]
	return s, ok
}

func (pkg *Package) indexSymbols(file *ast.File, decl ast.Decl) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		name := decl.Name.Name
		if decl.Recv == nil {
			pkg.symbols[name] = Symbol{Kind: token.FUNC, Pos: decl.Name.Pos(), Func: decl.Type, file: file}
		} else if len(decl.Recv.List) == 1 {
			receiver := source.FirstName(decl.Recv.List[0].Type)
			pkg.methods[receiver] = append(pkg.methods[receiver], decl)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok {
				for i, name := range spec.Names {
					s := Symbol{Kind: decl.Tok, Pos: name.Pos(), file: file, typ: spec.Type}
					if len(spec.Values) == len(spec.Names) {
						s.Value = spec.Values[i]
					}
					pkg.symbols[name.Name] = s
				}
			}
		}
	}
}

// shapesData reports whether a method changes how its type is copied or stored. No other method is type-checked.
func shapesData(method string) bool {
	switch method {
	case "MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText":
		return true
	}
	return strings.HasPrefix(method, "DeepCopy")
}

// StringField evaluates a field of the struct literal that a package-level variable is set to.
// It follows other variables and constants, also into imported packages.
func (p *Program) StringField(pkg *Package, variable, field string) (value string, pos token.Pos, ok bool) {
	s := pkg.symbols[variable]
	pkg, file, expr := p.follow(pkg, s.file, s.Value, 0)
	if literal, isLiteral := expr.(*ast.CompositeLit); isLiteral {
		for _, element := range literal.Elts {
			if pair, isPair := element.(*ast.KeyValueExpr); isPair && source.FirstName(pair.Key) == field {
				value, ok = p.evalString(pkg, file, pair.Value, 0)
				return value, pair.Value.Pos(), ok
			}
		}
	}
	return "", token.NoPos, false
}

// maxIndirections ends the evaluation of declarations that refer to each other.
const maxIndirections = 16

func (p *Program) evalString(pkg *Package, file *ast.File, expr ast.Expr, depth int) (string, bool) {
	switch pkg, file, expr := p.follow(pkg, file, expr, depth); expr := expr.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(expr.Value)
		return text, err == nil
	case *ast.BinaryExpr:
		left, ok := p.evalString(pkg, file, expr.X, depth+1)
		right, ok2 := p.evalString(pkg, file, expr.Y, depth+1)
		return left + right, ok && ok2
	}
	return "", false
}

// follow replaces a name by the expression that it was declared with.
func (p *Program) follow(pkg *Package, file *ast.File, expr ast.Expr, depth int) (*Package, *ast.File, ast.Expr) {
	for ; depth < maxIndirections; depth++ {
		var name string
		switch e := ast.Unparen(expr).(type) {
		case *ast.Ident:
			name = e.Name
		case *ast.SelectorExpr:
			imported, _ := p.imported(pkg, file, source.FirstName(e.X))
			if len(imported) == 0 {
				return pkg, file, nil
			}
			pkg, name = imported[0], e.Sel.Name
			p.parse(pkg)
		default:
			return pkg, file, e
		}
		file, expr = pkg.symbols[name].file, pkg.symbols[name].Value
	}
	return pkg, file, nil
}
