package source

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// File is a Go file. What is derived from its content is computed when it is first needed, and then kept.
type File struct {
	project.File
	// Name is absolute.
	Name    string
	Content []byte

	build  func() Build
	syntax func() *Syntax
	isAPI  func() bool
}

func (r *Reader) newFile(name string, content []byte, author project.Author) *File {
	f := &File{File: project.File{Path: r.project.Rel(name), Author: author}, Name: name, Content: content}
	f.build = sync.OnceValue(func() Build { return r.buildOf(f) })
	f.syntax = sync.OnceValue(func() *Syntax { return r.parse(f) })
	f.isAPI = sync.OnceValue(f.hasAPIMarker)
	return f
}

// Build says whether the go command builds the file.
func (f *File) Build() Build { return f.build() }

// Syntax parses the file.
func (f *File) Syntax() *Syntax { return f.syntax() }

// IsAPI reports whether the file has a marker that makes its package an input.
func (f *File) IsAPI() bool { return f.isAPI() }

// Mentions reports whether a text is anywhere in the file. It spares the parsing of files that cannot matter.
func (f *File) Mentions(text string) bool { return bytes.Contains(f.Content, []byte(text)) }

var (
	anyMarker = regexp.MustCompile(`^(?://|/\*)?\s*\+[a-zA-Z]`)
	apiMarker = regexp.MustCompile(
		`^(?://|/\*)?\s*\+(genclient|groupName|kubebuilder:(object|resource|subresource)|k8s:deepcopy-gen|ctrlgen:controller)`,
	)
)

// MayHoldMarkers reports whether a line of the file looks like a marker. It does not parse the file.
func (f *File) MayHoldMarkers() bool { return f.hasLine(anyMarker) }

// HasMarker reports whether the file has a marker of that name, or of one below it.
func (f *File) HasMarker(name string) bool {
	return f.Mentions("+"+name) && slices.ContainsFunc(f.Syntax().Comments, func(c Comment) bool { return len(c.Markers.Under(name)) > 0 })
}

func (f *File) hasLine(pattern *regexp.Regexp) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(f.Content, []byte("\ufeff"))) {
		if bytes.IndexByte(line, '+') >= 0 && pattern.Match(bytes.TrimSpace(line)) {
			return true
		}
	}
	return false
}

func (f *File) hasAPIMarker() bool {
	if f.Author != project.User && !f.IsTypes() || !f.hasLine(apiMarker) {
		return false
	}
	if len(f.Syntax().Errors) > 0 {
		return true // the parser may have stopped before the marker
	}
	return slices.ContainsFunc(f.Syntax().Comments, func(c Comment) bool {
		return slices.ContainsFunc(c.Markers, func(m marker.Marker) bool { return apiMarker.MatchString(m.Text) })
	})
}

// Syntax is a parsed file, with its markers.
type Syntax struct {
	// AST is what could be parsed. Errors make it unreliable.
	AST    *ast.File
	Errors []diag.Diagnostic
	// Comments are those that hold markers, in source order.
	Comments []Comment
	// PackageMarkers describe the file's package.
	PackageMarkers marker.List

	typeMarkers  map[*ast.TypeSpec]marker.List
	fieldMarkers map[*ast.Field]marker.List
}

func (r *Reader) parse(f *File) *Syntax {
	file, err := parser.ParseFile(r.Fset, f.Name, f.Content, parser.ParseComments|parser.SkipObjectResolution)
	s := &Syntax{AST: file}
	list, _ := errors.AsType[scanner.ErrorList](err) // the parser has no other error for source in memory
	for _, e := range list {
		s.Errors = append(s.Errors, diag.Diagnostic{Pos: e.Pos, Message: e.Msg})
	}
	s.attachMarkers(r.Fset)
	return s
}

// TypeMarkers returns the markers that describe a type of the file.
func (s *Syntax) TypeMarkers(spec *ast.TypeSpec) marker.List { return s.typeMarkers[spec] }

// FieldMarkers returns the markers that describe a field of the file.
func (s *Syntax) FieldMarkers(field *ast.Field) marker.List { return s.fieldMarkers[field] }

// Types returns the file's type declarations, but for those inside functions.
func (s *Syntax) Types() []*ast.TypeSpec {
	var specs []*ast.TypeSpec
	for _, decl := range s.AST.Decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.TYPE {
			for _, spec := range gen.Specs {
				specs = append(specs, spec.(*ast.TypeSpec))
			}
		}
	}
	return specs
}

// InDeclaration reports whether a position lies in a declaration, or in the doc comment of one.
func (s *Syntax) InDeclaration(pos token.Pos) bool {
	return slices.ContainsFunc(s.AST.Decls, func(decl ast.Decl) bool {
		var doc *ast.CommentGroup
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			doc = decl.Doc
		case *ast.GenDecl:
			doc = decl.Doc
		}
		start := decl.Pos()
		if doc != nil {
			start = doc.Pos()
		}
		return start <= pos && pos < decl.End()
	})
}

// Imports returns the paths that the file imports.
func (s *Syntax) Imports() []string { return importPaths(s.AST) }

// ImportsOf returns the paths that ctrlgen's own Go text imports, without parsing the rest of it.
func ImportsOf(content []byte) []string {
	const mode = parser.ImportsOnly | parser.SkipObjectResolution
	file, _ := parser.ParseFile(token.NewFileSet(), "", content, mode) // the compiler reports syntax errors
	return importPaths(file)
}

func importPaths(file *ast.File) []string {
	var paths []string
	for _, spec := range file.Imports {
		if importPath, err := strconv.Unquote(spec.Path.Value); err == nil {
			paths = append(paths, importPath)
		}
	}
	return paths
}
