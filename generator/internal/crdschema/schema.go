package crdschema

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// describer turns Go types into schemas. It takes their JSON form from the model.
type describer struct {
	api      *model.API
	program  *load.Program
	diags    *diag.List
	settings config.CRD
	// descriptions is DescribeAll, DescribeOwn or DescribeNone.
	descriptions string

	done map[types.Type]*described
	// path holds the named types that are being described, outermost first.
	path []frame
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
		if jsonform.Of(t).Kind == jsonform.Bytes {
			return leaf(props{Type: "string", Format: "byte"})
		}
		return b.holding(props{Type: "array"}, t.Elem())
	case *types.Array:
		if b.settings.IsCompatible(config.CompatibleArrays) {
			return b.holding(props{Type: "array"}, t.Elem())
		}
		// Decoding would silently pad or cut any other length.
		return b.holding(props{Type: "array", MinItems: new(t.Len()), MaxItems: new(t.Len())}, t.Elem())
	case *types.Map:
		return b.useMap(t)
	case *types.Struct:
		if form := jsonform.Of(t); form.Marshals() {
			if d := b.usePromoted(form); d != nil {
				return d
			}
		}
		return b.useStruct(t, false)
	case *types.Interface:
		return refuse(
			"for free-form data use runtime.RawExtension or apiextensionsv1.JSON",
			"it holds an interface, which JSON cannot be read into faithfully",
		)
	}
	return refuse("an API type holds only data: move it to another type", "it holds a %s", spell(t))
}

func (b *describer) useMap(t *types.Map) *draft {
	kind, read := jsonform.KeyKind(t.Key()), jsonform.Of(t.Key()).Reader != nil
	if kind != jsonform.String && kind != jsonform.Invalid && (kind != jsonform.Text || !read) {
		return refuse(
			"use a string as the key, or a list of structs with +listType=map",
			"its map key is %s, and keys in JSON are strings",
			spell(t.Key()),
		)
	}
	d := b.holding(props{Type: "object"}, t.Elem())
	values := d.item.finish()
	d.schema.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values.schema}
	d.item = nil
	return d
}

func (b *describer) holding(schema props, elem types.Type) *draft {
	item := b.use(elem)
	b.merge(item, elem, nil)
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
		if b.api.TypesFailed {
			d.fault = nil
		}
		return d
	case info&types.IsBoolean != 0:
		return leaf(props{Type: "boolean"})
	case info&types.IsString != 0:
		return leaf(props{Type: "string"})
	case info&types.IsFloat != 0:
		return leaf(props{Type: "number"})
	case kind == types.Int32, kind == types.Uint32 && b.settings.IsCompatible(config.CompatibleUint32):
		return leaf(props{Type: "integer", Format: "int32"})
	case kind == types.Int64 || kind == types.Uint32 || kind == types.Uint64:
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
			isLocal := func(f frame) bool { return f.decl.Package.Local }
			if form := jsonform.Of(t); form.Kind == jsonform.Struct && !slices.ContainsFunc(cycle, isLocal) {
				return b.cut(form)
			}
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
	d := &draft{described: *ref, ref: ref, keepsEnum: b.settings.IsCompatible(config.CompatibleEnums)}
	d.schema = props{Type: ref.typ, XIntOrString: ref.intOrString}
	return d
}

// cut describes a dependency's struct where it recurs, which the user cannot change. The server stores all of it, and
// checks only its scalars, for those may be the keys of a list.
func (b *describer) cut(form jsonform.Form) *draft {
	d := leaf(props{Type: "object", XPreserveUnknownFields: new(true), Properties: map[string]props{}})
	for _, f := range form.Fields() {
		at := subject{b.program.Owner(f.Var), f.Var}
		if _, scalar := jsonform.Of(f.Type()).Type.Underlying().(*types.Basic); !scalar || at.decl == nil {
			continue
		}
		d.schema.Properties[f.Key] = b.useField(f, at, b.program.FieldMarkers(f.Var)).finish().schema
		d.nodes++
		if b.api.Required(f) {
			d.schema.Required = append(d.schema.Required, f.Key)
		}
	}
	slices.Sort(d.schema.Required)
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
	if load.Is(t, model.MetaV1, "ObjectMeta") && b.settings.IsCompatible(config.CompatibleMetadata) {
		return leaf(props{Type: "object"})
	}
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
		jsonform.Of(base).Marshals() && !jsonform.Of(t).Marshals() {
		base = t.Underlying()
	}
	if s, ok := base.(*types.Struct); ok {
		return b.useStruct(s, jsonform.Of(t).Kind == jsonform.Custom)
	}
	return b.use(base)
}
