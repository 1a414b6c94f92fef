package clients

import (
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	applyargs "k8s.io/code-generator/cmd/applyconfiguration-gen/args"
	applygen "k8s.io/code-generator/cmd/applyconfiguration-gen/generators"
	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

func (r *run) planApplyConfigurations() error {
	dir := r.paths.Layout.ApplyConfiguration
	args := applyargs.New()
	args.OutputDir, args.OutputPkg = r.paths.Abs(dir), r.paths.Import(dir)
	for name, pkg := range r.external {
		args.ExternalApplyConfigurations[gengotypes.ParseFullyQualifiedName(name)] = pkg
	}

	r.metaSetters.off = r.replacesMetaTypes()

	// Upstream writes the Extract functions only if it is given a schema, and takes that only as a file. An empty one
	// will do, since the file that would hold it is written by mergeSchema.
	if r.withExtract {
		temp, err := scratch.Dir()
		if err != nil {
			return err
		}
		defer os.RemoveAll(temp)
		const emptySchema = `{"swagger": "2.0", "info": {"title": "none", "version": "0"}, "paths": {}}`
		args.OpenAPISchemaFilePath = filepath.Join(temp, "openapi.json")
		if err := os.WriteFile(args.OpenAPISchemaFilePath, []byte(emptySchema), 0o600); err != nil {
			return err
		}
	}

	c := converter{
		run: r, universe: r.packageUniverse(),
		external: args.ExternalApplyConfigurations, done: map[types.Type]*gengotypes.Type{},
	}
	for _, pkg := range r.served {
		for _, decl := range pkg.Decls {
			if decl.Obj != nil && !decl.Obj.IsAlias() && decl.Spec.TypeParams == nil {
				c.convert(decl.Obj.Type())
			}
		}
	}
	for _, t := range c.done {
		if slices.ContainsFunc(t.Members, func(m gengotypes.Member) bool { return m.Embedded }) {
			t.Members = withSetters(t, nil, false).Members
		}
	}
	schema := path.Join(dir, "internal", "internal.go")
	r.add(schema, r.mergeSchema)
	return r.plan(&tool{
		universe: c.universe,
		namers: func() namer.NameSystems {
			namers := applygen.NameSystems()
			namers["public"] = beyondASCII(namers["public"])
			namers["private"] = avoid(
				namers["private"],
				"b",
				"err",
				"internal",
				"managedfields",
				"fieldManager",
				"subresource",
				"nil",
			)
			return namers
		},
		targets:  func(c *generator.Context) []generator.Target { return applygen.GetTargets(c, args) },
		replaced: schema,

		writesApplyConfigurations: true,
	})
}

// converter turns go/types into gengo's types. It shows a struct as JSON sees it, and reshapes the fields for which
// upstream's apply configuration would not compile.
type converter struct {
	*run
	universe gengotypes.Universe
	external map[gengotypes.Name]string
	done     map[types.Type]*gengotypes.Type
}

func (c converter) convert(t types.Type) *gengotypes.Type {
	t = types.Unalias(t)
	if out := c.done[t]; out != nil {
		return out
	}
	out := &gengotypes.Type{}
	switch t := t.(type) {
	case *types.Named:
		return c.convertNamed(t)
	case *types.Basic:
		out.Kind, out.Name.Name = gengotypes.Builtin, t.Name()
	case *types.Pointer:
		out = pointerTo(c.convert(t.Elem()))
	case *types.Slice:
		out = sliceOf(c.convert(t.Elem()))
	case *types.Array:
		out.Kind, out.Elem, out.Len = gengotypes.Array, c.convert(t.Elem()), t.Len()
		out.Name.Name = "[" + strconv.FormatInt(t.Len(), 10) + "]" + out.Elem.String()
	case *types.Map:
		out = c.convertMap(t)
	case *types.Struct:
		out.Kind, out.Name.Name = gengotypes.Builtin, t.String() // keeps the tags, which upstream would drop
		if types.TypeString(t, func(*types.Package) string { return "" }) != t.String() {
			out.Name.Name = "any" // it names a type that upstream would not import
		}
	default:
		out = anyType()
	}
	c.done[t] = out
	return out
}

func (c converter) convertMap(t *types.Map) *gengotypes.Type {
	key, elem := c.convert(t.Key()), c.convert(t.Elem())
	if key.Name == anyType().Name { // another package cannot name it
		if jsonform.KeyKind(t.Key()) == jsonform.Text {
			return anyType()
		}
		key = c.convert(t.Key().Underlying())
	}
	name := gengotypes.Name{Name: "map[" + key.String() + "]" + elem.String()}
	return &gengotypes.Type{Kind: gengotypes.Map, Name: name, Key: key, Elem: elem}
}

func anyType() *gengotypes.Type {
	return &gengotypes.Type{Kind: gengotypes.Builtin, Name: gengotypes.Name{Name: "any"}}
}

func pointerTo(elem *gengotypes.Type) *gengotypes.Type {
	return &gengotypes.Type{Kind: gengotypes.Pointer, Name: gengotypes.Name{Name: "*" + elem.String()}, Elem: elem}
}

func sliceOf(elem *gengotypes.Type) *gengotypes.Type {
	return &gengotypes.Type{Kind: gengotypes.Slice, Name: gengotypes.Name{Name: "[]" + elem.String()}, Elem: elem}
}

func (c converter) name(t *types.Named) gengotypes.Name {
	name, pkg := gengotypes.Name{Name: t.Obj().Name()}, t.Obj().Pkg()
	if pkg == nil {
		return name
	}
	shown, served := c.shownAs[pkg.Path()]
	if !served {
		name.Package = pkg.Path()
		return name
	}
	name.Package = shown
	// Only the apply configuration of an unexported struct is ever named, and that must be exported.
	if _, isStruct := t.Underlying().(*types.Struct); isStruct && !t.Obj().Exported() {
		name.Name = capitalize(strings.TrimLeft(name.Name, "_"))
		for pkg.Scope().Lookup(name.Name) != nil {
			name.Name += "X"
		}
	}
	return name
}

func (c converter) convertNamed(t *types.Named) *gengotypes.Type {
	s, isStruct := t.Underlying().(*types.Struct)
	if t.Obj().Pkg() == nil || t.TypeArgs() != nil || !t.Obj().Exported() && !c.hasApplyConfiguration(t) {
		c.done[t] = anyType()
		// Another package cannot name it, but can name what it is made of, unless that is written in another way.
		if !isStruct && !jsonform.Of(t).Marshals() {
			c.done[t] = c.convert(t.Underlying())
		}
		return c.done[t]
	}
	out := c.universe.Type(c.name(t))
	c.done[t] = out
	if !isStruct {
		out.Kind, out.Underlying = gengotypes.Alias, c.convert(t.Underlying())
		return out
	}
	out.Kind = gengotypes.Struct
	if decl := c.api.Program.Decl(t.Obj()); decl != nil {
		out.CommentLines = prose(decl.Doc)
	}
	if kind := c.kindOf(out); kind != nil {
		out.CommentLines = append(out.CommentLines, kind.ClientTags()...)
		c.extractsByJSON[out] = c.withExtract && kind.Serves("apply") && defeatsReflection(t, map[types.Type]bool{})
	}
	if c.hasApplyConfiguration(t) {
		out.Members = c.members(t)
		if c.fromCRD(t) {
			c.makeLossless(out, s)
		}
	}
	return out
}

// prose drops the markers from a comment, so that upstream sees no tag but the model's.
func prose(lines []string) []string {
	isMarker := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "+") }
	return slices.DeleteFunc(slices.Clone(lines), isMarker)
}

// hasApplyConfiguration reports whether a type is a struct with one of ours or of client-go's.
// A type that chooses its own JSON form stands for itself, since a copy of its fields would lose that.
func (c converter) hasApplyConfiguration(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.TypeArgs() != nil {
		return false
	}
	if _, isStruct := named.Underlying().(*types.Struct); !isStruct {
		return false
	}
	name := c.name(named)
	if c.served[name.Package] == nil {
		return c.external[name] != ""
	}
	if c.kindOf(&gengotypes.Type{Name: name}) != nil {
		return true
	}
	form := jsonform.Of(named)
	return (!form.Marshals() || c.fromCRD(named)) && len(form.Fields()) > 0
}
