package emit

import (
	"cmp"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Imports hands out the names under which one Go file imports packages.
type Imports struct {
	self  string
	names map[string]string
	taken func(string) bool
	used  map[string]bool
}

// NewImports starts the imports of a file in package self. Names for which taken is true are avoided; it may be nil.
func NewImports(self string, taken func(name string) bool) *Imports {
	return &Imports{self: self, names: map[string]string{}, used: map[string]bool{}, taken: taken}
}

var versionName = regexp.MustCompile(`^v\d+([a-z]+\d*)?$`)

// Add imports a package and returns its name in the file, or "" for the file's own package.
// A version folder is named with its parent, as in corev1.
func (im *Imports) Add(pkgPath string) string {
	name := path.Base(pkgPath)
	if versionName.MatchString(name) {
		name = path.Base(path.Dir(pkgPath)) + name
	}
	return im.AddAs(name, pkgPath)
}

// AddAs is Add with a preferred name.
func (im *Imports) AddAs(preferred, pkgPath string) string {
	if pkgPath == im.self {
		return ""
	}
	if name, ok := im.names[pkgPath]; ok {
		return name
	}
	base := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, preferred)
	if !token.IsIdentifier(base) || types.Universe.Lookup(base) != nil {
		base = "pkg" + base
	}
	name := base
	for n := 2; im.used[name] || im.taken != nil && im.taken(name); n++ {
		name = base + "x" + strconv.Itoa(n)
	}
	im.names[pkgPath], im.used[name] = name, true
	return name
}

// Ref imports a package and returns the qualified name of one of its symbols.
func (im *Imports) Ref(pkgPath, symbol string) string {
	if name := im.Add(pkgPath); name != "" {
		return name + "." + symbol
	}
	return symbol
}

// Type spells a type, importing what it needs.
func (im *Imports) Type(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string { return im.Add(p.Path()) })
}

// String returns the import declaration, or "" if there are no imports.
func (im *Imports) String() string {
	specs := make([]ImportSpec, 0, len(im.names))
	for pkgPath, name := range im.names {
		if name == path.Base(pkgPath) && (project.IsStandard(pkgPath) || strings.HasPrefix(pkgPath, "k8s.io/")) {
			name = ""
		}
		specs = append(specs, ImportSpec{Name: name, Path: pkgPath})
	}
	return ImportDecl(specs)
}

// ImportSpec is one line of an import declaration. Name may be empty.
type ImportSpec struct{ Name, Path string }

// ImportDecl lays out imports as goimports does: sorted, with the standard library first.
func ImportDecl(specs []ImportSpec) string {
	if len(specs) == 0 {
		return ""
	}
	rank := func(s ImportSpec) int {
		if project.IsStandard(s.Path) {
			return 0
		}
		return 1
	}
	slices.SortFunc(specs, func(a, b ImportSpec) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Path, b.Path), strings.Compare(a.Name, b.Name))
	})
	lines := []string{"import ("}
	specs = slices.Compact(specs)
	for i, s := range specs {
		if i > 0 && rank(s) != rank(specs[i-1]) {
			lines = append(lines, "")
		}
		lines = append(lines, "\t"+strings.TrimSpace(s.Name+" "+strconv.Quote(s.Path)))
	}
	return strings.Join(lines, "\n") + "\n)\n"
}
