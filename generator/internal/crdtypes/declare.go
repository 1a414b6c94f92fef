package crdtypes

import (
	"cmp"
	"fmt"
	"go/token"
	"hash/crc32"
	"slices"
	"strings"

	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// maxNameBytes keeps the file of a type's apply configuration within what file systems allow.
const maxNameBytes = 200

// reservedNames are the symbols of scheme registration, and names whose files or functions the other outputs use.
var reservedNames = []string{
	"AddToScheme", "GroupName", "GroupVersion", "Install", "Resource", "SchemeBuilder", "SchemeGroupVersion",
	"Doc", "Interface",
}

// scope hands out the package-level names of one package.
type scope struct {
	diags *diag.List
	// types is keyed in lower case, because each type has a file that is named so. A value says who has the name.
	types map[string]string
	// exact holds types and constants as they are spelt.
	exact map[string]string
	// clients holds what the names of kinds become in listers and informers.
	clients map[string]string
}

// declare names the types and constants. Pinned names go first, then kinds from the shortest, then each level of the schemas
// in turn, and constants last. So a new field can take a name only from something that is at least as deep.
// It returns the constants that could not have their plain names.
func (p *apiPackage) declare(diags *diag.List) []displaced {
	sc := &scope{diags: diags, types: map[string]string{}, exact: map[string]string{}, clients: map[string]string{}}
	for _, name := range reservedNames {
		sc.types[strings.ToLower(name)], sc.exact[name] = "generated code", "generated code"
	}
	kinds := slices.Clone(p.kinds)
	slices.SortFunc(kinds, func(a, b *kind) int {
		return cmp.Or(len(a.name())-len(b.name()), byPlainness(a.name(), b.name()))
	})

	pins := map[string]*shape{}
	var level []*shape
	for _, k := range kinds {
		sc.pinNames(k.root, pins)
		level = append(level, k.root)
	}
	for _, k := range kinds {
		if k.root.name == "" {
			sc.nameKind(k)
		}
	}
	var enums []*shape
	for len(level) > 0 {
		level = sc.nameLevel(level)
		for _, s := range level {
			if s.form == enum {
				enums = append(enums, s)
			}
		}
	}
	return sc.nameConstants(enums, p.handWritten)
}

// symbols returns the names that a type takes in its own package and in that of its apply configuration.
func (s *shape) symbols(name string) []string {
	if s.site.path == "" {
		return []string{
			name,
			name + "List",
			name + "ApplyConfiguration",
			"Extract" + name,
			"Extract" + name + "From",
			"Extract" + name + "Status",
		}
	}
	return []string{name, name + "ApplyConfiguration"}
}

// clientSymbols returns the stems of a kind's client, lister and informer, which other kinds must keep clear of:
// Pool has a PoolNamespaceLister as PoolNamespace would, and Bus has Buses as Buse would.
func (s *shape) clientSymbols(name string) []string {
	if s.site.path != "" {
		return nil
	}
	plurals := namer.NewPublicPluralNamer(map[string]string{"Endpoints": "Endpoints"})
	plural := plurals.Name(&gengotypes.Type{Name: gengotypes.Name{Name: name}})
	return []string{name, name + "Namespace", name + "Index", "Filtered" + name, "Typed" + name, plural + "Getter"}
}

// owner says who is in the way of a name for a type, or returns "".
func (sc *scope) owner(s *shape, name string) string {
	for _, symbol := range s.symbols(name) {
		if owner := sc.types[strings.ToLower(symbol)]; owner != "" {
			return owner
		}
	}
	for _, symbol := range s.clientSymbols(name) {
		if owner := sc.clients[symbol]; owner != "" {
			return owner
		}
	}
	return ""
}

func (sc *scope) claim(s *shape, name string) {
	s.name = name
	owner := s.site.String()
	for _, symbol := range s.symbols(name) {
		sc.types[strings.ToLower(symbol)], sc.exact[symbol] = owner, owner
	}
	for _, symbol := range s.clientSymbols(name) {
		sc.clients[symbol] = owner
	}
}

// pinNames applies the names from ctrlgen.yaml. Equal shapes that are given one name share one type.
func (sc *scope) pinNames(s *shape, pins map[string]*shape) {
	if (s.form == object || s.form == enum) && s.pin != nil && s.pin.Name.Value != "" {
		s.pin.named = true
		name := s.pin.Name
		first, owner := pins[name.Value], sc.owner(s, name.Value)
		switch {
		case owner == "":
			sc.claim(s, name.Value)
			pins[name.Value] = s
		case first != nil && first.site.path != "" && s.site.path != "" && first.signature() == s.signature():
			s.name, s.shared = name.Value, true
			return
		default:
			sc.diags.Errorf(name.Pos, "the name %s collides with that of %s", name.Value, owner).
				Fix("choose another; only paths with equal schemas can share a type")
		}
	}
	for _, child := range s.children() {
		sc.pinNames(child, pins)
	}
}

func (sc *scope) nameKind(k *kind) {
	want := k.name()
	if !token.IsIdentifier(want) || !token.IsExported(want) {
		want = exported(want)
	}
	if sc.owner(k.root, want) == "" {
		sc.claim(k.root, want)
		return
	}
	sc.settle(k.root, want, firstFree(want+"Kind", "", func(n string) bool { return sc.owner(k.root, n) != "" }))
}

// nameLevel names the types of the fields of the given objects, and returns those that are to be declared.
func (sc *scope) nameLevel(parents []*shape) []*shape {
	var next []*shape
	wants := map[*shape]string{}
	for _, parent := range parents {
		for _, f := range parent.fields {
			if s := f.shape.core(); (s.form == object || s.form == enum) && !s.shared {
				next, wants[s] = append(next, s), shorten(parent.name+f.name)
			}
		}
	}
	slices.SortFunc(next, func(a, b *shape) int {
		return cmp.Or(strings.Compare(a.site.kind.name(), b.site.kind.name()), strings.Compare(a.site.path, b.site.path))
	})
	var losers []*shape
	for _, s := range next {
		if s.name == "" && sc.owner(s, wants[s]) == "" {
			sc.claim(s, wants[s])
		} else if s.name == "" {
			losers = append(losers, s)
		}
	}
	for _, s := range losers {
		sc.settle(s, wants[s], firstFree(wants[s], "_", func(n string) bool { return sc.owner(s, n) != "" }))
	}
	return next
}

func (sc *scope) settle(s *shape, want, name string) {
	sc.diags.Warnf(s.site.pos(), "%s gets the type name %s, because %s collides with a name of %s",
		s.site, name, want, sc.owner(s, want)).
		Fix("pin the name %s", s.site.overrideText("name: "+strings.ReplaceAll(name, "_", "")))
	sc.claim(s, name)
}

// shorten cuts a name that is too long for a file, and ends it with a digest of the whole.
// It also drops an underscore before letters, which the go command could take for a suffix such as _test.
func shorten(name string) string {
	for i := strings.LastIndexByte(name, '_'); i >= 0; i = strings.LastIndexByte(name[:i], '_') {
		if i+1 == len(name) || name[i+1] < '0' || name[i+1] > '9' {
			name = name[:i] + name[i+1:]
		}
	}
	if len(name) <= maxNameBytes {
		return name
	}
	return fmt.Sprintf("%sX%08x", strings.ToValidUTF8(name[:maxNameBytes/2], ""), crc32.ChecksumIEEE([]byte(name)))
}
