package wiring

import (
	"cmp"
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// jsonField returns the type of a struct's field by its JSON name, or nil. t may be nil.
func jsonField(t types.Type, key string) types.Type {
	if t == nil || load.StructOf(t) == nil {
		return nil
	}
	for _, f := range load.FlatJSONFields(load.StructOf(t)) {
		if f.Key == key {
			return f.Type()
		}
	}
	return nil
}

func statusOf(kind *model.Kind) types.Type { return jsonField(kind.Decl.Obj.Type(), "status") }

// hasConditions reports whether the runtime can keep a condition in the kind's status.
func hasConditions(kind *model.Kind) bool {
	conditions := jsonField(statusOf(kind), "conditions")
	if conditions == nil {
		return false
	}
	list, ok := load.Deref(conditions).Underlying().(*types.Slice)
	return ok && isString(jsonField(list.Elem(), "type")) && isString(jsonField(list.Elem(), "status"))
}

func isString(t types.Type) bool {
	if t == nil {
		return false
	}
	basic, ok := load.Deref(t).Underlying().(*types.Basic)
	return ok && basic.Kind() == types.String
}

func (r *Resolver) checkStatus(b *Binding) {
	argument, remedy := "status", "remove the argument"
	if b.Reconciles.Ready != "" {
		argument = "ready"
	}
	editable := b.Of.Package.Local && !b.Of.Package.FromCRD
	switch {
	case r.brokenAPI:
	case b.Reconciles.Status && statusOf(b.Of) == nil:
		if editable {
			remedy = "add the field Status " + b.Of.Name + "Status `json:\"status,omitzero\"`, or " + remedy
		}
		r.diags.Errorf(b.At(argument), "%s has no status", b.Of.Name).Fix("%s", remedy)
	case b.Reconciles.Ready != "" && !hasConditions(b.Of):
		if remedy = "write status=true in its place"; editable {
			remedy = "add the field Conditions []metav1.Condition `json:\"conditions,omitempty\"` to the status, or " + remedy
		}
		r.diags.Errorf(b.At(argument), "ready needs a list of conditions, and %s has none at .status.conditions", b.Of.Name).Fix("%s", remedy)
	}
}

func (r *Resolver) checkRefs(owner, b *Binding) {
	args := b.Watches
	if len(args.RefNamespace) > 0 && !b.Of.Namespaced {
		r.diags.Errorf(b.At("refNamespace"), "%s is cluster-scoped, so it has no namespace", b.Of.Name).Fix("remove the argument")
	}
	root, name := owner.Of.Decl.Obj.Type(), owner.Of.Name
	if owner.Project != "" {
		if owner.projection == nil {
			return
		}
		root, name = owner.projection.typ, owner.projection.name
	}
	for argument, paths := range map[string][]string{"ref": args.Ref, "refNamespace": args.RefNamespace} {
		for _, text := range paths {
			if fault, remedy := followPath(root, text); fault != "" {
				r.diags.Errorf(b.At(argument), "the path %s does not fit %s: %s", text, name, fault).Fix("%s", remedy)
			} else if owner.MetadataOnly && !strings.HasPrefix(text, ".metadata") {
				r.diags.Errorf(b.At(argument), "the path %s is not cached, for %s has metadataOnly", text, name).Fix("remove metadataOnly there, or use a path below .metadata")
			}
		}
	}
}

var pathSegment = regexp.MustCompile(`^(?:\.([^.\[]+)|\['(.*?)'\]|\[\*?\])`)

// followPath walks a type as the runtime walks its values. A type that is nil or invalid is not known, and fits any path.
func followPath(t types.Type, text string) (fault, remedy string) {
	for rest := text; rest != ""; {
		m := pathSegment.FindStringSubmatch(rest)
		if m == nil {
			return "it is not well formed", "write it like .spec.secretName, .spec.volumes[].name or .metadata.annotations['example.com/secret']"
		}
		walked, key, all := text[:len(text)-len(rest)], m[1]+m[2], m[0] == "[]" || m[0] == "[*]"
		if rest = rest[len(m[0]):]; isUnknown(t) {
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
			return cmp.Or(walked, "it") + " is neither a list nor a map", "remove the " + m[0]
		case jsonField(t, key) != nil:
			t = jsonField(t, key)
		case embedsUnknown(t):
			t = nil
		case len(keysOf(t)) == 0:
			return walked + " has no fields", "end the path there"
		default:
			return fmt.Sprintf("%s has no field %s", cmp.Or(walked, "it"), key), diag.Choose(key, keysOf(t))
		}
	}
	switch {
	case isUnknown(t) || isUnknown(elementOf(t)) || isString(elementOf(t)):
		return "", ""
	case isString(jsonField(elementOf(t), "name")):
		return "it leads to an object, not to a name", "did you mean " + text + ".name?"
	}
	return "it does not lead to a string", "name a field that holds an object's name"
}

func isUnknown(t types.Type) bool {
	return t == nil || load.Deref(t).Underlying() == types.Typ[types.Invalid]
}

func embedsUnknown(t types.Type) bool {
	s := load.StructOf(t)
	return s != nil && slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return f.Embedded() && isUnknown(f.Type()) })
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
	if s := load.StructOf(t); s != nil {
		for _, f := range load.FlatJSONFields(s) {
			keys = append(keys, f.Key)
		}
	}
	return keys
}
