package resolve

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/internal/shared/fieldpath"
)

// resolveRefs checks the paths at which the reconciled object names watched ones.
func (r *Resolver) resolveRefs(owner, b *model.Binding) {
	args := b.Watches
	if len(args.RefNamespace) > 0 && !b.Of.Namespaced {
		r.diags.Errorf(b.At("refNamespace"), "%s is cluster-scoped, so it has no namespace", b.Of.Name).Fix("remove the argument")
	}
	if owner.Project != "" && owner.Projection == nil {
		return // the projection has been reported
	}
	namespaces := args.RefNamespace
	for _, text := range namespaces {
		r.checkPath(owner, text, b.At("refNamespace"))
	}
	for i, text := range args.Ref {
		r.checkPath(owner, text, b.At("ref"))
		ref := model.Ref{Name: text}
		if len(namespaces) > 0 {
			ref.Namespace = namespaces[min(i, len(namespaces)-1)]
		}
		b.Refs = append(b.Refs, ref)
	}
}

// checkPath checks a path in what the owner's cache holds.
func (r *Resolver) checkPath(owner *model.Binding, text string, pos diag.Position) {
	root, name := owner.Of.Decl.Obj.Type(), owner.Of.Name
	if owner.Projection != nil {
		root, name = owner.Projection.Type, owner.Projection.TypeName
	}
	steps, parseErr := fieldpath.Parse(text)
	fault, remedy := followPath(root, steps)
	if parseErr != nil {
		fault = "it is not well formed"
		remedy = "write it like .spec.secretName, .spec.volumes[].name or .metadata.annotations['example.com/secret']"
	}
	switch {
	case fault != "":
		r.diags.Errorf(pos, "the path %s does not fit %s: %s", text, name, fault).Fix("%s", remedy)
	case owner.MetadataOnly && steps[0].Key != "metadata":
		r.diags.Errorf(pos, "the path %s is not cached, for %s has metadataOnly", text, name).
			Fix("remove metadataOnly there, or use a path below .metadata")
	}
}

// followPath walks a type as the runtime walks its values. A type that is nil or invalid is not known, and fits any path.
func followPath(t types.Type, steps []fieldpath.Step) (fault, remedy string) {
	var text string
	for _, step := range steps {
		walked, key, all := text, step.Key, step.All
		text += step.Text
		if isUnknown(t) {
			continue
		}
		if all && itemOf(t) != nil {
			t = itemOf(t)
			continue
		}
		t = elementOf(t)
		switch table, isMap := t.Underlying().(*types.Map); {
		case isUnknown(t):
		case isMap:
			t = table.Elem()
		case all:
			return cmp.Or(walked, "it") + " is neither a list nor a map", "remove the " + step.Text
		case jsonform.FieldType(t, key) != nil:
			t = jsonform.FieldType(t, key)
		case embedsUnknown(t):
			t = nil
		case len(keysOf(t)) == 0:
			return walked + " has no fields", "end the path there"
		default:
			return fmt.Sprintf("%s has no field %s", cmp.Or(walked, "it"), key), diag.Choose(key, keysOf(t))
		}
	}
	switch {
	case isUnknown(t) || isUnknown(elementOf(t)) || load.IsString(elementOf(t)):
		return "", ""
	case load.IsString(jsonform.FieldType(elementOf(t), "name")):
		return "it leads to an object, not to a name", "did you mean " + text + ".name?"
	}
	return "it does not lead to a string", "name a field that holds an object's name"
}

func isUnknown(t types.Type) bool {
	return t == nil || load.Deref(t).Underlying() == types.Typ[types.Invalid]
}

func embedsUnknown(t types.Type) bool {
	s := load.StructOf(t)
	return s != nil &&
		slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return f.Embedded() && isUnknown(f.Type()) })
}

// itemOf returns the type of a list's items, or nil if t is no list.
func itemOf(t types.Type) types.Type {
	switch list := load.Deref(t).Underlying().(type) {
	case *types.Slice:
		return list.Elem()
	case *types.Array:
		return list.Elem()
	}
	return nil
}

// elementOf strips pointers and lists. The limit ends a list of itself.
func elementOf(t types.Type) types.Type {
	const deepest = 32
	for depth := 0; itemOf(t) != nil && depth < deepest; depth++ {
		t = itemOf(t)
	}
	return load.Deref(t)
}

func keysOf(t types.Type) []string {
	var keys []string
	for _, f := range jsonform.Of(t).Fields() {
		keys = append(keys, f.Key)
	}
	return keys
}
