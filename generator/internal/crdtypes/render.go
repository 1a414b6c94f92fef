package crdtypes

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// The data of templates/api/zz_generated.types.go.tmpl.
type (
	fileView struct {
		Package, Group, Version string
		Imports                 *emit.Imports
		Types                   []typeView
		methods                 emit.Template
	}
	typeView struct {
		Name         string
		Comment      []string
		IsKind, Enum bool
		Constants    []constantView
		Fields       []fieldView
		Extra        *extraView
	}
	constantView struct{ Name, Value, Numbered string }
	fieldView    struct {
		Name, Type, Tag string
		Comment         []string
	}
	extraView struct {
		Type, Field                string
		Unknown, Nullable, Inexact bool
		template                   emit.Template
	}
)

// Methods returns the JSON methods of the type.
func (e *extraView) Methods() (string, error) {
	text, err := e.template.Text(e)
	return string(text), err
}

func (p *apiPackage) render() (map[string][]byte, error) {
	view := &fileView{Package: p.name(), Group: p.group, Version: p.version, Imports: emit.NewImports("", nil)}
	view.methods = emit.Parse("api/methods.go.tmpl")
	// The template spells these two, so no other package may take their names.
	view.Imports.AddAs("metav1", metaPackage)
	needsJSON := slices.ContainsFunc(p.kinds, func(k *kind) bool { return usesExtra(k.root) })
	if needsJSON {
		view.Imports.AddAs("runtime", runtimePackage)
	}
	for _, k := range p.kinds {
		view.add(k.root)
	}

	names := []string{project.TypesFile}
	if needsJSON {
		names = append(names, project.JSONFile)
	}
	files := map[string][]byte{}
	for _, name := range names {
		content, err := emit.Parse("api/" + name + ".tmpl").Go(view)
		if err != nil {
			return nil, err
		}
		files[path.Join(p.dir, name)] = content
	}
	return files, nil
}

func usesExtra(s *shape) bool { return s.extra != "" || slices.ContainsFunc(s.children(), usesExtra) }

// add declares a shape's type, and then those of its fields.
func (v *fileView) add(s *shape) {
	s = s.core()
	if s.form == leaf || s.shared {
		return
	}
	t := typeView{Name: s.name, IsKind: s.site.path == "", Enum: s.form == enum}
	fields := slices.Clone(s.fields)
	if t.IsKind {
		t.Comment = kindComment(s.site.kind)
		rank := map[string]int{"spec": -1, "status": 1}
		slices.SortStableFunc(fields, func(a, b *field) int { return cmp.Compare(rank[a.key], rank[b.key]) })
	} else {
		t.Comment = typeComment(s)
	}
	for _, c := range s.constants {
		t.Constants = append(t.Constants, constantView{c.name, c.value, c.numbered})
	}
	if s.extra != "" {
		t.Extra = &extraView{Type: s.name, Field: s.extra, Unknown: s.open, template: v.methods}
	}
	for _, f := range fields {
		t.Fields = append(t.Fields, fieldView{
			Name:    f.name,
			Type:    v.spell(f.shape, f.pointer),
			Tag:     f.tag(),
			Comment: fieldComment(f),
		})
		if t.Extra != nil {
			t.Extra.Nullable, t.Extra.Inexact = t.Extra.Nullable || f.shape.nullable, t.Extra.Inexact || f.inexact()
		}
	}
	v.Types = append(v.Types, t)
	for _, f := range fields {
		v.add(f.shape)
	}
}

func (v *fileView) spell(s *shape, pointer bool) string {
	switch {
	case pointer:
		return "*" + v.spell(s, false)
	case s.elem != nil:
		prefix := "[]"
		if s.form == dictionary {
			prefix = "map[string]"
		}
		return prefix + v.spell(s.elem, s.elem.nullable && !s.elem.nilable() && !s.elem.is(rawJSON))
	case s.pkg != "":
		return v.Imports.Ref(s.pkg, s.name)
	}
	return s.name
}

func (f *field) tag() string {
	name := f.key
	if f.omit != "" || f.key == "-" {
		name += "," + f.omit
	}
	var keep []string
	if f.shape.nullable {
		keep = append(keep, "null")
	}
	if f.inexact() {
		keep = append(keep, "inexact")
	}
	tags := []string{"json:" + strconv.Quote(name)}
	if len(keep) > 0 {
		tags = append(tags, "keep:"+strconv.Quote(strings.Join(keep, ",")))
	}
	return strings.Join(append(tags, mergeTags(f.shape, "")...), " ")
}
