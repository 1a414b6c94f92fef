package source

import (
	"go/ast"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Package is the syntax of a folder's Go files, without the wiring that ctrlgen rewrites there.
type Package struct {
	// Dir is relative to the project's root. Name is empty if the folder has no Go files.
	Dir, ImportPath, Name string
	Fset                  *token.FileSet
	// Files are those of any build, without the tests.
	Files []*Syntax
	// Declared holds the names that generated code must avoid: those in the package's scope, in any build and in its tests.
	Declared map[string]diag.Position
	// Funcs holds functions as "Name" and methods as "Type.Name".
	Funcs map[string]Func
	// SyntaxErrors has the first error of each file. The others mostly follow from it.
	SyntaxErrors []diag.Diagnostic
}

// Func is a function's declaration, with the file whose imports it uses.
type Func struct {
	*ast.FuncDecl
	File *ast.File
}

// Package returns the package in a folder of the project, which may be absent.
func (t *Tree) Package(dir string) *Package {
	pkg := &Package{
		Dir: dir, ImportPath: t.project.Import(dir), Fset: t.Fset,
		Declared: map[string]diag.Position{}, Funcs: map[string]Func{},
	}
	for _, file := range t.files {
		if file.Dir() != dir || project.IsWiringName(file.Path) {
			continue
		}
		syntax := file.Syntax()
		pkg.declare(syntax.AST)
		if pkg.Name == "" {
			pkg.Name = syntax.AST.Name.Name
		}
		pkg.add(syntax)
	}
	for _, name := range t.tests[dir] {
		// A test that cannot be read declares nothing that is in the way.
		test, err := t.Open(t.project.Abs(name))
		if err == nil && test.Build() != Ignored && !strings.HasSuffix(test.Syntax().AST.Name.Name, "_test") {
			pkg.declare(test.Syntax().AST)
		}
	}
	return pkg
}

// HoldsPackage reports whether there is a package in a folder, which may lie anywhere in the module.
func (t *Tree) HoldsPackage(dir string) bool {
	entries, _ := os.ReadDir(t.project.Abs(dir)) // an absent folder holds none
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if path.Ext(entry.Name()) != ".go" || strings.HasSuffix(entry.Name(), "_test.go") {
			return false
		}
		file, err := t.Open(t.project.Abs(path.Join(dir, entry.Name())))
		return err == nil && file.Build() != Ignored
	})
}

// Declares reports whether a name is in the package's scope.
func (pkg *Package) Declares(name string) bool {
	_, ok := pkg.Declared[name]
	return ok
}

func (pkg *Package) add(file *Syntax) {
	pkg.Files = append(pkg.Files, file)
	if len(file.Errors) > 0 {
		pkg.SyntaxErrors = append(pkg.SyntaxErrors, file.Errors[0])
	}
	for _, decl := range file.AST.Decls {
		decl, ok := decl.(*ast.FuncDecl)
		switch {
		case !ok:
		case decl.Recv == nil:
			pkg.Funcs[decl.Name.Name] = Func{decl, file.AST}
		case len(decl.Recv.List) == 1:
			pkg.Funcs[FirstName(decl.Recv.List[0].Type)+"."+decl.Name.Name] = Func{decl, file.AST}
		}
	}
}

func (pkg *Package) declare(file *ast.File) {
	var names []*ast.Ident
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				names = append(names, decl.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name)
				case *ast.ValueSpec:
					names = append(names, spec.Names...)
				}
			}
		}
	}
	for _, name := range names {
		pkg.Declared[name.Name] = pkg.Fset.Position(name.Pos())
	}
}

// FirstName returns the first identifier in an expression, such as the T of a receiver *T[P].
func FirstName(expr ast.Expr) string {
	for node := range ast.Preorder(expr) {
		if id, ok := node.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}
