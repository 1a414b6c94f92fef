package crdschema

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/internal/shared/fieldpath"
)

// goField is the field of a Go struct that a node stands for, with its +ctrlgen:convert if it has one.
type goField struct {
	subject
	marker *marker.Marker
	args   marker.Convert
}

// fieldAt returns the zero value for a dependency's field. It notes the markers as heeded.
func (b *builder) fieldAt(kind *model.Kind, steps []step) goField {
	at := location{steps: steps}
	b.trace(kind, &at)
	if at.below != "" || at.own.field == nil {
		return goField{}
	}
	f := goField{subject: at.own}
	for _, m := range b.program.FieldMarkers(f.field).Under(marker.ConvertName) {
		b.heeded[m.Pos] = true
		if args, ok := parseMarker[marker.Convert](m); ok {
			f.marker = &m
			f.args.Hub = cmp.Or(args.Hub, f.args.Hub)
			f.args.ToHub = cmp.Or(args.ToHub, f.args.ToHub)
			f.args.FromHub = cmp.Or(args.FromHub, f.args.FromHub)
		}
	}
	return f
}

// positionOf returns that of the node's field, or of the nearest one of the project's that holds it.
func (b *builder) positionOf(n node) token.Pos {
	at := location{steps: n.steps}
	b.trace(n.kind, &at)
	return at.own.pos()
}

// findInHub returns the node that a marker names. parent is the counterpart of the field's, or nil.
func (c *comparison) findInHub(own node, parent *node, f goField) (node, bool) {
	at, steps, ok := c.startOfPath(own, parent, f)
	if !ok {
		return node{}, false
	}
	for _, s := range steps {
		member, ok := at.member(s.Key)
		if !ok || !slices.ContainsFunc(at.members(), func(other node) bool { return other.key() == s.Key }) {
			c.errorf(f.marker.Pos, "%s has no field %s to convert to", c.hub.version(), member).
				Fix("%s", diag.Choose(s.Key, slices.Sorted(maps.Keys(at.schema.Properties))))
			return node{}, false
		}
		at = member
	}
	isStatus := func(n node) bool { return n.steps[0].Key == "status" }
	if own.kind.StatusSubresource && (isStatus(own) != isStatus(at) || isStatus(own) && (len(own.steps) == 1) != (len(at.steps) == 1)) {
		c.errorf(f.marker.Pos, "%s cannot move to %s, since the status is written apart from the rest", own, at).
			Fix("remove the marker, so that each version keeps a field of its own")
		return node{}, false
	}
	return at, true
}

// startOfPath returns the node of the hub that a marker's path starts at, and the steps from there. All of them are keys.
func (c *comparison) startOfPath(own node, parent *node, f goField) (start node, steps []step, ok bool) {
	path := f.args.Hub
	steps, err := parseHubPath(path)
	if err != nil {
		c.errorf(f.marker.Pos, "%s is no path: %v", path, err).Fix(`write it as in hub=.spec.ports[].name or hub=.spec["a.b"]`)
		return node{}, nil, false
	}
	isWhole, depth := strings.HasPrefix(path, "."), len(c.hub.steps)
	inScope := isWhole && len(steps) > depth && slices.Equal(steps[:depth], c.hub.steps)
	if inScope {
		steps = steps[depth:]
	}
	switch {
	case isWhole && !inScope, slices.Contains(steps, step{Element: true}):
		c.errorf(f.marker.Pos, "%s cannot move into or out of a list or a map", own).
			Fix("name a path that starts with %s. and has no further []; or convert a field that holds both with toHub and fromHub", c.hub)
	case isWhole:
		return c.hub, steps, true
	case parent == nil:
		c.errorf(f.marker.Pos, "%s lacks the parent of %s, so %q is no place there", c.hub.version(), own, path).
			Fix("give the whole path, as in hub=.spec%s", crddiff.Path(steps...))
	default:
		return *parent, steps, true
	}
	return node{}, nil, false
}

