package crdschema

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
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
	form := jsonform.Of(s)
	stored := form.Fields()
	var immutable []jsonform.Field
	var hidings []hiding
	for _, f := range form.Declared() {
		at := subject{b.program.Owner(f.Var), f.Var}
		tag, tagged := f.Tag.Lookup("json")
		if marshals && !tagged && !f.Inline() || at.decl == nil {
			continue
		}
		b.path[top].field = f.Var
		markers := b.program.FieldMarkers(f.Var)
		use := b.useField(f, at, markers)
		value := use.finish()
		d.nodes, d.broken = min(d.nodes+value.nodes, mostNodes), d.broken || value.broken
		if value.fault != nil {
			b.report(d, at, value.fault)
		} else if editable(b.program, at.decl) {
			b.warnOfIdleMarkers(f, at, value)
			if !f.Inline() {
				b.checkField(f, at, value)
			}
		}
		if f.Inline() || marshals && strings.HasPrefix(tag, ",") {
			if value.typ == "object" || value.typ == "" && !value.intOrString {
				schema, hidden := inlined(f, value, stored)
				d.schema.AllOf = append(d.schema.AllOf, schema)
				hidings = append(hidings, hidden...)
			}
			continue
		}
		d.schema.Properties[f.Key] = value.schema
		if b.api.Required(f) && !invalid(f.Type()) {
			d.schema.Required = append(d.schema.Required, f.Key)
		} else if markers.On("k8s:immutable") {
			immutable = append(immutable, f)
		}
	}
	slices.Sort(d.schema.Required)
	for _, h := range hidings {
		if d.nodes < mostNodes {
			d.schema = b.inherit(d.schema, h)
		}
	}
	for _, f := range immutable {
		b.forbidRemoval(d, f)
	}
	return d
}

func (b *describer) useField(f jsonform.Field, at subject, markers marker.List) *draft {
	var d *draft
	switch {
	case markers.On(schemalessMarker):
		d = leaf(props{})
	case f.Quoted && jsonform.Of(f.Type()).Kind != jsonform.String:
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
	if !f.Inline() { // the facts of an inlined struct are among those of its holder
		b.merge(d, f.Type(), f.Var)
	}
	b.apply(d, markers, at)
	return d
}

// invalid reports whether a type has an error. An embedded one may or may not be a struct.
func invalid(t types.Type) bool { return load.Deref(t).Underlying() == types.Typ[types.Invalid] }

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
