package crdtypes

import (
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// override is an entry of ctrlgen.yaml, with a record of which of its settings found a use.
type override struct {
	config.Override
	selector selector
	path     string

	reached, named bool
	constants      map[string]bool
}

// overrides holds the entries by their canonical path.
type overrides map[string][]*override

func resolveOverrides(crds []*crdread.CRD, entries []config.Override, diags *diag.List) overrides {
	all := overrides{}
	for _, entry := range entries {
		if entry.Kind.Value == "" {
			diags.Errorf(entry.Pos, "the override names no kind").Fix("add `kind: Widget`")
			continue
		}
		o := &override{Override: entry, selector: resolveSelector(crds, entry.Kind, diags), constants: map[string]bool{}}
		var err error
		o.path, err = canonicalPath(entry.Path.Value)
		if err != nil {
			diags.Errorf(entry.Path.Pos, "invalid path: %v", err).Fix(`write it like .spec.ports[].name or .spec["a.b"]`)
			continue
		}
		if !o.valid(diags) {
			continue
		}
		for _, other := range all[o.path] {
			a, b := o.selector, other.selector
			if a.crd == b.crd && (a.version == b.version || a.version == "" || b.version == "") {
				diags.Errorf(o.Pos, "the override at %s covers the same path", diags.Show(other.Pos)).Fix("merge the two")
			}
		}
		all[o.path] = append(all[o.path], o)
	}
	return all
}

func (o *override) valid(diags *diag.List) bool {
	ok := o.selector.crd != nil
	fail := func(pos diag.Position, format string, args ...any) *diag.Diagnostic {
		ok = false
		return diags.Errorf(pos, format, args...)
	}
	for _, name := range append(slices.Collect(maps.Values(o.Constants)), o.Name, o.Field) {
		if name.Value != "" && (!token.IsIdentifier(name.Value) || name.Value[0] < 'A' || name.Value[0] > 'Z') {
			fail(name.Pos, "%q is not an exported Go name", name.Value).
				Fix("use letters and digits, and start with a capital from A to Z")
		}
	}
	// The name of a type becomes that of a file, where a suffix such as _test or _linux has a meaning.
	if strings.Contains(o.Name.Value, "_") || len(o.Name.Value) > maxNameBytes {
		fail(o.Name.Pos, "%q cannot name a type", o.Name.Value).Fix("use no underscore and at most %d bytes", maxNameBytes)
	}
	renames := o.Name.Value != "" || len(o.Constants) > 0
	switch {
	case o.Type.Value == "" && o.Field.Value == "" && !renames:
		fail(o.Pos, "the override changes nothing").Fix("add one of: name, field, constants, type")
	case o.path == "" && (o.Type.Value != "" || o.Field.Value != ""):
		fail(o.Pos, "type and field need a path").Fix("add one, as in `path: .spec`")
	case o.Field.Value != "" && (strings.HasSuffix(o.path, "[]") || o.path == ".status"):
		fail(o.Field.Pos, "%s has no field that can be renamed", o.path).
			Fix("give the path of a property other than .status")
	case o.Type.Value != "" && renames:
		fail(o.Type.Pos, "an existing type cannot be given a name or constants").
			Fix("keep either type, or name and constants")
	case o.Type.Value != "" && existingType(o.Type.Value) == nil:
		fail(o.Type.Pos, "%q is not a Go type that ctrlgen can refer to", o.Type.Value).
			Fix("write it like k8s.io/api/core/v1.PodSpec, []k8s.io/api/core/v1.EnvVar or string")
	}
	return ok
}

// existingType reads the type of an override. A bare name is a basic type, or one of the API package itself.
func existingType(text string) *shape {
	for prefix, form := range map[string]form{"[]": list, "map[string]": dictionary} {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			if elem := existingType(rest); elem != nil || rest == "byte" && form == list {
				if elem == nil {
					elem = &shape{form: leaf, name: rest}
				}
				return &shape{form: form, elem: elem}
			}
			return nil
		}
	}
	dot := strings.LastIndex(text, ".")
	pkg, name := text[:max(dot, 0)], text[dot+1:]
	basic := slices.Contains([]string{"string", "bool", "int32", "int64", "float32", "float64"}, text)
	if !basic && (!token.IsIdentifier(name) || !token.IsExported(name) || dot >= 0 && module.CheckImportPath(pkg) != nil) {
		return nil
	}
	return &shape{form: leaf, pkg: pkg, name: name}
}

// at returns the entry for a site, or nil.
func (all overrides) at(s site) *override {
	for _, o := range all[s.path] {
		if o.selector.matches(s.kind) {
			o.reached = true
			return o
		}
	}
	return nil
}

// reportUnused makes an error of each setting that changed nothing.
func (all overrides) reportUnused(kinds []*kind, diags *diag.List) {
	for _, entries := range all {
		for _, o := range entries {
			i := slices.IndexFunc(kinds, o.selector.matches)
			switch {
			case i < 0:
				diags.Errorf(o.Kind.Pos, "%s is not among the kinds to generate", o.Kind.Value).
					Fix("add it to crds.kinds, or remove the override")
				continue
			case !o.reached:
				diags.Errorf(o.Path.Pos, "%s has no generated field at %s", o.Kind.Value, o.path).
					Fix("%s", suggestPath(kinds[i].root, o.path))
				continue
			case o.Name.Value != "" && !o.named:
				diags.Errorf(o.Name.Pos, "no type is generated for %s", o.path).
					Fix("use `field` to rename the field, or `type` to change its type")
			}
			for value := range o.Constants {
				if !o.constants[value.Value] {
					diags.Errorf(value.Pos, "%s has no enum value %q", o.path, value.Value).Fix("spell it as the CRD does")
				}
			}
		}
	}
}

// suggestPath follows a wrong path as far as it goes, and offers what could come next.
func suggestPath(s *shape, path string) string {
	var next []string
	for _, child := range s.children() {
		rest, ok := strings.CutPrefix(path, child.site.path)
		if ok && rest != "" && (rest[0] == '.' || rest[0] == '[') {
			return suggestPath(child, path)
		}
		next = append(next, child.site.path[len(s.site.path):])
	}
	rest := path[len(s.site.path):]
	switch {
	case s.elem != nil && s.elem.site.path != "":
		return "did you mean " + s.elem.site.path + rest + "?"
	case len(next) == 0:
		return "ctrlgen generates no fields below " + s.site.String()
	}
	end := 1 + strings.IndexAny(rest[1:]+".", ".[")
	if near := diag.Closest(rest[:end], next); near != "" {
		return "did you mean " + s.site.path + near + rest[end:] + "?"
	}
	return s.site.String() + " has: " + strings.Join(next, ", ")
}
