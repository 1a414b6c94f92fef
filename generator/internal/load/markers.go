package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Marker is a comment line that starts with "+".
type Marker struct {
	// Text is the line from the "+" on.
	Text string
	// Pos is that of the comment, or of the line in a block comment.
	Pos token.Pos
}

// Name returns what stands between the "+" and the first "=".
func (m Marker) Name() string {
	name, _, _ := strings.Cut(m.Text[1:], "=")
	return strings.TrimSuffix(strings.TrimSpace(name), ":")
}

// Value returns what follows the first "=", without quotes around it.
func (m Marker) Value() string { return marker.Value(m.Text) }

// Markers are in source order.
type Markers []Marker

// Named returns the markers with one of the names.
func (ms Markers) Named(names ...string) Markers {
	return ms.filter(names, func(have, want string) bool { return have == want })
}

// Under returns the markers whose name is one of the prefixes, or continues one with a colon.
func (ms Markers) Under(prefixes ...string) Markers {
	return ms.filter(prefixes, func(have, want string) bool { return have == want || strings.HasPrefix(have, want+":") })
}

// Switch reads the first marker with one of the names as on or off. A marker with no value is on.
func (ms Markers) Switch(names ...string) (on, set bool) {
	if found := ms.Named(names...); len(found) > 0 {
		return found[0].Value() != "false", true
	}
	return false, false
}

// On reports whether a marker with one of the names is set and on.
func (ms Markers) On(names ...string) bool {
	on, _ := ms.Switch(names...)
	return on
}

func (ms Markers) filter(wanted []string, match func(have, want string) bool) Markers {
	var found Markers
	for _, m := range ms {
		for _, want := range wanted {
			if match(m.Name(), want) {
				found = append(found, m)
				break
			}
		}
	}
	return found
}

// FieldMarkers returns the markers in a field's doc comment and in the block above that.
func (p *Program) FieldMarkers(v *types.Var) Markers {
	field, ok := p.fields[v.Origin().Pos()]
	if !ok {
		return nil
	}
	return MarkersOf(Above(p.Fset, field.file, field.after, field.Field, field.Doc)...)
}

// Above returns the comments that describe a type or a field, as upstream's tools see it: the doc comment, and the one
// block above that. What precedes the node ends at after, and a comment on that line belongs to it.
func Above(fset *token.FileSet, file *ast.File, after token.Pos, node ast.Node, doc *ast.CommentGroup) []*ast.CommentGroup {
	index := func(pos token.Pos) int {
		i, _ := slices.BinarySearchFunc(file.Comments, pos, func(g *ast.CommentGroup, pos token.Pos) int { return int(g.Pos() - pos) })
		return i
	}
	groups, own := file.Comments[index(after):index(node.Pos())], 1
	if doc != nil {
		own = 2
	}
	if len(groups) > 0 && groups[0] != doc && SameLine(fset, after, groups[0].Pos()) {
		groups = groups[1:]
	}
	return groups[max(len(groups)-own, 0):]
}

// SameLine reports whether two positions of one file are on one line.
func SameLine(fset *token.FileSet, a, b token.Pos) bool {
	return fset.PositionFor(a, false).Line == fset.PositionFor(b, false).Line
}

// OfPackage reports whether a marker that stands above a type describes the package all the same.
func (m Marker) OfPackage(inDoc bool) bool {
	entry := marker.Lookup(m.Text)
	switch {
	case entry == nil:
		return false
	case entry.Name == "k8s:deepcopy-gen":
		return !inDoc && strings.HasPrefix(m.Value(), "package")
	}
	return entry.Targets == marker.Package || !inDoc && entry.Targets == marker.Package|marker.Field
}

// Lines returns a comment's text, line by line.
func Lines(doc *ast.CommentGroup) []string {
	if text := strings.TrimRight(doc.Text(), "\n"); text != "" {
		return strings.Split(text, "\n")
	}
	return nil
}

// MarkersOf returns the markers in comments.
func MarkersOf(groups ...*ast.CommentGroup) Markers {
	var found Markers
	for _, group := range groups {
		for _, c := range group.List {
			text := c.Text[2:]
			if c.Text[1] == '*' {
				text = strings.TrimSuffix(text, "*/")
			}
			pos, next := c.Pos(), c.Pos()+2
			for line := range strings.Lines(text) {
				if trimmed := strings.TrimSpace(line); len(trimmed) > 1 && trimmed[0] == '+' {
					found = append(found, Marker{Text: trimmed, Pos: pos})
				}
				next += token.Pos(len(line))
				pos = next
			}
		}
	}
	return found
}
