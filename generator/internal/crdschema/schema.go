package crdschema

import (
	"fmt"
	"go/types"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

type props = apiextensionsv1.JSONSchemaProps

// described is the schema of a Go type. Its parts are shared with other schemas, and inlined structs are still in allOf.
type described struct {
	schema props
	// typ is the JSON type, which may be hidden in allOf.
	typ         string
	intOrString bool
	// nodes is the size that the schema has once nothing is shared.
	nodes int
	// fault waits for a field of the project to be reported at.
	fault *fault
	// broken is true if something inside has a fault, reported or not.
	broken bool
}

// fault is why a type cannot be stored.
type fault struct {
	what, remedy string
	// in names the dependency's field that has the fault, if one does.
	in string
	// shapeless is true if a marker on the field can make up for it.
	shapeless bool
}

// draft is a use of a type, to which markers can still add.
type draft struct {
	described
	// ref is the named type that is used. Then schema holds only what this use adds to it.
	ref *described
	// item is the element of a list.
	item   *draft
	marked bool
}

// finish merges a use with its type the way controller-tools does.
func (d *draft) finish() described {
	out := d.described
	if d.item != nil {
		item := d.item.finish()
		out.schema.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item.schema}
	}
	out.typ, out.intOrString = out.schema.Type, out.schema.XIntOrString
	if d.ref == nil {
		return out
	}
	own, base := out.schema, d.ref.schema
	out.schema = base
	if d.marked || len(base.AllOf) > 0 {
		rules := own
		rules.Description, rules.Title, rules.ExternalDocs, rules.Example = "", "", nil, nil
		out.schema = props{
			AllOf: []props{base, rules}, Enum: own.Enum, // the merge would drop this enum for the type's
			Description: base.Description, Title: base.Title, ExternalDocs: base.ExternalDocs, Example: base.Example,
		}
	}
	override(&out.schema.Description, own.Description)
	override(&out.schema.Title, own.Title)
	override(&out.schema.ExternalDocs, own.ExternalDocs)
	override(&out.schema.Example, own.Example)
	return out
}

func override[T comparable](into *T, value T) {
	if value != *new(T) {
		*into = value
	}
}

// describer turns Go types into schemas. It follows what encoding/json does with them.
type describer struct {
	program *load.Program
	diags   *diag.List
	// descriptions is DescribeAll, DescribeOwn or DescribeNone.
	descriptions string
	// typesFailed is true if the type errors in the project have been reported.
	typesFailed bool

	done map[types.Type]*described
	// path holds the named types that are being described, outermost first.
	path []frame
	// optionalByDefault caches a marker of each package.
	optionalByDefault map[*load.Package]bool
}

type frame struct {
	t     types.Type
	decl  *load.TypeDecl
	field *types.Var
}

const cutRemedy = "keep the value out of the schema with `// +kubebuilder:validation:Schemaless` and\n" +
	"`// +kubebuilder:pruning:PreserveUnknownFields` above the field"

func leaf(schema props) *draft { return &draft{described: described{schema: schema, nodes: 1}} }

// refuse stands in for a type that cannot be stored, so that the rest of the CRD can still be checked.
func refuse(remedy, format string, args ...any) *draft {
	d := leaf(props{XPreserveUnknownFields: new(true)})
	d.broken, d.fault = true, &fault{what: fmt.Sprintf(format, args...), remedy: remedy}
	return d
}

func spell(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

func (b *describer) use(t types.Type) *draft {
	switch t := t.(type) {
	case *types.Alias:
		if t.Obj().Pkg() == nil || t.TypeArgs() != nil {
			return b.use(t.Rhs())
		}
		return b.refer(t, t.Obj())
	case *types.Named:
		if t.Obj().Pkg() == nil {
			return b.use(t.Underlying())
		}
		return b.refer(t, t.Obj())
	case *types.Basic:
		return b.useBasic(t)
	case *types.Pointer:
		return b.use(t.Elem())
	case *types.Slice:
		if basic, ok := t.Elem().Underlying().(*types.Basic); ok && basic.Kind() == types.Byte && !load.Marshals(t.Elem()) {
			return leaf(props{Type: "string", Format: "byte"})
		}
		return holding(props{Type: "array"}, b.use(t.Elem()))
	case *types.Array: // decoding would silently pad or cut any other length
		return holding(props{Type: "array", MinItems: new(t.Len()), MaxItems: new(t.Len())}, b.use(t.Elem()))
	case *types.Map:
		if basic, ok := t.Key().Underlying().(*types.Basic); (!ok || basic.Info()&types.IsString == 0) &&
			(!has(t.Key(), "MarshalText") || !has(t.Key(), "UnmarshalText")) && basic != types.Typ[types.Invalid] {
			return refuse(
				"use a string as the key, or a list of structs with +listType=map",
				"its map key is %s, and keys in JSON are strings",
				spell(t.Key()),
			)
		}
		d := holding(props{Type: "object"}, b.use(t.Elem()))
		values := d.item.finish()
		d.schema.AdditionalProperties, d.item = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values.schema}, nil
		return d
	case *types.Struct:
		return b.useStruct(t, false)
	case *types.Interface:
		return refuse(
			"for free-form data use runtime.RawExtension or apiextensionsv1.JSON",
			"it holds an interface, which JSON cannot be read into faithfully",
		)
	}
	return refuse("an API type holds only data: move it to another type", "it holds a %s", spell(t))
}

