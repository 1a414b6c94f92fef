package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Site is where a comment stands.
type Site struct {
	// Type or Field is set if the comment is its doc comment, or the block above that.
	Type  *ast.TypeSpec
	Field *ast.Field
	// Where describes the place, as in "on the type Widget".
	Where string
	// Trails names the type or field that the comment follows on its line, and Below the one that it is too far above.
	// Meant is the sort of that place.
	Trails, Below string
	Meant         marker.Target

	// outside is true between the file's declarations, if the comment describes none.
	outside bool
	inDoc   bool
	// nextType is the type that is declared next, with no other declaration in between.
	nextType *ast.TypeSpec
}

// TypeOf returns the type that a marker at this site describes, or nil.
func (s Site) TypeOf(m marker.Marker) *ast.TypeSpec {
	if _, ofReconciler := m.Role(); ofReconciler {
		return s.nextType
	}
	if s.Type == nil || m.OfPackage(s.inDoc) {
		return nil
	}
	return s.Type
}

// Fits reports whether a marker would have effect here, if it were that of an entry.
func (s Site) Fits(entry *marker.Entry, m marker.Marker) bool {
	switch {
	case entry.Targets.Has(marker.Anywhere):
		return true
	case s.Field != nil:
		return entry.Targets.Has(marker.Field)
	case s.Type != nil:
		return entry.Targets.Has(onType) || m.OfPackage(s.inDoc)
	}
	return s.outside && entry.Targets.Has(marker.Package)
}

const onType = marker.Type | marker.Kind | marker.Reconciler | marker.Webhook

// OnStoredField reports whether the comment describes a field that has a JSON tag.
func (s Site) OnStoredField() bool {
	return s.Field != nil && s.Field.Tag != nil && strings.Contains(s.Field.Tag.Value, "json:")
}

// sites knows what each comment of a file describes.
type sites struct {
	fset     *token.FileSet
	file     *ast.File
	attached map[*ast.CommentGroup]Site
	// holders are the types and fields, in source order.
	holders []holder
}

// holder is a type or a field, which can hold markers.
type holder struct {
	ast.Node
	name   string
	target marker.Target
	// after is the end of what precedes it.
	after token.Pos
}

func newSites(fset *token.FileSet, file *ast.File) *sites {
	s := &sites{fset: fset, file: file, attached: map[*ast.CommentGroup]Site{}}
	after := file.Name.End()
	for _, decl := range file.Decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.TYPE {
			s.addTypes(gen, after)
		}
		after = decl.End()
	}
	for node := range ast.Preorder(file) {
		if structType, ok := node.(*ast.StructType); ok {
			s.addFields(structType.Fields)
		}
	}
	slices.SortFunc(s.holders, func(a, b holder) int { return int(a.Pos() - b.Pos()) })
	return s
}

func (s *sites) addTypes(gen *ast.GenDecl, after token.Pos) {
	grouped := gen.Lparen.IsValid()
	if grouped {
		after = gen.Lparen
	}
	for _, spec := range gen.Specs {
		spec := spec.(*ast.TypeSpec)
		h, doc := holder{gen, "the type " + spec.Name.Name, onType, after}, gen.Doc
		if grouped {
			h.Node, doc = spec, spec.Doc
		}
		s.add(h, doc, Site{Type: spec})
		after = spec.End()
	}
}

func (s *sites) addFields(list *ast.FieldList) {
	after := list.Opening
	for _, field := range list.List {
		var name string
		if len(field.Names) > 0 {
			name = field.Names[0].Name
		} else {
			name = types.ExprString(field.Type)
		}
		s.add(holder{field, "the field " + name, marker.Field, after}, field.Doc, Site{Field: field})
		after = field.End()
	}
}

// add attaches to a holder its doc comment and the one block above that.
func (s *sites) add(h holder, doc *ast.CommentGroup, at Site) {
	s.holders = append(s.holders, h)
	first, end := s.commentAt(h.after), s.commentAt(h.Pos())
	if first >= end {
		return
	}
	groups := s.file.Comments[first:end]
	if groups[0] != doc && s.sameLine(h.after, groups[0].Pos()) {
		groups = groups[1:] // it trails what precedes the holder
	}
	own := 1
	if doc != nil {
		own = 2
	}
	at.Where = "on " + h.name
	for _, group := range groups[max(len(groups)-own, 0):] {
		at.inDoc = group == doc
		s.attached[group] = at
	}
}

// commentAt returns the index of the first comment that starts at pos or later.
func (s *sites) commentAt(pos token.Pos) int {
	i, _ := slices.BinarySearchFunc(
		s.file.Comments,
		pos,
		func(g *ast.CommentGroup, pos token.Pos) int { return int(g.Pos() - pos) },
	)
	return i
}

func (s *sites) sameLine(a, b token.Pos) bool {
	return s.fset.PositionFor(a, false).Line == s.fset.PositionFor(b, false).Line
}

func (s *sites) of(group *ast.CommentGroup) Site {
	pos := group.Pos()
	if pos < s.file.Package {
		return Site{outside: true, Where: "above the package clause"}
	}
	// The declaration that holds the comment, or else the next one.
	var decl ast.Decl
	i, _ := slices.BinarySearchFunc(s.file.Decls, pos, func(d ast.Decl, pos token.Pos) int { return int(d.End() - pos - 1) })
	if i < len(s.file.Decls) {
		decl = s.file.Decls[i]
	}
	at, ok := s.attached[group]
	if !ok {
		at = s.unattached(pos, decl)
	}
	at.nextType = nextType(decl, pos)
	return at
}

func (s *sites) unattached(pos token.Pos, decl ast.Decl) Site {
	next, _ := slices.BinarySearchFunc(s.holders, pos, func(h holder, pos token.Pos) int { return int(h.Pos() - pos) })
	if next > 0 {
		if h := s.holders[next-1]; s.sameLine(h.Pos(), pos) || s.sameLine(h.End(), pos) {
			return Site{Where: "at the end of a line", Trails: h.name, Meant: h.target}
		}
	}
	var at Site
	switch {
	case decl == nil:
		at = Site{outside: true, Where: "at the end of the file"}
	case pos < decl.Pos():
		at = Site{outside: true, Where: "above " + describe(decl)}
	default:
		at = Site{Where: "at this place inside " + describe(decl)}
	}
	if next < len(s.holders) && s.holders[next].after <= pos {
		h := s.holders[next]
		at.Where, at.Below, at.Meant = "this far above "+h.name, h.name, h.target
	}
	return at
}

// nextType returns the first type of a declaration that starts after pos, unless pos is inside another.
func nextType(decl ast.Decl, pos token.Pos) *ast.TypeSpec {
	gen, ok := decl.(*ast.GenDecl)
	if !ok || gen.Tok != token.TYPE {
		return nil
	}
	i := slices.IndexFunc(gen.Specs, func(spec ast.Spec) bool { return spec.End() > pos })
	if i < 0 || gen.Specs[i].Pos() < pos {
		return nil
	}
	return gen.Specs[i].(*ast.TypeSpec)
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
		case decl.Lparen.IsValid() || len(decl.Specs) == 0:
			return "a group of types"
		}
		return "the type " + decl.Specs[0].(*ast.TypeSpec).Name.Name
	}
	return "a declaration"
}
