package crdschema

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

func options(tag reflect.StructTag) []string { return strings.Split(tag.Get("json"), ",")[1:] }

// checkTags reports the fields that encoding/json would drop, or store under another key than their author meant.
func (b *describer) checkTags(d *draft, s *types.Struct) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), reflect.StructTag(s.Tag(i))
		if at := (subject{b.program.Owner(field), field}); at.decl != nil && editable(b.program, at.decl) {
			if f := tagFault(field, tag); f != nil {
				b.report(d, at, f)
			}
			b.warnOfOptions(at, tag)
		}
	}
	b.checkKeys(d, s)
}

// checkKeys reports two fields with one key. A struct may hide a field of one that it embeds by declaring it again, and
// a dependency's struct may hide any.
func (b *describer) checkKeys(d *draft, s *types.Struct) {
	type holder struct{ outer, inner *types.Var }
	holders := map[string]holder{}
	for _, f := range jsonform.Of(s).Declared() {
		stored := []jsonform.Field{f}
		if f.Inline() && load.Embeds(f.Type(), s) {
			continue // a cycle, which is reported as one
		} else if f.Inline() {
			stored = jsonform.Of(f.Type()).Fields()
		}
		at := subject{b.program.Owner(f.Var), f.Var}
		for _, inner := range stored {
			first, taken := holders[inner.Key]
			holders[inner.Key] = holder{f.Var, inner.Var}
			if !taken || at.decl == nil {
				continue
			}
			hides := (first.outer == first.inner) != (f.Var == inner.Var)
			same := first.inner.Name() == inner.Name() && types.Identical(load.Deref(first.inner.Type()), load.Deref(inner.Type()))
			if hides && (same || !at.decl.Package.Local) {
				continue
			}
			other := b.diags.Show(b.program.Position(first.outer.Pos()))
			b.report(d, at, &fault{
				what:   fmt.Sprintf("the JSON key %q is also that of %s at %s", inner.Key, first.outer.Name(), other),
				remedy: "give each field a key of its own: JSON keeps at most one of them",
			})
		}
	}
}

func tagFault(field *types.Var, tag reflect.StructTag) *fault {
	value, tagged := tag.Lookup("json")
	key, _, _ := strings.Cut(value, ",")
	inlined := field.Embedded() && load.StructOf(field.Type()) != nil
	example := "`json:\"" + lowerCamel(field.Name()) + ",omitempty\"`"
	suggested := "give it a tag such as " + example + ", or `json:\"-\"` if it is not to be stored"
	switch {
	case value == "-" || invalid(field.Type()):
	case !field.Exported() && !inlined:
		if tagged {
			return &fault{
				what:   "it is not exported, so JSON ignores it and its tag",
				remedy: "start its name with a capital letter, or remove the tag",
			}
		}
	case !field.Exported() && isPointer(field.Type()):
		return &fault{
			what:   "JSON cannot be read into an embedded pointer to an unexported struct",
			remedy: "export the type, or embed it by value",
		}
	case !tagged && strings.Contains(string(tag), "json"):
		return &fault{what: "its tag is malformed", remedy: suggested}
	case key == "" && !inlined && strings.Contains(value, ",inline"):
		return &fault{what: "only an embedded struct can be inline", remedy: "embed it, or " + suggested}
	case key == "" && !inlined:
		return &fault{what: "it has no JSON key", remedy: suggested}
	case key == "omitempty" || key == "omitzero" || key == "inline" && inlined:
		return &fault{
			what:   fmt.Sprintf("its tag makes %q the JSON key", key),
			remedy: "put a comma before an option, as in `json:\"name,omitempty\"` or `json:\",inline\"`",
		}
	case key != "" && !jsonform.ValidKey(key):
		return &fault{
			what:   fmt.Sprintf("encoding/json does not accept the key %q", key),
			remedy: "leave out quotes and backslashes",
		}
	}
	return nil
}

func (b *describer) warnOfOptions(at subject, tag reflect.StructTag) {
	known := []string{"omitempty", "omitzero", "inline", "string"}
	for _, option := range options(tag) {
		if meant := diag.Closest(option, known); meant != "" && meant != option {
			b.diags.Warnf(b.program.Position(at.pos()), "%s has the unknown JSON option %q", at, option).
				Fix("did you mean %s?", meant)
		}
	}
}

// lowerCamel turns URLPath into urlPath.
func lowerCamel(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]) && (i == 0 || i+1 == len(runes) || !unicode.IsLower(runes[i+1])); i++ {
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}
