package declare

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Package is the syntax of a folder's Go files, without those that ctrlgen rewrites there.
type Package struct {
	// Dir is relative to the project's root. Name is empty if the folder has no Go files.
	Dir, ImportPath, Name string
	Fset                  *token.FileSet
	// Files leaves out the tests.
	Files []*ast.File
	// Declared holds the names in the package's scope, with those of its tests.
	Declared map[string]diag.Position
	// Funcs holds functions as "Name" and methods as "Type.Name".
	Funcs        map[string]Func
	SyntaxErrors scanner.ErrorList
}

// Func is a function's declaration, with the file whose imports it uses.
type Func struct {
	*ast.FuncDecl
	File *ast.File
}

// ParsePackage reads a folder that may be absent. The files in extra, by base name, are not on the disk yet.
func ParsePackage(proj *project.Project, dir string, extra map[string][]byte) *Package {
	pkg := &Package{Dir: dir, ImportPath: proj.Import(dir), Fset: token.NewFileSet(), Declared: map[string]diag.Position{}, Funcs: map[string]Func{}}
	sources := map[string][]byte{}
	entries, _ := os.ReadDir(proj.Abs(dir)) // the project's scan reports what cannot be read
	for _, entry := range entries {
		if name := entry.Name(); path.Ext(name) == ".go" && name != WiringFile && name != ListFile && name[0] != '.' && name[0] != '_' {
			if content, err := os.ReadFile(proj.Abs(path.Join(dir, name))); err == nil {
				sources[name] = content
			}
		}
	}
	for _, s := range proj.Sources { // it may hold a file that is yet to be written
		if s.Dir() == dir && s.Content != nil && s.Author == project.User {
			sources[path.Base(s.Path)] = s.Content
		}
	}
	maps.Copy(sources, extra)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		file, err := parser.ParseFile(pkg.Fset, proj.Abs(path.Join(dir, name)), sources[name], parser.ParseComments|parser.SkipObjectResolution)
		test := strings.HasSuffix(name, "_test.go")
		if ignored(file) || test && strings.HasSuffix(file.Name.Name, "_test") {
			continue
		}
		pkg.index(file, test)
		if test {
			continue
		}
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			pkg.SyntaxErrors = append(pkg.SyntaxErrors, list[0]) // the others mostly follow from it
		}
		if pkg.Files = append(pkg.Files, file); pkg.Name == "" {
			pkg.Name = file.Name.Name
		}
	}
	return pkg
}

func ignored(file *ast.File) bool {
	return slices.ContainsFunc(file.Comments, func(group *ast.CommentGroup) bool {
		return group.Pos() < file.Package && slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return c.Text == "//go:build ignore" })
	})
}

func (pkg *Package) index(file *ast.File, test bool) {
	declare := func(names ...*ast.Ident) {
		for _, name := range names {
			pkg.Declared[name.Name] = pkg.Fset.Position(name.Pos())
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if decl.Recv == nil {
				declare(decl.Name)
			} else if len(decl.Recv.List) == 1 {
				name = receiverName(decl.Recv.List[0].Type) + "." + name
			}
			if !test {
				pkg.Funcs[name] = Func{decl, file}
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					declare(spec.Name)
				case *ast.ValueSpec:
					declare(spec.Names...)
				}
			}
		}
	}
}

func receiverName(expr ast.Expr) string {
	for n := range ast.Preorder(expr) {
		if id, ok := n.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}

// marker is a comment line that starts with the prefix.
type marker struct {
	// text is the line after the prefix, and column is where that starts.
	text   string
	column int
	pos    diag.Position
}

func (m marker) role() string { return roleOf(m.text) }

// block is the markers of one type. Those that belong to no type have a block with no spec.
type block struct {
	spec    *ast.TypeSpec
	markers []marker
}

// markerBlocks gives each type the markers between it and whatever precedes it.
func markerBlocks(fset *token.FileSet, file *ast.File) []block {
	var blocks []block
	for _, group := range file.Comments {
		found := markersOf(fset, group)
		if len(found) == 0 {
			continue
		}
		if spec := typeBelow(file, group.Pos()); len(blocks) > 0 && blocks[len(blocks)-1].spec == spec {
			blocks[len(blocks)-1].markers = append(blocks[len(blocks)-1].markers, found...)
		} else {
			blocks = append(blocks, block{spec, found})
		}
	}
	return blocks
}

func typeBelow(file *ast.File, pos token.Pos) *ast.TypeSpec {
	i := slices.IndexFunc(file.Decls, func(decl ast.Decl) bool { return decl.End() > pos })
	if i < 0 || pos < file.Package {
		return nil
	}
	if decl, ok := file.Decls[i].(*ast.GenDecl); ok && decl.Tok == token.TYPE {
		if j := slices.IndexFunc(decl.Specs, func(spec ast.Spec) bool { return spec.End() > pos }); j >= 0 && decl.Specs[j].Pos() > pos {
			return decl.Specs[j].(*ast.TypeSpec)
		}
	}
	return nil
}

func markersOf(fset *token.FileSet, group *ast.CommentGroup) []marker {
	var found []marker
	for _, c := range group.List {
		for pos, line := range CommentLines(fset.Position(c.Pos()), c.Text) {
			text, ok := strings.CutPrefix(strings.TrimSpace(line), prefix)
			if ok && !slices.Contains(ofKinds(), roleOf(text)) {
				column := pos.Column + strings.Index(line, prefix) + len(prefix)
				if pos.Line == fset.Position(c.Pos()).Line {
					column += len("//")
				}
				found = append(found, marker{text: text, column: column, pos: pos})
			}
		}
	}
	return found
}

// CommentLines yields the lines of the comment at pos, without its delimiters.
func CommentLines(pos diag.Position, comment string) iter.Seq2[diag.Position, string] {
	text := comment[2:]
	if comment[1] == '*' {
		text = strings.TrimSuffix(text, "*/")
	}
	return func(yield func(diag.Position, string) bool) {
		for line := range strings.Lines(text) {
			if !yield(pos, line) {
				return
			}
			pos.Line, pos.Column = pos.Line+1, 1
		}
	}
}
