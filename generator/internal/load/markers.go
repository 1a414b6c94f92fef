package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// Marker is a comment line that starts with "+".
type Marker struct {
	// Text is the line from the "+" on.
	Text string
	// Pos is that of the comment.
	Pos token.Pos
}

// Name returns what stands between the "+" and the first "=".
func (m Marker) Name() string {
	name, _, _ := strings.Cut(m.Text[1:], "=")
	return strings.TrimSpace(name)
}

// Value returns what follows the first "=", without quotes around it.
func (m Marker) Value() string {
	_, value, _ := strings.Cut(m.Text, "=")
	value = strings.TrimSpace(value)
	if n := len(value); n >= 2 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '`') {
		return value[1 : n-1]
	}
	return value
}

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

// FieldMarkers returns the markers in a field's doc comment.
func (p *Program) FieldMarkers(v *types.Var) Markers {
	if field := p.Field(v); field != nil && field.Doc != nil {
		return markersOf(field.Doc)
	}
	return nil
}

// Lines returns a comment's text, line by line.
func Lines(doc *ast.CommentGroup) []string {
	if text := strings.TrimRight(doc.Text(), "\n"); text != "" {
		return strings.Split(text, "\n")
	}
	return nil
}

func markersOf(groups ...*ast.CommentGroup) Markers {
	var found Markers
	for _, group := range groups {
		for _, c := range group.List {
			text := c.Text[2:]
			if c.Text[1] == '*' {
				text = strings.TrimSuffix(text, "*/")
			}
			for line := range strings.Lines(text) {
				if line = strings.TrimSpace(line); len(line) > 1 && line[0] == '+' {
					found = append(found, Marker{Text: line, Pos: c.Pos()})
				}
			}
		}
	}
	return found
}