// parseHubPath also takes a path whose first key has no dot before it.
func parseHubPath(path string) ([]step, error) {
	if !strings.HasPrefix(path, ".") && !strings.HasPrefix(path, "[") {
		path = "." + path
	}
	parsed, err := fieldpath.Parse(path)
	var steps []step
	for _, s := range parsed {
		steps = append(steps, step{Key: s.Key, Element: s.All})
	}
	return steps, err
}

func (c *comparison) refuseFunctionsAlone(own node, f goField) {
	if f.marker != nil {
		c.errorf(f.marker.Pos, "%s has no field in the place of %s", c.hub.version(), own).Fix("name the hub's field with hub=...")
	}
}

func (c *comparison) reportShape(own, hub node, ownShape, hubShape string) {
	c.errorf(c.positionOf(own), "%s is %s in %s, and %s is %s in %s", own, ownShape, own.version(), hub, hubShape, hub.version()).
		Fix("write a function for each way, and name them above this field: `// +%s:toHub=ToHub,fromHub=FromHub`", marker.ConvertName)
}

// findFunctions adds the pair that a marker names. The compiler checks their types.
func (c *comparison) findFunctions(d *model.Difference, own, hub node, f goField) {
	d.Own.Type, d.Hub.Type = c.typeAt(own), c.typeAt(hub)
	pkg := f.decl.Package
	spell := func(t types.Type) string {
		return types.TypeString(t, func(other *types.Package) string {
			if other.Path() == pkg.PkgPath {
				return ""
			}
			return other.Name()
		})
	}
	find := func(argument, name string, from, to types.Type) model.Func {
		signature := fmt.Sprintf("func %s(%s) %s", cmp.Or(name, "Name"), spell(from), spell(to))
		switch symbol, declared := pkg.Symbol(name); {
		case name == "":
			c.errorf(f.marker.Pos, "the functions of %s lack %s", own, argument).Fix("write `%s`, and add %s=Name", signature, argument)
		case !declared || symbol.Func == nil:
			c.errorf(f.marker.Pos, "the package %s has no function %s", pkg.Name, name).Fix("write `%s`", signature)
		case !token.IsExported(name):
			c.errorf(symbol.Pos, "%s is not exported, so the conversion cannot call it", name).Fix("start its name with a capital letter")
		case symbol.Func.Params.NumFields() != 1 || symbol.Func.Results.NumFields() != 1:
			c.errorf(symbol.Pos, "%s cannot convert %s", name, own).
				Fix("make it `%s`. It returns no error, since a valid object must always convert", signature)
		case hasStar(symbol.Func.Params.List[0]) || hasStar(symbol.Func.Results.List[0]):
			c.errorf(symbol.Pos, "%s cannot convert %s", name, own).
				Fix("make it `%s`, with no pointer. It is not called for an absent field", signature)
		}
		return model.Func{ImportPath: pkg.PkgPath, Name: name}
	}
	d.ToHub = find("toHub", f.args.ToHub, d.Own.Type, d.Hub.Type)
	d.FromHub = find("fromHub", f.args.FromHub, d.Hub.Type, d.Own.Type)
	if own.kind.StatusSubresource && own.String() == ".status" {
		c.errorf(f.marker.Pos, "functions cannot convert the status as a whole").Fix("convert its fields")
	}
}

// refuseTakenRecord reports a field that has the name under which the unrounded value of its sibling is kept.
func (c *comparison) refuseTakenRecord(converted node) {
	key := converted.key() + "-original"
	if sibling, ok := converted.parent.member(key); ok {
		c.errorf(c.positionOf(sibling), "%s of %s has the name under which the conversion keeps %s", sibling, sibling.version(), converted).
			Fix("give it another JSON key, or convert a field that holds both with toHub and fromHub")
	}
}

func hasStar(parameter *ast.Field) bool {
	_, is := parameter.Type.(*ast.StarExpr)
	return is
}

// typeAt returns the Go type of a node, without its pointer.
func (b *builder) typeAt(n node) types.Type {
	t := n.kind.Decl.Obj.Type()
	for _, s := range n.steps {
		if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok && s.Element {
			t = container.Elem()
		} else if fields := fieldsTo(t, s.Key); len(fields) > 0 {
			t = fields[len(fields)-1].Type()
		}
		t = load.Deref(t)
	}
	return t
}
