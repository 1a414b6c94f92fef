package wiring

import (
	"path"
	"slices"
	"strings"

	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// listerView is a type that gives a cache the interface of a generated lister.
type listerView struct {
	Name, Object string
	Namespaced   bool
	// Prefix starts the qualified names of the lister's package, as in shoplisters.Widget. New is its constructor.
	Prefix, New string
	// Method narrows it to a namespace. Inner names a second type, where the user has added methods at that level.
	Method, Inner string
}

// clientPackage returns the package of one client output for a kind, in the project or in client-go. It is "" if neither has one.
func (v *wiringView) clientPackage(kind *model.Kind, generated bool, dir, inClientGo string) (importPath, name string) {
	pkg := kind.Package
	if generated && !kind.NoClient && v.model.API.HasClients(pkg) {
		return v.model.Paths.Import(path.Join(dir, pkg.GroupDir, pkg.VersionDir)), pkg.GroupDir + pkg.VersionDir
	}
	if rest, ok := strings.CutPrefix(pkg.PkgPath, model.BuiltinModule); ok {
		return path.Join("k8s.io/client-go", inClientGo, rest), rest
	}
	return "", ""
}

// applyConfiguration falls back on the interface, which the user can satisfy with a dependency's own or an unstructured one.
func (v *wiringView) applyConfiguration(b *model.Binding) string {
	kind := b.Of
	importPath, name := v.clientPackage(
		kind,
		v.model.Clients.ApplyConfiguration,
		v.model.Paths.Layout.ApplyConfiguration,
		"applyconfigurations",
	)
	if importPath == "" || b.Owns.Unstructured || !kind.Serves("apply") {
		return v.RefAs("apiruntime", "k8s.io/apimachinery/pkg/runtime", "ApplyConfiguration")
	}
	return "*" + v.RefAs(name+"ac", importPath, kind.Name+"ApplyConfiguration")
}

// lister returns nil for a kind that has no generated lister.
func (v *wiringView) lister(b *model.Binding) *listerView {
	kind := b.Of
	importPath, name := v.clientPackage(kind, v.model.Clients.Listers, v.model.Paths.Layout.Listers, "listers")
	if importPath == "" || !kind.Serves("list", "get") {
		return nil
	}
	prefix := v.RefAs(name+"listers", importPath, kind.Name)
	if i := slices.IndexFunc(v.Listers, func(l *listerView) bool { return l.Prefix == prefix }); i >= 0 {
		return v.Listers[i]
	}
	l := &listerView{
		Name:       v.Fresh(kind.Name + "Lister"),
		Object:     "*" + v.Ref(kind.Package.PkgPath, kind.Name),
		Namespaced: kind.Namespaced,
		Prefix:     prefix,
		New:        v.Ref(importPath, "New"+kind.Name+"Lister"),
		Method: namer.NewPublicPluralNamer(model.PluralExceptions()).
			Name(&gengotypes.Type{Name: gengotypes.Name{Name: kind.Name}}),
	}
	// None of the namespace listers of client-go has added methods, but the user's may.
	if kind.Namespaced && b.ListerExpanded {
		l.Inner = v.Fresh(kind.Name + "NamespaceLister")
	}
	v.Listers = append(v.Listers, l)
	return l
}
