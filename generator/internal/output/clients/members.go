package clients

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// members returns the fields of a struct's apply configuration, which has the same keys as the struct.
func (c converter) members(t *types.Named) []gengotypes.Member {
	form, s := jsonform.Of(t), load.StructOf(t)
	stored := form.Fields()
	// A server does not tell an empty list from none in a built-in kind, so upstream's tags are right for those.
	exact := c.shownAs[t.Obj().Pkg().Path()] != "" && !strings.HasPrefix(t.Obj().Pkg().Path(), model.BuiltinModule)
	var members []gengotypes.Member
	for _, f := range form.Declared() {
		inner := load.Deref(f.Type())
		if f.Inline() && c.hasApplyConfiguration(inner) && !load.Embeds(inner, s) && inlinesAlike(f, stored) {
			members = append(members, gengotypes.Member{
				Name: f.Name(), Embedded: true, Tags: `json:",inline"`, Type: c.convert(inner), CommentLines: c.comment(f),
			})
			continue
		}
		// Upstream's setters take the fields of an inlined struct for pointers, which they are only in an apply
		// configuration. So the fields of any other become this struct's own.
		for _, field := range stored {
			if declaredAs(field) != f.Var {
				continue
			}
			m := c.member(field, exact)
			m.Embedded = !f.Inline() && f.Embedded() && c.hasApplyConfiguration(f.Type()) && !load.Embeds(inner, s)
			members = append(members, m)
		}
	}
	avoidClashes(members)
	return members
}

// declaredAs returns the field of the outermost struct through which a stored field is reached.
func declaredAs(f jsonform.Field) *types.Var {
	if len(f.Via) > 0 {
		return f.Via[0]
	}
	return f.Var
}

// inlinesAlike reports whether an inlined struct loses keys only to its holder's own fields. Any other contest for a key
// depends on depths and tags that an apply configuration does not keep.
func inlinesAlike(inlined jsonform.Field, stored []jsonform.Field) bool {
	for _, f := range jsonform.Of(inlined.Type()).Fields() {
		i := slices.IndexFunc(stored, func(winner jsonform.Field) bool { return winner.Key == f.Key })
		if i < 0 || len(stored[i].Via) > 0 && stored[i].Via[0] != inlined.Var {
			return false
		}
	}
	return true
}

func (c converter) member(f jsonform.Field, exact bool) gengotypes.Member {
	m := gengotypes.Member{
		Name: f.Name(), Type: c.convert(f.Type()),
		Tags: "json:" + strconv.Quote(f.Key+",omitempty"), CommentLines: c.comment(f),
	}
	if c.namesUnexported(f.Type(), true, map[types.Type]bool{}) {
		m.Type = anyType()
		return m
	}
	// Upstream's setter dereferences the elements of a slice of pointers. It sets a pointer to that slice whole.
	slice, ok := types.Unalias(f.Type()).(*types.Slice)
	if ok && m.Type.Elem.Kind == gengotypes.Pointer && !c.hasApplyConfiguration(load.Deref(slice.Elem())) {
		m.Type = pointerTo(m.Type)
	}
	switch {
	case f.Quoted:
		m.Tags += optionsTag(quoted)
	case exact && !f.OmitEmpty && (m.Type.Kind == gengotypes.Slice || m.Type.Kind == gengotypes.Map):
		m.Tags += optionsTag(sendsEmpty)
	}
	return m
}

// isUsableName is false for a name that another package cannot use, and for one whose field upstream leaves out.
func isUsableName(name string) bool {
	return token.IsExported(name) && !strings.HasPrefix(name, "ZZZ_")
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
		for !m.Embedded && (names[m.Name] || !isUsableName(m.Name)) { // a field may not share its name with a setter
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
func (c converter) comment(f jsonform.Field) []string {
	if field := c.api.Program.Field(f.Var); field != nil {
		return prose(load.Lines(field.Doc))
	}
	return nil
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
