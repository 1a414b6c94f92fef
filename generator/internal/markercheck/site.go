package markercheck

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// site is where a comment stands. At most one of spec, field and outside is set.
type site struct {
	spec  *ast.TypeSpec
	field *ast.Field
	// outside is true between the file's declarations.
	outside bool
	inDoc   bool

	// where completes "has no effect".
	where string
	// trails names what the comment follows on its line, and below what it is too far above. Either is a place of the sort meant.
	trails, below string
	meant         marker.Target
}

func (s site) fits(entry *marker.Entry, m load.Marker) bool {
	switch {
	case entry.Targets.Has(marker.Anywhere):
		return true
	case s.field != nil:
		return entry.Targets.Has(marker.Field)
	case s.spec != nil:
		return entry.Targets.Has(onType) || m.OfPackage(s.inDoc)
	}
	return s.outside && entry.Targets.Has(marker.Package)
}

const onType = marker.Type | marker.Kind | marker.Reconciler

func (s site) storedField() bool {
	return s.field != nil && s.field.Tag != nil && strings.Contains(s.field.Tag.Value, "json:")
}

// sites knows what each comment of a file describes.
type sites struct {
	fset     *token.FileSet
	file     *ast.File
	attached map[*ast.CommentGroup]site
	// holders are the types and fields, in source order.
	holders []holder
}

type holder struct {
	ast.Node
	name   string
	target marker.Target
	// after is the end of what precedes it.
	after token.Pos
}

func newSites(fset *token.FileSet, file *ast.File) *sites {
	s := &sites{fset: fset, file: file, attached: map[*ast.CommentGroup]site{}}
	after := file.Name.End()
	for _, decl := range file.Decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.TYPE {
			s.addTypes(gen, after)
		}
		after = decl.End()
	}
	for n := range ast.Preorder(file) {
		if st, ok := n.(*ast.StructType); ok {
			after := st.Fields.Opening
			for _, field := range st.Fields.List {
				name := types.ExprString(field.Type)
				if len(field.Names) > 0 {
					name = field.Names[0].Name
				}
				s.add(holder{field, "the field " + name, marker.Field, after}, field.Doc, site{field: field})
				after = field.End()
			}
		}
	}
	slices.SortFunc(s.holders, func(a, b holder) int { return int(a.Pos() - b.Pos()) })
	return s
}

func (s *sites) addTypes(gen *ast.GenDecl, after token.Pos) {
	for i, spec := range gen.Specs {
		spec := spec.(*ast.TypeSpec)
		h, doc := holder{gen, "the type " + spec.Name.Name, onType, after}, gen.Doc
		if gen.Lparen.IsValid() {
			if h.Node, h.after, doc = spec, gen.Lparen, spec.Doc; i > 0 {
				h.after = gen.Specs[i-1].End()
			}
		}
		s.add(h, doc, site{spec: spec})
	}
}

func (s *sites) add(h holder, doc *ast.CommentGroup, at site) {
	s.holders = append(s.holders, h)
	for _, group := range load.Above(s.fset, s.file, h.after, h.Node, doc) {
		at.where, at.inDoc = "on "+h.name, group == doc
		s.attached[group] = at
	}
}

func (s *sites) of(group *ast.CommentGroup) site {
	if at, ok := s.attached[group]; ok {
		return at
	}
	pos := group.Pos()
	if pos < s.file.Package {
		return site{outside: true, where: "above the package clause"}
	}
	next, _ := slices.BinarySearchFunc(s.holders, pos, func(h holder, pos token.Pos) int { return int(h.Pos() - pos) })
	if next > 0 {
		if h := s.holders[next-1]; load.SameLine(s.fset, h.Pos(), pos) || load.SameLine(s.fset, h.End(), pos) {
			return site{where: "at the end of a line", trails: h.name, meant: h.target}
		}
	}
	at := site{outside: true, where: "at the end of the file"}
	if i, _ := slices.BinarySearchFunc(s.file.Decls, pos, func(d ast.Decl, pos token.Pos) int { return int(d.End() - pos - 1) }); i < len(s.file.Decls) {
		decl := s.file.Decls[i]
		at = site{outside: pos < decl.Pos(), where: "above " + describe(decl)}
		if !at.outside {
			at.where = "at this place inside " + describe(decl)
		}
	}
	if next < len(s.holders) && s.holders[next].after <= pos {
		h := s.holders[next]
		at.where, at.below, at.meant = "this far above "+h.name, h.name, h.target
	}
	return at
}

func describe(decl ast.Decl) string {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		return "the func " + decl.Name.Name
	case *ast.GenDecl:
		switch {
		case decl.Tok == token.IMPORT:
			return "the imports"
		case decl.Tok != token.TYPE:
			return "a " + decl.Tok.String()
		case decl.Lparen.IsValid():
			return "a group of types"
		}
		return "the type " + decl.Specs[0].(*ast.TypeSpec).Name.Name
	}
	return "a declaration"
}
