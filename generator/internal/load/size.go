package load

import (
	"go/ast"

	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// MostFields limits the fields of a type, with those of the types that it holds. A few types that each hold the next
// twice would pass any limit, and go/types, like the compiler, visits every field that is held by value.
const MostFields = 100_000

// sizer counts the fields that types hold by value, from their syntax. A count stops once it is above MostFields.
type sizer struct {
	program *Program
	sizes   map[*TypeDecl]int
	open    map[*TypeDecl]bool
	// first is the innermost type that is too large.
	first *TypeDecl
}

// oversized returns a needed type that has more than MostFields, or nil.
func (p *Program) oversized() *TypeDecl {
	s := sizer{program: p, sizes: map[*TypeDecl]int{}, open: map[*TypeDecl]bool{}}
	for _, pkg := range p.Packages() {
		for _, decl := range pkg.Decls {
			if decl.needed && s.first == nil {
				s.ofDecl(decl, nil)
			}
		}
	}
	return s.first
}

// ofDecl takes the sizes of a generic type's arguments.
func (s *sizer) ofDecl(decl *TypeDecl, args []int) int {
	if decl == nil || s.open[decl] { // go/types reports the cycle
		return 0
	}
	if size, known := s.sizes[decl]; known && len(args) == 0 {
		return size
	}
	params := map[string]int{}
	if decl.Spec.TypeParams != nil {
		for _, group := range decl.Spec.TypeParams.List {
			for _, name := range group.Names {
				if i := len(params); i < len(args) {
					params[name.Name] = args[i]
				}
			}
		}
	}
	s.open[decl] = true
	size := s.of(decl.Spec.Type, decl, params)
	s.open[decl] = false
	if len(args) == 0 {
		s.sizes[decl] = size
		if size > MostFields && s.first == nil {
			s.first = decl
		}
	}
	return size
}

func (s *sizer) of(expr ast.Expr, in *TypeDecl, params map[string]int) int {
	var arguments []ast.Expr
	switch e := ast.Unparen(expr).(type) {
	case *ast.StructType:
		size := 0
		for _, field := range e.Fields.List {
			size += max(len(field.Names), 1) * (1 + s.of(field.Type, in, params))
			if size > MostFields {
				return MostFields + 1
			}
		}
		return size
	case *ast.ArrayType:
		if e.Len == nil {
			return 0
		}
		return s.of(e.Elt, in, params)
	case *ast.Ident:
		if size, isParam := params[e.Name]; isParam {
			return size
		}
	case *ast.IndexExpr:
		expr, arguments = e.X, []ast.Expr{e.Index}
	case *ast.IndexListExpr:
		expr, arguments = e.X, e.Indices
	}
	var args []int
	for _, argument := range arguments {
		args = append(args, s.of(argument, in, params))
	}
	return s.ofDecl(s.named(ast.Unparen(expr), in), args)
}

// named returns the declaration that an expression names, or nil.
func (s *sizer) named(expr ast.Expr, in *TypeDecl) *TypeDecl {
	qualifier, name := ".", ""
	switch e := expr.(type) {
	case *ast.SelectorExpr:
		qualifier, name = source.FirstName(e.X), e.Sel.Name
	case *ast.Ident:
		name = e.Name
		if own := in.Package.byName[name]; own != nil || !e.IsExported() {
			return own
		}
	default:
		return nil
	}
	imported, _ := s.program.imported(in.Package, in.File.AST, qualifier)
	for _, pkg := range imported {
		if decl := pkg.byName[name]; decl != nil {
			return decl
		}
	}
	return nil
}
