// Package marker is the catalog of the markers of code-generator, controller-tools and ctrlgen: where each may stand,
// what it takes and what it does.
package marker

import (
	"maps"
	"slices"
	"strings"
	"sync"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

// Target is a set of places where a marker has effect.
type Target uint8

// The places. A marker for a Kind stands on a type, and has effect only if that is a kind.
const (
	Package Target = 1 << iota
	Kind
	Type
	Field
	Reconciler
	Webhook
	Anywhere
)

// Has reports whether the set holds one of the places.
func (t Target) Has(places Target) bool { return t&places != 0 }

// String lists the places, as in "a type or a field".
func (t Target) String() string {
	var places []string
	for i, name := range []string{"a package", "a kind", "a type", "a field", "a reconciler", "a webhook", "any Go file"} {
		if t.Has(1 << i) {
			places = append(places, name)
		}
	}
	return strings.Join(places, " or ")
}

// The dialects.
const (
	Ctrlgen         = "ctrlgen"
	ControllerTools = "controller-tools"
	CodeGenerator   = "code-generator"
)

// Entry describes one marker.
type Entry struct {
	// Name lacks the plus sign.
	Name    string
	Dialect string
	Targets Target
	// Example is what follows the name in a typical use.
	Example string
	Help    string
	// Arguments are the named ones, if it has any.
	Arguments []Argument

	// Shared is true if tools that ctrlgen does not replace accept the marker in more places.
	Shared bool
	// Lenient is true if a fault of the marker is only a warning, because the first release passed over it.
	Lenient bool
	// Delegated is true if the stage that reads the marker also reports its faults.
	Delegated bool

	// definition parses the marker. Without one the marker takes a value if its example does.
	definition *markers.Definition
	// values, if set, are all that the marker takes.
	values []string
}

// Argument is a named argument of a marker.
type Argument struct {
	Name, Help string
	Required   bool
}

// Usage returns the marker's example in full.
func (e *Entry) Usage() string { return "+" + e.Name + e.Example }

// Namespaced reports whether the name says which tool the marker is for. Other tools may use one that does not.
func (e *Entry) Namespaced() bool {
	return strings.Contains(e.Name, ":") || e.Name == "genclient"
}

var catalog = sync.OnceValue(func() map[string]*Entry {
	entries := map[string]*Entry{}
	for _, e := range slices.Concat(ownEntries(), reconcilerEntries(), kindEntries(), schemaEntries(), otherEntries(), codeGeneratorEntries()) {
		entries[e.Name] = &e
	}
	for _, def := range crdmarkers.AllDefinitions {
		if e := entries[def.Name]; e != nil {
			e.definition = def.Definition
		}
	}
	for _, e := range entries {
		if e.definition != nil && e.Arguments == nil && !e.definition.AnonymousField() {
			for _, name := range slices.Sorted(maps.Keys(e.definition.Fields)) {
				e.Arguments = append(e.Arguments, Argument{Name: name, Required: !e.definition.Fields[name].Optional})
			}
		}
	}
	return entries
})

// All returns the catalog, sorted by name.
func All() []*Entry {
	return slices.SortedFunc(maps.Values(catalog()), func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
}

// Lookup returns the entry for a comment line that starts with "+", or nil.
func Lookup(text string) *Entry {
	name, _, hasValue := strings.Cut(text[1:], "=")
	if e := catalog()[name]; e != nil || !hasValue {
		return e
	}
	// The first named argument follows the name after a colon. A lone colon is allowed too, as in Minimum:=1.
	if colon := strings.LastIndexByte(name, ':'); colon > 0 {
		if e := catalog()[name[:colon]]; e != nil && (len(e.Arguments) > 0 || colon == len(name)-1) {
			return e
		}
	}
	return nil
}

func define(name string, arguments any) *markers.Definition {
	return markers.Must(markers.MakeDefinition(name, markers.DescribesType, arguments))
}
