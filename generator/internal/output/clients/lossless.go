package clients

import (
	"go/types"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// extraKey gets upstream to write a field and a setter for the extra JSON of a type. No real key has an apostrophe.
const extraKey = "'extra"

// lossless holds what the apply configuration of a type made from CRD YAML needs to keep as much as the type does.
type lossless struct {
	// tags replace the struct tags that upstream writes.
	tags []patch
	// extra names the field for JSON that the other fields cannot hold, if the type has one.
	extra string
}

// fromCRD reports whether a type was made from CRD YAML, so that its JSON methods are known to be ctrlgen's own.
func (c converter) fromCRD(t *types.Named) bool {
	if c.served[c.name(t).Package] == nil {
		return false
	}
	decl := c.api.Program.Decl(t.Obj())
	return decl != nil && c.api.Program.FromCRD(decl)
}

// makeLossless adds the extra field to a converted struct, and notes what must be patched in its code.
func (c converter) makeLossless(out *gengotypes.Type, s *types.Struct) {
	var l lossless
	for i := range s.NumFields() {
		field, tag := s.Field(i), reflect.StructTag(s.Tag(i))
		key, _, _ := strings.Cut(tag.Get("json"), ",")
		want := key + ",omitempty"
		switch field.Type().(type) {
		case *types.Slice, *types.Map:
			want = key + ",omitzero"
		}
		if tag.Get("json") == "-" {
			l.extra, key, want = field.Name(), extraKey, "-"
			out.Members = append(out.Members, gengotypes.Member{
				Name: l.extra, Tags: "json:" + strconv.Quote(key), Type: c.convert(field.Type()),
				CommentLines: []string{l.extra + " holds, by key, JSON that the other fields cannot."},
			})
		}
		want = "json:" + strconv.Quote(want)
		if keep := tag.Get("keep"); keep != "" {
			want += " keep:" + strconv.Quote(keep)
		}
		if written := "json:" + strconv.Quote(key+",omitempty"); written != want {
			l.tags = append(l.tags, patch{wrong: "`" + written + "`", right: "`" + want + "`"})
		}
	}
	c.lossless[out] = l

	pkg := c.served[out.Name.Package]
	helpers := path.Join(c.paths.Layout.ApplyConfiguration, pkg.GroupDir, pkg.VersionDir, "extra_json.go")
	if l.extra != "" && !slices.ContainsFunc(c.jobs, func(j job) bool { return j.path == helpers }) {
		c.add(helpers, func() ([]byte, error) {
			return emit.Parse("api/" + project.JSONFile + ".tmpl").Go(struct{ Package string }{pkg.VersionDir})
		})
	}
}

// methods returns the JSON methods of t's apply configuration. It needs them only if it has the extra field.
func (l lossless) methods(t *gengotypes.Type) ([]byte, error) {
	if l.extra == "" {
		return nil, nil
	}
	view := struct{ Type, Field string }{t.Name.Name + "ApplyConfiguration", l.extra}
	methods, err := emit.Parse("api/methods.go.tmpl").Text(view)
	return append([]byte("\n"), methods...), err
}
