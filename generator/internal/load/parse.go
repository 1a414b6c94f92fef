package load

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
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
		pkg.Local = len(pkg.GoFiles) > 0 && p.request.Owns(filepath.Dir(pkg.GoFiles[0]))
		files, errs := make([]*ast.File, len(pkg.GoFiles)), make([]error, len(pkg.GoFiles))
		var wg sync.WaitGroup
		for i, name := range pkg.GoFiles {
			wg.Go(func() { files[i], errs[i] = p.parseFile(name, pkg.Local) })
		}
		wg.Wait()

		pkg.Fset, pkg.Syntax = p.Fset, []*ast.File{}
		pkg.byName, pkg.symbols, pkg.methods = map[string]*TypeDecl{}, map[string]Symbol{}, map[string][]*ast.FuncDecl{}
		for i, file := range files {
			if list, ok := errors.AsType[scanner.ErrorList](errs[i]); ok {
				for _, e := range list {
					pkg.SyntaxErrors = append(pkg.SyntaxErrors, diag.Diagnostic{Pos: e.Pos, Message: e.Msg})
				}
			} else if errs[i] != nil {
				pkg.SyntaxErrors = append(pkg.SyntaxErrors, diag.Diagnostic{Pos: diag.Position{Filename: pkg.GoFiles[i]}, Message: errs[i].Error()})
			} else if file != nil {
				pkg.Syntax = append(pkg.Syntax, file)
				p.index(pkg, file)
			}
		}
	})
}

// parseFile returns nil for a dependency's file that cannot matter. Protobuf code is most of k8s.io/api.
func (p *Program) parseFile(name string, local bool) (*ast.File, error) {
	src, ok := p.request.Overlay[name]
	if !ok {
		var err error
		if src, err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	matters := func(text string) bool { return bytes.Contains(src, []byte(text)) }
	if base := filepath.Base(name); !local && strings.Contains(base, "generated") && !strings.Contains(base, "register") &&
		!slices.ContainsFunc([]string{"\ntype ", ") DeepCopy", ") MarshalJSON(", ") MarshalText("}, matters) {
		return nil, nil
	}
	return parser.ParseFile(p.Fset, name, src, parser.ParseComments|parser.SkipObjectResolution)
}

// index records a file's declarations, and gives each marker to a type or to the package.
func (p *Program) index(pkg *Package, file *ast.File) {
	comments := commentCursor{fset: p.Fset, groups: file.Comments}
	pkg.Markers = append(pkg.Markers, MarkersOf(comments.before(file.Name.End())...)...)
	for _, decl := range file.Decls {
		above := comments.before(decl.Pos())
		gen, _ := decl.(*ast.GenDecl)
		switch {
		case gen == nil || gen.Tok != token.TYPE:
			pkg.Markers = append(pkg.Markers, MarkersOf(above...)...)
			pkg.indexSymbols(file, decl)
		case !gen.Lparen.IsValid():
			pkg.indexType(file, gen.Specs[0].(*ast.TypeSpec), gen.Doc, above)
		default:
			pkg.Markers = append(pkg.Markers, MarkersOf(above...)...)
			for _, spec := range gen.Specs {
				spec := spec.(*ast.TypeSpec)
				pkg.indexType(file, spec, spec.Doc, comments.before(spec.Pos()))
				comments.skip(spec.End())
			}
		}
		comments.skip(decl.End())
	}
	pkg.Markers = append(pkg.Markers, MarkersOf(comments.groups...)...)
}

// indexType gives the type the markers of its doc comment and of the block above that, as upstream's tools do.
func (pkg *Package) indexType(file *ast.File, spec *ast.TypeSpec, doc *ast.CommentGroup, above []*ast.CommentGroup) {
	own := 1
	if doc != nil {
		own = 2
	}
	split := max(len(above)-own, 0)
	pkg.Markers = append(pkg.Markers, MarkersOf(above[:split]...)...)
	decl := &TypeDecl{Name: spec.Name.Name, Package: pkg, File: file, Spec: spec, Doc: Lines(doc), Comment: doc}
	for _, m := range MarkersOf(above[split:]...) {
		if m.OfPackage(doc != nil && m.Pos >= doc.Pos()) {
			pkg.Markers = append(pkg.Markers, m)
		} else {
			decl.Markers = append(decl.Markers, m)
		}
	}
	pkg.Decls = append(pkg.Decls, decl)
	if pkg.byName[decl.Name] == nil {
		pkg.byName[decl.Name] = decl
	}
	pkg.symbols[decl.Name] = Symbol{Kind: token.TYPE, Pos: spec.Name.Pos(), file: file}
}

// commentCursor hands out a file's comment groups in order.
type commentCursor struct {
	fset   *token.FileSet
	groups []*ast.CommentGroup
}

func (c *commentCursor) before(pos token.Pos) []*ast.CommentGroup {
	n := 0
	for n < len(c.groups) && c.groups[n].Pos() < pos {
		n++
	}
	taken := c.groups[:n]
	c.groups = c.groups[n:]
	return taken
}

// skip drops the comments inside a node that ends at end, and one that trails it on the same line.
func (c *commentCursor) skip(end token.Pos) {
	c.before(end)
	if len(c.groups) > 0 && c.fset.Position(c.groups[0].Pos()).Line == c.fset.Position(end).Line {
		c.groups = c.groups[1:]
	}
}
