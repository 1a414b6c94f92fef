package clients

import (
	"go/types"
	"slices"
	"strings"

	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// extractPatches send a kind's Extract functions through JSON, if they need that.
func (r *run) extractPatches(t *gengotypes.Type) []patch {
	if !r.extractsByJSON[t] {
		return nil
	}
	return []patch{{"managedfields.ExtractInto(", "internal.ExtractInto("}}
}

func importsManagedFields(line string) bool {
	return strings.Contains(line, "k8s.io/apimachinery/pkg/util/managedfields")
}

// defeatsReflection reports whether a type holds anything beyond the plain shapes of the built-in kinds. Upstream's
// Extract functions read and fill values by reflection of their own, which panics on or misreads the others.
func defeatsReflection(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		_, twice := pointer.Elem().Underlying().(*types.Pointer)
		return twice || defeatsReflection(pointer.Elem(), seen)
	}
	if isKubernetesType(t) {
		return false
	}
	form := jsonform.Of(t)
	if form.Writer != nil || form.Reader != nil {
		return true
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() == types.Uint64 || u.Kind() == types.Uint || form.Kind == jsonform.Number
	case *types.Slice:
		return defeatsReflection(u.Elem(), seen)
	case *types.Map:
		return jsonform.KeyKind(u.Key()) != jsonform.String || defeatsReflection(u.Elem(), seen)
	case *types.Struct:
		return hasUnusualFields(form) ||
			slices.ContainsFunc(form.Declared(), func(f jsonform.Field) bool { return defeatsReflection(f.Type(), seen) })
	}
	return true
}

func isKubernetesType(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return false
	}
	pkgPath := named.Obj().Pkg().Path()
	return strings.HasPrefix(pkgPath, model.BuiltinModule) || strings.HasPrefix(pkgPath, "k8s.io/apimachinery/")
}

func hasUnusualFields(form jsonform.Form) bool {
	keys := 0
	for _, f := range form.Declared() {
		_, tagged := f.Tag.Lookup("json")
		_, isPointer := f.Type().Underlying().(*types.Pointer)
		switch {
		case !tagged || f.Quoted || f.Key == "-":
			return true
		case f.Inline() && isPointer, !f.Inline() && !f.Named:
			return true
		case f.Inline():
			keys += len(jsonform.Of(f.Type()).Fields())
		default:
			keys++
		}
	}
	for f := range form.Type.Underlying().(*types.Struct).Fields() {
		if !f.Exported() {
			return true
		}
	}
	return keys != len(form.Fields()) // one shadows another
}
