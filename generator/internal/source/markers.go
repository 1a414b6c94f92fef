package source

import (
	"go/ast"
	"go/token"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Comment is a group of comment lines that holds markers.
type Comment struct {
	Group   *ast.CommentGroup
	Markers marker.List
	Site    Site
}

// attachMarkers is the one rule for what a marker belongs to.
//
// As in upstream's tools, a type or a field has the markers of its doc comment and of the one block above that. Any
// other marker between declarations is the package's. A marker that can describe only one thing does so wherever it
// stands above a type: one of a package is the package's, and one of a reconciler is the type's, however far above.
func (s *Syntax) attachMarkers(fset *token.FileSet) {
	for _, group := range s.AST.Comments {
		if found := markersIn(fset, group); len(found) > 0 {
			s.Comments = append(s.Comments, Comment{Group: group, Markers: found})
		}
	}
	if len(s.Comments) == 0 {
		return
	}
	s.typeMarkers, s.fieldMarkers = map[*ast.TypeSpec]marker.List{}, map[*ast.Field]marker.List{}
	sites := newSites(fset, s.AST)
	for i := range s.Comments {
		c := &s.Comments[i]
		c.Site = sites.of(c.Group)
		for _, m := range c.Markers {
			switch spec := c.Site.TypeOf(m); {
			case spec != nil:
				s.typeMarkers[spec] = append(s.typeMarkers[spec], m)
			case c.Site.Field != nil:
				s.fieldMarkers[c.Site.Field] = append(s.fieldMarkers[c.Site.Field], m)
			case c.Site.outside || c.Site.Type != nil:
				s.PackageMarkers = append(s.PackageMarkers, m)
			}
		}
	}
}

// markersIn returns the lines of a comment that start with "+".
func markersIn(fset *token.FileSet, group *ast.CommentGroup) marker.List {
	var found marker.List
	for _, c := range group.List {
		text := c.Text[len("//"):]
		if c.Text[1] == '*' {
			text = strings.TrimSuffix(text, "*/")
		}
		for i, line := range strings.Split(text, "\n") {
			trimmed := strings.TrimSpace(line)
			if len(trimmed) < 2 || trimmed[0] != '+' {
				continue
			}
			pos, start := c.Pos(), c.Pos()+token.Pos(len("//"))
			if i > 0 { // the text lacks carriage returns, so its length says nothing of positions
				file := fset.File(pos)
				pos = file.LineStart(file.PositionFor(pos, false).Line + i)
				start = pos
			}
			found = append(found, marker.Marker{Text: trimmed, Pos: pos, Plus: start + token.Pos(strings.IndexByte(line, '+'))})
		}
	}
	return found
}

// MarkersAt returns the markers that speak of a line of a file: those of the type or field that is declared there, and
// those of a comment on the line or directly above it.
func (r *Reader) MarkersAt(file *File, line int) marker.List {
	lineOf := func(pos token.Pos) int { return r.Fset.Position(pos).Line }
	var found marker.List
	for _, c := range file.Syntax().Comments {
		first, last := lineOf(c.Group.Pos()), lineOf(c.Group.End())
		switch site := c.Site; {
		case first <= line && line <= last,
			line == last+1 && site.Trails == "",
			site.Type != nil && lineOf(site.Type.Pos()) == line,
			site.Field != nil && lineOf(site.Field.Pos()) == line:
			found = append(found, c.Markers...)
		}
	}
	return found
}
