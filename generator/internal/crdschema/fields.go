package crdschema

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"unicode"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// subject is a declared type, or one of its fields.
type subject struct {
	decl  *load.TypeDecl
	field *types.Var
}

func (s subject) String() string {
	name := s.decl.Name
	if !s.decl.Package.Local {
		name = s.decl.Package.Name + "." + name
	}
	if s.field == nil {
		return "type " + name
	}
	return "field " + name + "." + s.field.Name()
}

func (s subject) pos() token.Pos {
	if s.field == nil {
		return s.decl.Spec.Name.Pos()
	}
	return s.field.Pos()
}

// editable reports whether the user wrote a declaration, and so can fix it.
func editable(program *load.Program, decl *load.TypeDecl) bool {
	return decl.Package.Local && !program.FromCRD(decl)
}

// report shows a fault at a field of the project, or leaves it on the struct for the field that uses that.
func (b *describer) report(on *draft, at subject, f *fault) {
	on.broken = true
	pos := b.program.Position(at.pos())
	switch {
	case !editable(b.program, at.decl):
		if on.fault == nil {
			on.fault = &fault{
				what:   f.what,
				remedy: "declare a type of your own with the fields that you need, or\n" + cutRemedy,
				in:     f.in,
			}
			if f.in == "" {
				on.fault.in = at.String()
			}
		}
	case f.in != "":
		b.diags.Errorf(pos, "%s cannot be stored because of %s: %s", at, f.in, f.what).UnlessErrorAt(pos).Fix("%s", f.remedy)
	default:
		b.diags.Errorf(pos, "%s cannot be stored: %s", at, f.what).UnlessErrorAt(pos).Fix("%s", f.remedy)
	}
}

// useStruct describes a struct. The tags of one that has its own MarshalJSON are only hints.
func (b *describer) useStruct(s *types.Struct, marshals bool) *draft {
	d := leaf(props{Type: "object", Properties: map[string]props{}})
	if !marshals {
		b.checkTags(d, s)
	}
	top := len(b.path) - 1
	var immutable []string
	for _, f := range load.JSONFields(s) {
		at := subject{b.program.Owner(f.Var), f.Var}
		tag, tagged := f.Tag.Lookup("json")
		if marshals && !tagged && f.Key != "" || at.decl == nil {
			continue
		}
		b.path[top].field = f.Var
		markers := b.program.FieldMarkers(f.Var)
		use := b.useField(f, at, markers)
		value := use.finish()
		d.nodes, d.broken = min(d.nodes+value.nodes, mostNodes), d.broken || value.broken
		if value.fault != nil {
			b.report(d, at, value.fault)
		}
		if f.Key == "" || marshals && strings.HasPrefix(tag, ",") {
			if value.typ == "object" || value.typ == "" && !value.intOrString {
				d.schema.AllOf = append(d.schema.AllOf, value.schema)
			}
			continue
		}
		d.schema.Properties[f.Key] = value.schema
		if b.required(f, at, markers) && !invalid(f.Type()) {
			d.schema.Required = append(d.schema.Required, f.Key)
		} else if markers.On("k8s:immutable") {
			immutable = append(immutable, f.Key)
		}
	}
	slices.Sort(d.schema.Required)
	for _, key := range immutable { // the field's own rule does not run when the field is removed
		d.schema.XValidations = append(d.schema.XValidations, apiextensionsv1.ValidationRule{
			Rule: fmt.Sprintf(
				"!has(oldSelf.%s) || has(self.%[1]s)",
				key,
			),
			Message: fmt.Sprintf("field %s is immutable once set", key),
		})
	}
	return d
}

func (b *describer) useField(f load.JSONField, at subject, markers marker.List) *draft {
	var d *draft
	switch basic, _ := load.Deref(f.Type()).Underlying().(*types.Basic); {
	case markers.On(schemalessMarker):
		d = leaf(props{})
	case basic != nil && basic.Info()&(types.IsInteger|types.IsFloat|types.IsBoolean) != 0 && slices.Contains(options(f.Tag), "string") && !load.Marshals(f.Type()):
		d = leaf(props{Type: "string"})
	default:
		d = b.use(f.Type())
	}
	if d.fault != nil && d.fault.shapeless && (statesType(markers) || preservesUnknown(markers)) {
		d = leaf(props{})
	}
	if syntax := b.program.Field(f.Var); syntax != nil {
		d.schema.Description = b.description(at.decl, syntax.Doc)
	}
	b.apply(d, markers, at)
	if d.fault == nil && editable(b.program, at.decl) {
		b.warnOfField(f, at, d)
	}
	return d
}

