package model

import (
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// KindRemedy says how a type becomes a kind.
const KindRemedy = "put `// +kubebuilder:object:root=true` or `// +genclient` directly above the type"

// checkNearMisses reports the project's types that were meant to be kinds and are not, and the markers that need one.
func (b builder) checkNearMisses(api *API) {
	var objects []*load.TypeDecl
	for _, pkg := range api.Packages {
		objects = append(objects, pkg.Objects...)
	}
	parts := map[*load.TypeDecl]bool{}
	for _, decl := range Reachable(b.program, objects) {
		parts[decl] = true
	}
	for _, pkg := range api.Packages {
		if !pkg.Local || pkg.Markers.On("kubebuilder:skip") {
			continue
		}
		for _, decl := range pkg.Decls {
			if decl.Obj == nil || len(decl.Errors)+len(decl.Missing) > 0 {
				continue
			}
			if !decl.Obj.IsAlias() && decl.Spec.TypeParams == nil && b.isKind(decl) {
				continue
			}
			if !b.checkKindMarkers(pkg, decl) && !decl.Obj.IsAlias() && decl.Spec.TypeParams == nil {
				b.checkLookalike(api, pkg, decl, parts[decl])
			}
		}
	}
}

// checkKindMarkers reports a marker of a kind on a type that is none, and returns whether that was an error.
func (b builder) checkKindMarkers(pkg *Package, decl *load.TypeDecl) bool {
	declared := !decl.Obj.IsAlias() && decl.Spec.TypeParams == nil
	for _, m := range decl.Markers {
		entry := marker.Lookup(m.Text)
		makesKind := entry != nil &&
			slices.Contains([]string{"genclient", "ctrlgen:controller", "kubebuilder:object:root"}, entry.Name) &&
			m.Value() != "false"
		switch {
		case entry == nil || !entry.Targets.Has(marker.Kind) && (declared || !makesKind):
		case !declared:
			b.inertf(m.Pos, "+%s has no effect on %s, which is an alias or generic", entry.Name, decl.Name).
				Fix("a kind needs methods of its own: declare it as `type %s OtherType`, or as a struct", decl.Name)
			return true
		case Field(decl, "ListMeta") != nil:
			// Many projects repeat the kind's markers on its list, and lose nothing by it.
			kind := pkg.kindOfList(decl)
			if kind == nil ||
				!slices.ContainsFunc(kind.Decl.Markers, func(own marker.Marker) bool { return own.Text == m.Text }) {
				b.diags.Warnf(b.program.Position(m.Pos), "+%s has no effect on the list %s", entry.Name, decl.Name).
					Fix("put it above the kind")
			}
		case looksLikeKind(decl):
			b.inertf(m.Pos, "+%s has no effect, because %s is not a kind", entry.Name, decl.Name).Fix("%s", KindRemedy)
			return true
		case (isObject(decl) || embedded(decl, "TypeMeta") != nil) && b.choices.Config.UnknownMarkers.Value != config.WarnOfUnknown:
			return !b.checkShape(&Kind{Name: decl.Name, Decl: decl})
		default:
			b.diags.Warnf(b.program.Position(m.Pos), "+%s has no effect on %s, which is not a kind", entry.Name, decl.Name).
				Fix("put it above the type that embeds TypeMeta and ObjectMeta")
		}
	}
	return false
}

func (p *Package) kindOfList(list *load.TypeDecl) *Kind {
	if i := slices.IndexFunc(p.Kinds, func(k *Kind) bool { return k.List == list }); i >= 0 {
		return p.Kinds[i]
	}
	return nil
}

func looksLikeKind(decl *load.TypeDecl) bool {
	meta := embedded(decl, "ObjectMeta")
	return embedded(decl, "TypeMeta") != nil && meta != nil && meta.Key == "metadata"
}

// checkLookalike looks at a type that is no kind, and has no marker that needs one. Templates and the like are parts of others.
func (b builder) checkLookalike(api *API, pkg *Package, decl *load.TypeDecl, isPart bool) {
	pos := decl.Spec.Name.Pos()
	list := pkg.Decl(decl.Name + "List")
	listed := list != nil && list.Obj != nil && Field(list, "ListMeta") != nil
	root, decided := decl.Markers.Switch("kubebuilder:object:root")
	switch {
	case root && (listed || holdsObjectMeta(decl)):
		b.checkShape(&Kind{Name: decl.Name, Decl: decl})
	case isObject(decl) && !isRuntimeObject(decl):
		b.errorf(pos, "%s is marked as a runtime.Object, but does not embed metav1.TypeMeta", decl.Name).
			Fix("add the field metav1.TypeMeta `json:\",inline\"`, or remove the marker")
	case !looksLikeKind(decl) || decided || !decl.Obj.Exported():
	case len(api.Served()) == 0 && api.NearMiss == nil:
		api.NearMiss = decl
	case listed || !isPart:
		b.diags.Warnf(b.program.Position(pos), "%s looks like a kind, but no marker makes it one, so it gets no CRD and no client", decl.Name).
			Fix("%s,\nor `// +kubebuilder:object:root=false` if it is none", KindRemedy)
	}
}

func holdsObjectMeta(decl *load.TypeDecl) bool {
	_, ok := decl.Obj.Type().Underlying().(*types.Struct)
	return ok &&
		slices.ContainsFunc(
			jsonform.Of(decl.Obj.Type()).Declared(),
			func(f jsonform.Field) bool { return load.Is(load.Deref(f.Type()), MetaV1, "ObjectMeta") },
		)
}

// isRuntimeObject reports whether a type can have GetObjectKind, which no generator writes.
func isRuntimeObject(decl *load.TypeDecl) bool {
	s, ok := decl.Obj.Type().Underlying().(*types.Struct)
	return decl.Method("GetObjectKind") != nil || ok && slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool {
		return f.Embedded() && !load.Is(f.Type(), MetaV1, "ObjectMeta") && !load.Is(f.Type(), MetaV1, "ListMeta")
	})
}