func holding(schema props, item *draft) *draft {
	d := &draft{described: described{schema: schema, nodes: item.nodes + 1, broken: item.broken}, item: item}
	if item.fault != nil {
		d.fault = new(*item.fault)
		d.fault.shapeless = false
	}
	return d
}

func (b *describer) useBasic(t *types.Basic) *draft {
	switch info, kind := t.Info(), t.Kind(); {
	case kind == types.Invalid:
		d := refuse("fix the declaration; `go vet` says more", "its type does not type-check")
		if b.typesFailed {
			d.fault = nil
		}
		return d
	case info&types.IsBoolean != 0:
		return leaf(props{Type: "boolean"})
	case info&types.IsString != 0:
		return leaf(props{Type: "string"})
	case info&types.IsFloat != 0:
		return leaf(props{Type: "number"})
	case kind == types.Int32 || kind == types.Uint32:
		return leaf(props{Type: "integer", Format: "int32"})
	case kind == types.Int64 || kind == types.Uint64:
		return leaf(props{Type: "integer", Format: "int64"})
	case info&types.IsInteger != 0 && kind != types.Uintptr:
		return leaf(props{Type: "integer"})
	}
	return refuse("use a string, an integer, or a struct of those", "it holds a %s, which JSON has no form for", t)
}

// refer uses a declared type, which is described once.
func (b *describer) refer(t types.Type, obj *types.TypeName) *draft {
	ref := b.done[t]
	if ref == nil {
		if cycle := b.cycle(t); cycle != nil {
			return refuse(
				"a CRD's schema cannot refer to itself: store the items in a flat list and refer to them by name, or\n"+cutRemedy,
				"%s contains itself: %s",
				obj.Name(),
				chain(cycle, obj),
			)
		}
		decl := b.program.Decl(obj)
		b.path = append(b.path, frame{t: t, decl: decl})
		ref = new(b.define(t, obj, decl).finish())
		b.path, b.done[t] = b.path[:len(b.path)-1], ref
	}
	d := &draft{described: *ref, ref: ref}
	d.schema = props{Type: ref.typ, XIntOrString: ref.intOrString}
	return d
}

// cycle returns the end of the path from where a type last stands in it, or nil. Every cycle has a named type.
func (b *describer) cycle(t types.Type) []frame {
	named, ok := t.(*types.Named)
	if !ok {
		return nil
	}
	var holders []*types.Named
	start := 0
	for i, f := range b.path {
		if holder, ok := f.t.(*types.Named); ok && holder.Obj() == named.Obj() {
			holders, start = append(holders, holder), i
		}
	}
	if !load.Recurs(holders, named) {
		return nil
	}
	return b.path[start:]
}

func chain(frames []frame, back *types.TypeName) string {
	var links []string
	for _, f := range frames {
		link := f.t.(interface{ Obj() *types.TypeName }).Obj().Name()
		if f.field != nil {
			link += "." + f.field.Name()
		}
		links = append(links, link)
	}
	return strings.Join(append(links, back.Name()), " -> ")
}

func (b *describer) define(t types.Type, obj *types.TypeName, decl *load.TypeDecl) *draft {
	if schema, ok := knownSchema(obj); ok {
		return leaf(schema)
	}
	if decl == nil {
		return b.useBasic(types.Typ[types.Invalid])
	}
	var d *draft
	documented := true
	switch t := t.(type) {
	case *types.Alias:
		d = b.use(t.Rhs())
		// As in controller-gen's output, a package's own alias takes the description of the type that it names.
		documented = d.ref == nil || len(b.path) < 2 || b.path[len(b.path)-2].decl.Package != decl.Package
	case *types.Named:
		d, documented = b.useMarshaler(t, decl)
		if d == nil {
			d = b.useDefinition(t, decl)
		}
	}
	if documented {
		d.schema.Description = b.description(decl, decl.Comment)
	}
	b.apply(d, decl.Markers, subject{decl: decl})
	return d
}

// useDefinition describes what a type is declared as. One that is declared as another named type has that one's rules too.
func (b *describer) useDefinition(t *types.Named, decl *load.TypeDecl) *draft {
	base := decl.Package.TypesInfo.TypeOf(decl.Spec.Type)
	if base == nil || t.TypeArgs() != nil || t.Underlying() == types.Typ[types.Invalid] ||
		load.Marshals(base) && !load.Marshals(t) {
		base = t.Underlying()
	}
	if s, ok := base.(*types.Struct); ok {
		return b.useStruct(s, has(t, "MarshalJSON"))
	}
	return b.use(base)
}

func has(t types.Type, method string) bool {
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, method)
	_, ok := found.(*types.Func)
	return ok
}