// invalid reports whether a type has an error. An embedded one may or may not be a struct.
func invalid(t types.Type) bool { return load.Deref(t).Underlying() == types.Typ[types.Invalid] }

func options(tag reflect.StructTag) []string { return strings.Split(tag.Get("json"), ",")[1:] }

func (b *describer) required(f load.JSONField, at subject, markers marker.List) bool {
	// The first of these that a field has decides.
	for _, name := range []string{"kubebuilder:validation:Optional", "kubebuilder:validation:Required", "optional", "k8s:optional", "required", "k8s:required"} {
		if len(markers.Named(name)) > 0 {
			return strings.HasSuffix(name, "equired")
		}
	}
	optional, known := b.optionalByDefault[at.decl.Package]
	if !known {
		optional = at.decl.Package.Markers.On("kubebuilder:validation:Optional")
		b.optionalByDefault[at.decl.Package] = optional
	}
	return !optional && !f.OmitEmpty
}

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

	type holder struct{ outer, inner *types.Var }
	holders := map[string]holder{}
	for _, f := range load.JSONFields(s) {
		stored := []load.JSONField{f}
		if f.Key == "" && load.Embeds(f.Type(), s) {
			continue // a cycle, which is reported as one
		} else if f.Key == "" {
			stored = load.FlatJSONFields(load.StructOf(f.Type()))
		}
		for _, inner := range stored {
			first, taken := holders[inner.Key]
			holders[inner.Key] = holder{f.Var, inner.Var}
			// A struct may redeclare a field of one that it embeds, to add rules to it.
			redeclares := taken && (first.outer == first.inner) != (f.Var == inner.Var) && first.inner.Name() == inner.Name() &&
				types.Identical(load.Deref(first.inner.Type()), load.Deref(inner.Type()))
			if at := (subject{b.program.Owner(f.Var), f.Var}); taken && !redeclares && at.decl != nil {
				b.report(d, at, &fault{
					what: fmt.Sprintf(
						"the JSON key %q is also that of %s at %s",
						inner.Key,
						first.outer.Name(),
						b.diags.Show(b.program.Position(first.outer.Pos())),
					),
					remedy: "give each field a key of its own: JSON keeps at most one of them",
				})
			}
		}
	}
}

func tagFault(field *types.Var, tag reflect.StructTag) *fault {
	value, tagged := tag.Lookup("json")
	key, _, _ := strings.Cut(value, ",")
	_, isPointer := types.Unalias(field.Type()).(*types.Pointer)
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
	case !field.Exported() && isPointer:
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
	case strings.ContainsFunc(key, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", c)
	}):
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

// description reads a doc comment as controller-gen does: without markers, notes that start with TODO, and what follows "---".
func (b *describer) description(decl *load.TypeDecl, doc *ast.CommentGroup) string {
	if doc == nil || b.descriptions == config.DescribeNone || b.descriptions == config.DescribeOwn && !decl.Package.Local {
		return ""
	}
	text := &ast.CommentGroup{List: slices.DeleteFunc(slices.Clone(doc.List), func(c *ast.Comment) bool {
		return c.Text[1] == '/' && strings.HasPrefix(strings.TrimSpace(c.Text[2:]), "+")
	})}
	block := slices.ContainsFunc(text.List, func(c *ast.Comment) bool { return c.Text[1] == '*' })
	var kept []string
	fenced := false
	for _, line := range load.Lines(text) {
		if block {
			line = strings.TrimSpace(line)
		}
		fenced = fenced != (strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"))
		if !fenced && strings.HasPrefix(line, "---") {
			break
		} else if fenced || !strings.HasPrefix(line, "TODO") {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}
