package crdschema

import (
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

type step = crddiff.Step

// location is a place in a schema, and the Go behind it.
type location struct {
	steps  []step
	schema *props
	// keyword is what the server refuses there, and rest what follows it in the server's path.
	keyword, rest string
	// ofList is true if the fault is in what a set or a keyed list asks of its items. Then this is the list.
	ofList bool

	// own is the last field of the project on the way, or the kind. below is the JSON path from there, if a dependency has the rest.
	own   subject
	below string
	// sources are the field and the types whose markers shape the schema.
	sources []origin
}

type origin struct {
	subject
	markers marker.List
}

// locate follows one of the server's paths, such as .properties[spec].items.default, through the schema and the Go types.
func (b *builder) locate(kind *model.Kind, root *props, path string) location {
	var at location
	for at.schema = root; ; {
		if rest, ok := strings.CutPrefix(path, ".properties["); ok {
			key, found := "", false
			for candidate := range at.schema.Properties { // a key may hold any of the path's own signs
				if strings.HasPrefix(rest, candidate+"]") && len(candidate) >= len(key) {
					key, found = candidate, true
				}
			}
			if found {
				at.steps, at.schema, path = append(at.steps, step{Key: key}), new(at.schema.Properties[key]), rest[len(key)+1:]
				continue
			}
		}
		word := strings.TrimPrefix(path, ".")
		if end := strings.IndexAny(word, ".["); end >= 0 {
			word = word[:end]
		}
		if rest := path[min(len(word)+1, len(path)):]; (word == "items" || word == "additionalProperties") && rest != "" &&
			crddiff.Element(at.schema) != nil {
			at.steps, at.schema, path = append(at.steps, step{Element: true}), crddiff.Element(at.schema), rest
		} else {
			at.keyword, at.rest = word, rest
			break
		}
	}
	at.ofList = strings.HasPrefix(at.keyword, "x-kubernetes-list-")
	b.trace(kind, &at)
	return at
}

// Position returns where the project declares the value that some steps lead to in a kind, or else the nearest that holds it.
func Position(api *model.API, kind *model.Kind, steps []crddiff.Step) diag.Position {
	at := location{steps: steps}
	b := &builder{api: api, program: api.Program}
	b.trace(kind, &at)
	return api.Program.Position(at.own.pos())
}

// toList moves a location from the items of a list, or from one of their fields, to the list.
func (b *builder) toList(kind *model.Kind, root *props, at location) location {
	for i, s := range slices.Backward(at.steps) {
		if s.Element {
			at.steps, at.ofList = at.steps[:i], true
			break
		}
	}
	at.schema = crddiff.SchemaAt(root, at.steps)
	b.trace(kind, &at)
	return at
}

// trace takes a location's steps through the Go types.
func (b *builder) trace(kind *model.Kind, at *location) {
	at.own, at.below, at.sources = subject{decl: kind.Decl}, "", nil
	t := b.unwrap(kind.Decl.Obj.Type(), at)
	for _, s := range at.steps {
		if container, ok := t.(interface{ Elem() types.Type }); ok && s.Element {
			t = b.unwrap(container.Elem(), at)
			if at.below != "" {
				at.below += "[]"
			}
			continue
		}
		at.below += "." + s.Key
		for _, field := range fieldsTo(t, s.Key) {
			if owner := b.program.Owner(field); owner != nil {
				from := subject{owner, field}
				at.sources = []origin{{from, b.program.FieldMarkers(field)}}
				if editable(b.program, owner) {
					at.own, at.below = from, ""
				} else if at.below == "" {
					at.below = "." + s.Key
				}
			}
			t = field.Type()
		}
		t = b.unwrap(t, at)
	}
}

// fieldsTo returns the embedded fields that lead to a key, and then the field that has it.
func fieldsTo(t types.Type, key string) []*types.Var {
	field, ok := jsonform.Of(t).Field(key)
	if !ok {
		return nil
	}
	return append(slices.Clip(field.Via), field.Var)
}

// unwrap strips names and pointers from a type, and notes the markers of those names and of inlined structs.
func (b *builder) unwrap(t types.Type, at *location) types.Type {
	if pointer, ok := t.(*types.Pointer); ok {
		return b.unwrap(pointer.Elem(), at)
	}
	if named, ok := t.(interface{ Obj() *types.TypeName }); ok {
		decl := b.program.Decl(named.Obj())
		if decl != nil && !slices.ContainsFunc(at.sources, func(s origin) bool { return s.subject == subject{decl: decl} }) {
			at.sources = append(at.sources, origin{subject{decl: decl}, decl.Markers})
			if base := decl.Package.TypesInfo.TypeOf(decl.Spec.Type); base != nil {
				if inner := b.unwrap(base, at); decl.Spec.TypeParams == nil {
					return inner
				}
			}
		}
	}
	if s, ok := t.(*types.Struct); ok {
		for _, f := range jsonform.Of(s).Declared() {
			if f.Inline() {
				b.unwrap(f.Type(), at)
			}
		}
	}
	return t.Underlying()
}
