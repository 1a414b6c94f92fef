package clients

import (
	"cmp"
	"go/token"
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

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

func (r *run) planApplyConfigurations() error {
	dir := r.paths.Layout.ApplyConfiguration
	args := applyargs.New()
	args.OutputDir, args.OutputPkg = r.paths.Abs(dir), r.paths.Import(dir)

	// Upstream writes the Extract functions only if it is given a schema, and takes that only as a file. An empty one
	// will do, since the file that would hold it is written by mergeSchema.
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
	schema := path.Join(dir, "internal", "internal.go")
	r.add(schema, r.mergeSchema)
	return r.plan(&tool{
		universe: c.universe,
		namers: func() namer.NameSystems {
			namers := applygen.NameSystems()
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
		out.Kind, out.Key, out.Elem = gengotypes.Map, c.convert(t.Key()), c.convert(t.Elem())
		out.Name.Name = "map[" + out.Key.String() + "]" + out.Elem.String()
	case *types.Struct:
		out.Kind, out.Name.Name = gengotypes.Builtin, t.String() // keeps the tags, which upstream would drop
		if types.TypeString(t, func(*types.Package) string { return "" }) != t.String() {
			out.Name.Name = "any" // it names a type that upstream would not import
		}
	default:
		out.Kind, out.Name.Name = gengotypes.Builtin, "any"
	}
	c.done[t] = out
	return out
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
		name.Name = namer.IC(strings.TrimLeft(name.Name, "_"))
		for pkg.Scope().Lookup(name.Name) != nil {
			name.Name += "X"
		}
	}
	return name
}

func (c converter) convertNamed(t *types.Named) *gengotypes.Type {
	s, isStruct := t.Underlying().(*types.Struct)
	if t.Obj().Pkg() == nil || t.TypeArgs() != nil || !t.Obj().Exported() && !c.hasApplyConfiguration(t) {
		c.done[t] = &gengotypes.Type{Kind: gengotypes.Builtin, Name: gengotypes.Name{Name: "any"}}
		if !isStruct { // another package cannot name it, but can name what it is made of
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
	}
	if c.hasApplyConfiguration(t) {
		out.Members = c.members(s)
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
	s, ok := named.Underlying().(*types.Struct)
	if !ok {
		return false
	}
	name := c.name(named)
	if c.served[name.Package] == nil {
		return c.external[name] != ""
	}
	if c.kindOf(&gengotypes.Type{Name: name}) != nil {
		return true
	}
	return (!load.Marshals(named) || c.fromCRD(named)) && len(load.FlatJSONFields(s)) > 0
}

func (c converter) members(s *types.Struct) []gengotypes.Member {
	var members []gengotypes.Member
	for _, f := range load.JSONFields(s) {
		switch inner := load.Deref(f.Type()); {
		case f.Key != "":
			embedded := f.Embedded() && c.hasApplyConfiguration(f.Type()) && !load.Embeds(inner, s)
			members = append(members, c.member(f, embedded))
		case c.hasApplyConfiguration(inner) && !load.Embeds(inner, s):
			members = append(members, gengotypes.Member{
				Name: f.Name(), Embedded: true, Tags: `json:",inline"`, Type: c.convert(inner), CommentLines: c.comment(f),
			})
		default:
			// Upstream's setters take the fields of an inlined struct for pointers, which they are only in an apply configuration.
			for _, promoted := range load.FlatJSONFields(load.StructOf(inner)) {
				if !slices.ContainsFunc(load.JSONFields(s), func(own load.JSONField) bool { return own.Key == promoted.Key }) {
					members = append(members, c.member(promoted, false))
				}
			}
		}
	}
	avoidClashes(members)
	return members
}

// avoidClashes renames or retypes the members for which upstream would declare one name twice.
func avoidClashes(members []gengotypes.Member) {
	names, ensured := map[string]bool{"IsApplyConfiguration": true}, map[string]bool{}
	var reserve func([]gengotypes.Member)
	reserve = func(members []gengotypes.Member) { // the setters of embedded structs are repeated on this one
		for _, m := range members {
			names["With"+m.Name] = true
			if m.Embedded {
				reserve(cmp.Or(m.Type.Elem, m.Type).Members)
			}
			if m.Embedded && (m.Name == "ObjectMeta" || m.Name == "TypeMeta") {
				names["GetName"], names["GetNamespace"], names["GetKind"], names["GetAPIVersion"] = true, true, true, true
			}
		}
	}
	reserve(members)
	for i := range members {
		m := &members[i]
		for !m.Embedded && (names[m.Name] || !token.IsExported(m.Name)) { // a field may not share its name with a setter
			m.Name = "Field" + m.Name
		}
		names[m.Name] = true
		// Upstream names a helper after the element of a pointer to a slice, so only one field may have each.
		if t := m.Type; t.Kind == gengotypes.Pointer && t.Elem.Kind == gengotypes.Slice && len(t.Elem.Elem.Members) > 0 {
			if elem := t.Elem.Elem; ensured[elem.Name.Name] {
				m.Type = pointerTo(sliceOf(&gengotypes.Type{Kind: gengotypes.Alias, Name: elem.Name, Underlying: elem}))
			}
			ensured[t.Elem.Elem.Name.Name] = true
		}
	}
}

// comment returns the prose of a field's doc comment.
func (c converter) comment(f load.JSONField) []string {
	if field := c.api.Program.Field(f.Var); field != nil {
		return prose(load.Lines(field.Doc))
	}
	return nil
}

func (c converter) member(f load.JSONField, embedded bool) gengotypes.Member {
	m := gengotypes.Member{
		Name: f.Name(), Embedded: embedded, Type: c.convert(f.Type()),
		Tags: "json:" + strconv.Quote(f.Key+",omitempty"), CommentLines: c.comment(f),
	}
	if c.namesUnexported(f.Type(), true, map[types.Type]bool{}) {
		m.Type = &gengotypes.Type{Kind: gengotypes.Builtin, Name: gengotypes.Name{Name: "any"}}
		return m
	}
	// Upstream's setter dereferences the elements of a slice of pointers. It sets a pointer to that slice whole.
	slice, ok := types.Unalias(f.Type()).(*types.Slice)
	if ok && m.Type.Elem.Kind == gengotypes.Pointer && !c.hasApplyConfiguration(load.Deref(slice.Elem())) {
		m.Type = pointerTo(m.Type)
	}
	return m
}

// namesUnexported reports whether upstream would name an unexported struct in a field's type. It puts the apply
// configuration in the struct's place only behind the outermost pointers, or directly inside one list or map.
func (c converter) namesUnexported(t types.Type, outermost bool, seen map[types.Type]bool) bool {
	if outermost {
		t = load.Deref(t)
		if c.hasApplyConfiguration(t) {
			return false
		}
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if t.Obj().Exported() || seen[t] {
			return false
		}
		seen[t] = true
		return c.hasApplyConfiguration(t) || c.namesUnexported(t.Underlying(), false, seen)
	case *types.Array:
		return c.namesUnexported(t.Elem(), false, seen)
	case interface{ Elem() types.Type }:
		return (!outermost || !c.hasApplyConfiguration(t.Elem())) && c.namesUnexported(t.Elem(), false, seen)
	}
	return false
}
