package jsonform

import (
	"go/types"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// Field is a struct's field as encoding/json sees it.
type Field struct {
	*types.Var
	Tag reflect.StructTag
	// Key is the field's name in JSON. It is empty for an embedded struct whose fields are inlined.
	Key string
	// Named is true if the key comes from the tag, and not from the Go name.
	Named bool
	// OmitEmpty and OmitZero are the options of the tag. The first does nothing for a struct: see [Field.OmitsZero].
	OmitEmpty, OmitZero bool
	// Quoted is true if the option "string" takes effect: the value's JSON is written inside a string.
	Quoted bool
	// Via are the inlined structs that lead to the field, outermost first.
	Via []*types.Var
}

// Inline reports whether the field is an embedded struct whose fields stand for it.
func (f Field) Inline() bool { return f.Key == "" }

// Optional reports whether the tag asks to leave some value out.
func (f Field) Optional() bool { return f.OmitEmpty || f.OmitZero }

// OmitsZero reports whether the field is left out when it has the zero value of its Go type.
func (f Field) OmitsZero() bool {
	switch u := f.Type().Underlying().(type) {
	case *types.Struct:
		return f.OmitZero
	case *types.Array:
		return f.OmitZero || f.OmitEmpty && u.Len() == 0
	}
	return f.Optional()
}

// Declared returns the fields of a struct that encoding/json looks at, with each inlined struct as one. Some of them
// may lose their key to another: [Form.Fields] has those that are stored.
func (f Form) Declared() []Field {
	s, ok := f.Type.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	var fields []Field
	for i := range s.NumFields() {
		if field, seen := declared(s.Field(i), reflect.StructTag(s.Tag(i))); seen {
			fields = append(fields, field)
		}
	}
	return fields
}

func declared(v *types.Var, tag reflect.StructTag) (Field, bool) {
	t := types.Unalias(v.Type())
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	_, isStruct := t.Underlying().(*types.Struct)
	embedsStruct := v.Embedded() && isStruct
	value := tag.Get("json")
	if value == "-" || !v.Exported() && !embedsStruct {
		return Field{}, false
	}
	parts := strings.Split(value, ",")
	name, options := parts[0], parts[1:]
	field := Field{
		Var:       v,
		Tag:       tag,
		Named:     ValidKey(name),
		OmitEmpty: slices.Contains(options, "omitempty"),
		OmitZero:  slices.Contains(options, "omitzero"),
		Quoted:    slices.Contains(options, "string") && quotable(t),
	}
	switch {
	case field.Named:
		field.Key = name
	case !embedsStruct:
		field.Key = v.Name()
	}
	return field, true
}

func quotable(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basicKind(basic) != Invalid && basicKind(basic) != Unsupported && writer(t) == nil
}

// ValidKey reports whether a tag can give a field the key. encoding/json passes over any other.
func ValidKey(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", c)
	})
}

// Fields returns the fields that a struct stores, in the order in which they are written, with those of inlined structs
// in their place. Of several with one key the shallowest wins, and then the one whose tag names it. A tie drops them all.
func (f Form) Fields() []Field {
	candidates := f.candidates()
	byKey := make(map[string][]candidate, len(candidates))
	for _, c := range candidates {
		byKey[c.Key] = append(byKey[c.Key], c)
	}
	stored := slices.DeleteFunc(candidates, func(c candidate) bool {
		return c.twice || slices.ContainsFunc(byKey[c.Key], c.losesTo)
	})
	slices.SortFunc(stored, func(a, b candidate) int { return slices.Compare(a.order, b.order) })
	fields := make([]Field, len(stored))
	for i, c := range stored {
		fields[i] = c.Field
	}
	return fields
}

// Hidden returns the fields of inlined structs that lose their key to another field.
func (f Form) Hidden() []Field {
	if !slices.ContainsFunc(f.Declared(), Field.Inline) {
		return nil
	}
	stored := f.Fields()
	var hidden []Field
	for _, c := range f.candidates() {
		if len(c.Via) > 0 && !slices.ContainsFunc(stored, func(s Field) bool { return s.Var == c.Var }) {
			hidden = append(hidden, c.Field)
		}
	}
	return hidden
}

// Field returns the stored field that has a key.
func (f Form) Field(key string) (Field, bool) {
	for _, field := range f.Fields() {
		if field.Key == key {
			return field, true
		}
	}
	return Field{}, false
}

// FieldType returns the type of the field that a struct stores under a key, or nil. t may be nil.
func FieldType(t types.Type, key string) types.Type {
	if t == nil {
		return nil
	}
	if field, ok := Of(t).Field(key); ok {
		return field.Type()
	}
	return nil
}

// candidate is a field that claims a key.
type candidate struct {
	Field
	// order holds the place of the field in its struct, after those of the fields in Via.
	order []int
	// twice is true if the field's struct is inlined more than once at that depth, so that it ties with itself.
	twice bool
}

func (c candidate) losesTo(other candidate) bool {
	switch {
	case slices.Equal(c.order, other.order):
		return false
	case len(c.Via) != len(other.Via):
		return len(other.Via) < len(c.Via)
	}
	return other.Named || !c.Named
}

// candidates goes through the inlined structs level by level, and through each of them once.
func (f Form) candidates() []candidate {
	type inlined struct {
		t     types.Type
		via   []*types.Var
		order []int
		twice bool
	}
	var found []candidate
	queue := []inlined{{t: f.Type}}
	for next := 0; next < len(queue); next++ {
		holder := queue[next]
		for i, field := range (Form{Type: holder.t}).Declared() {
			order := append(slices.Clip(holder.order), i)
			if !field.Inline() {
				field.Via = holder.via
				found = append(found, candidate{Field: field, order: order, twice: holder.twice})
				continue
			}
			inner := inlined{t: pointee(field.Type()), via: append(slices.Clip(holder.via), field.Var), order: order}
			earlier := slices.IndexFunc(queue, func(other inlined) bool { return types.Identical(other.t, inner.t) })
			switch {
			case earlier < 0 && len(inner.via) <= deepest:
				queue = append(queue, inner)
			case earlier >= 0 && len(queue[earlier].via) == len(inner.via):
				queue[earlier].twice = true
			}
		}
	}
	return found
}

// deepest ends the walk through a generic struct that embeds ever larger instances of itself, which does not compile.
const deepest = 64
