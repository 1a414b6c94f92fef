package load

import (
	"go/ast"
	"go/token"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

func (p *Program) parseAll(pkgs []*Package) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, pkg := range pkgs {
		group.Go(func() error { p.parse(pkg); return nil })
	}
	_ = group.Wait() // errors are kept in the packages
}

func (p *Program) parse(pkg *Package) {
	pkg.parseOnce.Do(func() {
		pkg.Local = len(pkg.GoFiles) > 0 && p.request.Project.Owns(filepath.Dir(pkg.GoFiles[0]))
		files, errs := make([]*source.Syntax, len(pkg.GoFiles)), make([]error, len(pkg.GoFiles))
		var wg sync.WaitGroup
		for i, name := range pkg.GoFiles {
			wg.Go(func() { files[i], errs[i] = p.parseFile(name, pkg.Local) })
		}
		wg.Wait()

		pkg.Fset, pkg.Syntax = p.Fset, []*ast.File{}
		pkg.byName, pkg.symbols, pkg.methods = map[string]*TypeDecl{}, map[string]Symbol{}, map[string][]*ast.FuncDecl{}
		for i, file := range files {
			switch {
			case errs[i] != nil:
				pos := diag.Position{Filename: pkg.GoFiles[i]}
				pkg.SyntaxErrors = append(pkg.SyntaxErrors, diag.Diagnostic{Pos: pos, Message: errs[i].Error()})
			case file == nil:
			case len(file.Errors) > 0:
				pkg.SyntaxErrors = append(pkg.SyntaxErrors, file.Errors...)
			default:
				pkg.index(file)
			}
		}
	})
}

// parseFile returns nil for a dependency's file that cannot matter. Protobuf code is most of k8s.io/api.
func (p *Program) parseFile(name string, local bool) (*source.Syntax, error) {
	file, err := p.request.Source.Open(name)
	if err != nil {
		return nil, err
	}
	base := filepath.Base(name)
	generated := !local && strings.Contains(base, "generated") && !strings.Contains(base, "register")
	if generated && !slices.ContainsFunc([]string{"\ntype ", ") DeepCopy", ") MarshalJSON(", ") MarshalText("}, file.Mentions) {
		return nil, nil
	}
	return file.Syntax(), nil
}

// index records a file's declarations and markers.
func (pkg *Package) index(file *source.Syntax) {
	pkg.Syntax = append(pkg.Syntax, file.AST)
	pkg.Markers = append(pkg.Markers, file.PackageMarkers...)
	for _, decl := range file.AST.Decls {
		gen, ok := decl.(*ast.GenDecl)
		if !ok || gen.Tok != token.TYPE {
			pkg.indexSymbols(file.AST, decl)
			continue
		}
		for _, spec := range gen.Specs {
			spec := spec.(*ast.TypeSpec)
			doc := gen.Doc
			if gen.Lparen.IsValid() {
				doc = spec.Doc
			}
			pkg.indexType(file, spec, doc)
		}
	}
}

func (pkg *Package) indexType(file *source.Syntax, spec *ast.TypeSpec, doc *ast.CommentGroup) {
	decl := &TypeDecl{
		Name: spec.Name.Name, Package: pkg, File: file, Spec: spec,
		Doc: Lines(doc), Comment: doc, Markers: file.TypeMarkers(spec),
	}
	pkg.Decls = append(pkg.Decls, decl)
	if pkg.byName[decl.Name] == nil {
		pkg.byName[decl.Name] = decl
	}
	pkg.symbols[decl.Name] = Symbol{Kind: token.TYPE, Pos: spec.Name.Pos(), file: file.AST}
}

// Lines returns a comment's text, line by line.
func Lines(doc *ast.CommentGroup) []string {
	if text := strings.TrimRight(doc.Text(), "\n"); text != "" {
		return strings.Split(text, "\n")
	}
	return nil
}

// namedByTypes returns the packages that the types of pkgs refer to. Parsed side by side, they are ready sooner than
// if each waited until a type needs it.
func (p *Program) namedByTypes(pkgs []*Package) []*Package {
	named := map[*Package]bool{}
	for _, pkg := range pkgs {
		for _, decl := range pkg.Decls {
			ast.Inspect(decl.Spec, func(n ast.Node) bool {
				if selector, ok := n.(*ast.SelectorExpr); ok {
					imported, _ := p.imported(pkg, decl.File.AST, source.FirstName(selector.X))
					for _, other := range imported {
						named[other] = true
					}
				}
				_, isFunc := n.(*ast.FuncType)
				return !isFunc
			})
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(named)), func(pkg *Package) bool { return len(pkg.GoFiles) == 0 })
}
