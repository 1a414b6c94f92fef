package declare

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

const prefix = marker.OwnPrefix

// Controllers returns the project's controllers, sorted by folder. It reports the faults that show without knowing the kinds.
func Controllers(tree *source.Tree, diags *diag.List) []*Controller {
	var dirs []string
	for _, file := range tree.Files() {
		if file.Author != project.User || !file.Mentions(prefix) {
			continue
		}
		// A file that does not parse may hold more than was found in it.
		unreliable := len(file.Syntax().Errors) > 0 && file.Mentions(prefix+string(marker.RoleReconciles))
		if unreliable || len(blocksOf(file.Syntax())) > 0 {
			dirs = append(dirs, file.Dir())
		}
	}
	slices.Sort(dirs)
	var controllers []*Controller
	for _, dir := range slices.Compact(dirs) {
		if c := InPackage(tree.Package(dir), diags); c != nil {
			controllers = append(controllers, c)
		}
	}
	return controllers
}

// block is the reconciler's markers of one type. Those that belong to no type have a block with no spec.
type block struct {
	spec    *ast.TypeSpec
	markers marker.List
}

func blocksOf(file *source.Syntax) []*block {
	var blocks []*block
	for _, comment := range file.Comments {
		for _, m := range comment.Markers {
			if _, ofReconciler := m.Role(); !ofReconciler {
				continue
			}
			spec := comment.Site.TypeOf(m)
			if len(blocks) == 0 || blocks[len(blocks)-1].spec != spec {
				blocks = append(blocks, &block{spec: spec})
			}
			last := blocks[len(blocks)-1]
			last.markers = append(last.markers, m)
		}
	}
	return blocks
}

