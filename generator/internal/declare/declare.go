// Package declare reads the markers on a project's reconcilers.
//
// It knows a reconciler's package by its syntax alone. So code that calls what is not generated yet, and wiring that is
// stale, cannot stop a run.
package declare

import (
	"bytes"
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// The files that ctrlgen rewrites in a controller's package, and in the package above them all.
const (
	WiringFile = "zz_generated.controller.go"
	ListFile   = "zz_generated.controllers.go"
)

const prefix = "+ctrlgen:"

// Marked is a marker's arguments, with where they stand.
type Marked[T any] struct {
	Args T
	Place
}

// Place locates a marker and its arguments.
type Place struct {
	// Pos is that of the comment.
	Pos       diag.Position
	arguments map[string]diag.Position
}

// At returns the position of an argument, or of the marker if the argument is not given.
func (p Place) At(argument string) diag.Position {
	if pos, ok := p.arguments[argument]; ok {
		return pos
	}
	return p.Pos
}

// Has reports whether an argument is given.
func (p Place) Has(argument string) bool {
	_, ok := p.arguments[argument]
	return ok
}

// Use is a marker that names a kind. Of the arguments that only one role has, the others' are zero.
type Use struct {
	Role Role
	Place
	Cache
	Filter
	Reconciles Reconciles
	Owns       Owns
	Watches    Watches
}

// Controller is a reconciler with its declarations.
type Controller struct {
	Package *Package
	// Type is the name of the struct, and File is where it stands.
	Type string
	File *ast.File
	// Name is the controller's, from its options or its folder.
	Name string
	// Uses starts with the reconciled kind.
	Uses    []*Use
	Indexes []Marked[Index]
	Others  []Marked[Uses]
	Options Marked[Options]
}

// Read returns the project's controllers, sorted by folder, and reports the faults that show without knowing the kinds.
func Read(proj *project.Project, diags *diag.List) []*Controller {
	var dirs []string
	for _, s := range proj.Sources {
		if s.Author == project.User && bytes.Contains(s.Content, []byte(prefix)) && hasOwnMarker(s.Content) {
			dirs = append(dirs, s.Dir())
		}
	}
	slices.Sort(dirs)
	var controllers []*Controller
	for _, dir := range slices.Compact(dirs) {
		if c := ReadPackage(ParsePackage(proj, dir, nil), diags); c != nil {
			controllers = append(controllers, c)
		}
	}
	return controllers
}

// ofKinds lists the markers under the prefix that describe a kind, and are the model's to read.
func ofKinds() []string { return []string{"controller", "kind"} }

func hasOwnMarker(content []byte) bool {
	return slices.ContainsFunc(strings.Split(string(content), prefix)[1:], func(rest string) bool {
		return !slices.Contains(ofKinds(), roleOf(rest))
	})
}

// roleOf returns the word that a marker's text starts with, after the prefix.
func roleOf(text string) string {
	if end := strings.IndexAny(text, ":=, \t\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// ReadPackage returns the controller that a package declares, or nil.
func ReadPackage(pkg *Package, diags *diag.List) *Controller {
	var first *Controller
	for _, file := range pkg.Files {
		for _, block := range markerBlocks(pkg.Fset, file) {
			c := (&reader{diags: diags}).read(pkg, file, block)
			switch {
			case c == nil:
			case first != nil:
				diags.Errorf(c.Uses[0].Pos, "package %s has a reconciler already, at %s", pkg.Name, diags.Show(first.Uses[0].Pos)).
					Fix("give each reconciler a package of its own")
			default:
				first = c
			}
		}
	}
	for _, e := range pkg.SyntaxErrors {
		diags.Errorf(e.Pos, "%s", e.Msg)
	}
	return first
}

type reader struct {
	diags *diag.List
}

func (r *reader) read(pkg *Package, file *ast.File, b block) *Controller {
	c := &Controller{Package: pkg, File: file, Name: defaultName(pkg)}
	c.Options.Args = Options{LeaderElection: true, Clientsets: true}
	var reconciles *Use
	var stray []marker
	misspelt := false
	for _, m := range b.markers {
		s, ok := r.lookUp(m)
		if !ok {
			misspelt = true
			continue
		}
		stray = append(stray, m)
		if use := r.add(c, s, m); use == nil {
			continue
		} else if use.Role != RoleReconciles {
			c.Uses = append(c.Uses, use)
		} else if reconciles == nil {
			reconciles = use
		} else {
			r.diags.Errorf(m.pos, "a reconciler has one kind, and this one's is declared at %s", r.diags.Show(reconciles.Pos)).
				Fix("use %swatches here, or give this kind a reconciler in a package of its own", prefix)
		}
	}
	if b.spec == nil || reconciles == nil {
		for _, m := range stray {
			if b.spec == nil && len(pkg.SyntaxErrors) == 0 {
				r.diags.Errorf(m.pos, "%s%s does not stand above a type", prefix, m.role()).Fix("move it into the doc comment of the reconciler's struct")
			} else if b.spec != nil && !misspelt {
				r.diags.Errorf(m.pos, "%s is no reconciler, so it cannot have %s%s", b.spec.Name, prefix, m.role()).
					Fix("add %sreconciles:kind=..., or move this marker to the type that has it", prefix)
			}
		}
		return nil
	}
	c.Type, c.Uses = b.spec.Name.Name, slices.Insert(c.Uses, 0, reconciles)
	r.checkType(c, b.spec)
	if c.Options.Has("name") {
		c.Name = c.Options.Args.Name
	}
	if len(validation.IsDNS1123Label(c.Name)) > 0 {
		pos := reconciles.Pos
		if c.Options.Has("name") {
			pos = c.Options.At("name")
		}
		r.diags.Errorf(pos, "%q cannot be a controller's name", c.Name).
			Fix("give it up to 63 lower-case letters, digits and dashes with %soptions:name=...", prefix)
	}
	return c
}

func defaultName(pkg *Package) string {
	return strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(path.Base(pkg.ImportPath)))
}

func (r *reader) lookUp(m marker) (syntax, bool) {
	var names []string
	for _, s := range syntaxes() {
		if string(s.role) == m.role() {
			return s, true
		}
		names = append(names, string(s.role))
	}
	names = append(names, ofKinds()...)
	d := r.diags.Errorf(m.pos, "unknown marker %s%s", prefix, m.role())
	if near := diag.Closest(m.role(), names); near != "" {
		d.Fix("did you mean %s%s?", prefix, near)
	} else {
		d.Fix("after %s comes one of: %s", prefix, strings.Join(names, ", "))
	}
	return syntax{}, false
}

// add records a marker in the controller, or returns it if it names a kind.
func (r *reader) add(c *Controller, s syntax, m marker) *Use {
	use := &Use{Role: s.role}
	switch s.role {
	case RoleReconciles:
		use.Place = r.parse(s, m, &use.Reconciles)
		use.Cache, use.Filter = use.Reconciles.Cache, use.Reconciles.Filter
	case RoleOwns:
		use.Place = r.parse(s, m, &use.Owns)
		use.Cache, use.Filter = use.Owns.Cache, use.Owns.Filter
	case RoleWatches:
		use.Place = r.parse(s, m, &use.Watches)
		use.Cache, use.Filter = use.Watches.Cache, use.Watches.Filter
	case RoleReads:
		use.Place = r.parse(s, m, &use.Cache)
	case roleIndex:
		var index Marked[Index]
		index.Place = r.parse(s, m, &index.Args)
		c.Indexes = append(c.Indexes, index)
		return nil
	case roleUses:
		var other Marked[Uses]
		other.Place = r.parse(s, m, &other.Args)
		c.Others = append(c.Others, other)
		return nil
	case roleOptions:
		r.addOptions(c, r.parse(s, m, &c.Options.Args))
		return nil
	}
	r.checkUse(use)
	return use
}

// addOptions lets the options stand on several lines.
func (r *reader) addOptions(c *Controller, place Place) {
	r.checkOptions(c.Options.Args, place)
	for name, earlier := range c.Options.arguments {
		if place.Has(name) {
			r.diags.Errorf(place.At(name), "%s is set already, at %s", name, r.diags.Show(earlier)).Fix("keep one of the two")
		}
		place.arguments[name] = earlier
	}
	c.Options.Place = place
}

func (r *reader) checkType(c *Controller, spec *ast.TypeSpec) {
	pos := c.Package.Fset.Position(spec.Name.Pos())
	s, isStruct := spec.Type.(*ast.StructType)
	switch {
	case !isStruct || spec.TypeParams != nil || spec.Assign.IsValid():
		r.diags.Errorf(pos, "the reconciler %s is not a plain struct", c.Type).Fix("declare it as `type %s struct{ Deps }`", c.Type)
	case !token.IsExported(c.Type):
		r.diags.Errorf(pos, "the reconciler %s is not exported, so the manager cannot name it", c.Type).Fix("start its name with a capital letter")
	case !slices.ContainsFunc(s.Fields.List, isDeps):
		r.diags.Errorf(pos, "the reconciler %s does not embed Deps", c.Type).Fix("add the line `Deps` to the struct; ctrlgen generates that type")
	}
	for _, name := range []string{"Deps", "Setup"} {
		if at, ok := c.Package.Declared[name]; ok {
			r.diags.Errorf(at, "the wiring of %s declares %s too", c.Type, name).Fix("rename this one")
		}
	}
}

func isDeps(field *ast.Field) bool {
	typ, ok := field.Type.(*ast.Ident)
	return ok && typ.Name == "Deps" && (len(field.Names) == 0 || field.Names[0].Name == "Deps")
}
