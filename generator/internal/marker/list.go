package marker

import (
	"go/token"
	"strings"
)

// Marker is a comment line that starts with "+".
type Marker struct {
	// Text is the line from the "+" on.
	Text string
	// Pos is that of the comment, or of the line in a block comment.
	Pos token.Pos
	// Plus is the position of the "+".
	Plus token.Pos
}

// Name returns what stands between the "+" and the first "=".
func (m Marker) Name() string {
	name, _, _ := strings.Cut(m.Text[1:], "=")
	return strings.TrimSuffix(strings.TrimSpace(name), ":")
}

// Value returns what follows the first "=", without quotes around it.
func (m Marker) Value() string { return Value(m.Text) }

// List holds markers in source order.
type List []Marker

// Named returns the markers with one of the names.
func (ms List) Named(names ...string) List {
	return ms.filter(names, func(have, want string) bool { return have == want })
}

// Under returns the markers whose name is one of the prefixes, or continues one with a colon.
func (ms List) Under(prefixes ...string) List {
	return ms.filter(prefixes, func(have, want string) bool { return have == want || strings.HasPrefix(have, want+":") })
}

// Switch reads the first marker with one of the names as on or off. A marker with no value is on.
func (ms List) Switch(names ...string) (on, set bool) {
	if found := ms.Named(names...); len(found) > 0 {
		return found[0].Value() != "false", true
	}
	return false, false
}

// On reports whether a marker with one of the names is set and on.
func (ms List) On(names ...string) bool {
	on, _ := ms.Switch(names...)
	return on
}

func (ms List) filter(wanted []string, match func(have, want string) bool) List {
	var found List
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

// OfPackage reports whether a marker that stands above a type describes the package all the same.
func (m Marker) OfPackage(inDoc bool) bool {
	entry := Lookup(m.Text)
	switch {
	case entry == nil:
		return false
	case entry.Name == "k8s:deepcopy-gen":
		return !inDoc && strings.HasPrefix(m.Value(), "package")
	}
	return entry.Targets == Package || !inDoc && entry.Targets == Package|Field
}