// InPackage returns the controller that a package declares, or nil.
func InPackage(pkg *source.Package, diags *diag.List) *Controller {
	r := &reader{pkg: pkg, diags: diags}
	var first *Controller
	for _, file := range pkg.Files {
		for _, block := range slices.DeleteFunc(blocksOf(file), (*block).isWebhook) {
			switch c := r.read(file.AST, block); {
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
		diags.Errorf(e.Pos, "%s", e.Message)
	}
	return first
}

type reader struct {
	pkg   *source.Package
	diags *diag.List
}

func (r *reader) position(m marker.Marker) diag.Position { return r.pkg.Fset.Position(m.Pos) }

func (r *reader) read(file *ast.File, b *block) *Controller {
	c := &Controller{Package: r.pkg, Spec: b.spec, File: file}
	c.Options.Args = marker.Options{LeaderElection: true, Clientsets: true}
	var reconciles *Use
	var known marker.List
	for _, m := range b.markers {
		syntax, ok := r.lookUp(m)
		if !ok {
			continue
		}
		known = append(known, m)
		switch use := r.add(c, syntax, m); {
		case use == nil:
		case use.Role != marker.RoleReconciles:
			c.Uses = append(c.Uses, use)
		case reconciles == nil:
			reconciles = use
		default:
			r.diags.Errorf(use.Pos, "a reconciler has one kind, and this one's is declared at %s", r.diags.Show(reconciles.Pos)).
				Fix("use %swatches here, or give this kind a reconciler in a package of its own", prefix)
		}
	}
	if b.spec == nil || reconciles == nil {
		r.reportStray(b, known)
		return nil
	}
	c.Type, c.Uses = b.spec.Name.Name, slices.Insert(c.Uses, 0, reconciles)
	r.checkType("reconciler", c.Spec)
	r.checkBackoff(c.Options)
	c.Name = r.name(c)
	return c
}

// reportStray reports the markers of a block that declares no reconciler, unless another fault may be why.
func (r *reader) reportStray(b *block, known marker.List) {
	misspelt := len(known) < len(b.markers)
	for _, m := range known {
		role, _ := m.Role()
		switch {
		case b.spec == nil && len(r.pkg.SyntaxErrors) == 0:
			r.diags.Errorf(r.position(m), "%s%s does not stand above a type", prefix, role).
				Fix("move it into the doc comment of the reconciler's struct")
		case b.spec != nil && !misspelt:
			r.diags.Errorf(r.position(m), "%s is no reconciler, so it cannot have %s%s", b.spec.Name, prefix, role).
				Fix("add %sreconciles:kind=..., or move this marker to the type that has it", prefix)
		}
	}
}

// name returns the controller's name from its options, or else from its folder.
func (r *reader) name(c *Controller) string {
	name, pos := r.folderName(), c.Uses[0].Pos
	if c.Options.Has("name") {
		name, pos = c.Options.Args.Name, c.Options.At("name")
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		r.diags.Errorf(pos, "%q cannot be a controller's name", name).
			Fix("give it up to 63 lower-case letters, digits and dashes with %soptions:name=...", prefix)
	}
	return name
}

func (r *reader) lookUp(m marker.Marker) (marker.Syntax, bool) {
	role, _ := m.Role()
	var names []string
	for _, s := range marker.Syntaxes() {
		if s.Role == role {
			return s, true
		}
		names = append(names, string(s.Role))
	}
	names = append(names, marker.OwnKindMarkers()...)
	d := r.diags.Errorf(r.position(m), "unknown marker %s%s", prefix, role)
	if near := diag.Closest(string(role), names); near != "" {
		d.Fix("did you mean %s%s?", prefix, near)
	} else {
		d.Fix("after %s comes one of: %s", prefix, strings.Join(names, ", "))
	}
	return marker.Syntax{}, false
}

// add records a marker in the controller, or returns it if it names a kind.
func (r *reader) add(c *Controller, s marker.Syntax, m marker.Marker) *Use {
	use := &Use{Role: s.Role}
	switch s.Role {
	case marker.RoleReconciles:
		use.Place = r.parse(s, m, &use.Reconciles)
		use.Cache, use.Filter, use.Writes = use.Reconciles.Cache, use.Reconciles.Filter, use.Reconciles.Writes
	case marker.RoleOwns:
		use.Place = r.parse(s, m, &use.Owns)
		use.Cache, use.Filter, use.Writes = use.Owns.Cache, use.Owns.Filter, use.Owns.Writes
	case marker.RoleWatches:
		use.Place = r.parse(s, m, &use.Watches)
		use.Cache, use.Filter, use.Writes = use.Watches.Cache, use.Watches.Filter, use.Watches.Writes
	case marker.RoleReads:
		var reads marker.Reads
		use.Place = r.parse(s, m, &reads)
		use.Cache, use.Writes = reads.Cache, reads.Writes
	case marker.RoleIndex:
		var index Marked[marker.Index]
		index.Place = r.parse(s, m, &index.Args)
		c.Indexes = append(c.Indexes, index)
		return nil
	case marker.RoleUses:
		var other Marked[marker.Uses]
		other.Place = r.parse(s, m, &other.Args)
		c.Others = append(c.Others, other)
		return nil
	case marker.RoleOptions:
		r.addOptions(c, r.parse(s, m, &c.Options.Args))
		return nil
	case marker.RoleAdmits:
		return nil // it stands above no type, which is reported
	}
	r.checkUse(use)
	use.fillImplied()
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

// checkType takes the struct of a reconciler or a webhook, as what says.
func (r *reader) checkType(what string, spec *ast.TypeSpec) {
	typeName, pos := spec.Name.Name, r.pkg.Fset.Position(spec.Name.Pos())
	s, isStruct := spec.Type.(*ast.StructType)
	switch {
	case !isStruct || spec.TypeParams != nil || spec.Assign.IsValid():
		r.diags.Errorf(pos, "the %s %s is not a plain struct", what, typeName).
			Fix("declare it as `type %s struct{ Deps }`", typeName)
	case !token.IsExported(typeName):
		r.diags.Errorf(pos, "the %s %s is not exported, so the manager cannot name it", what, typeName).
			Fix("start its name with a capital letter")
	case !slices.ContainsFunc(s.Fields.List, isDeps):
		r.diags.Errorf(pos, "the %s %s does not embed Deps", what, typeName).
			Fix("add the line `Deps` to the struct; ctrlgen generates that type")
	}
	for _, name := range []string{"Deps", "Setup"} {
		if at, ok := r.pkg.Declared[name]; ok {
			r.diags.Errorf(at, "the wiring of %s declares %s too", typeName, name).Fix("rename this one")
		}
	}
}

func isDeps(field *ast.Field) bool {
	typ, ok := field.Type.(*ast.Ident)
	return ok && typ.Name == "Deps" && (len(field.Names) == 0 || field.Names[0].Name == "Deps")
}
